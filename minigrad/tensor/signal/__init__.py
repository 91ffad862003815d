"""Theano's place for pooling."""

from minigrad.tensor.signal import pool

__all__ = ["pool"]
