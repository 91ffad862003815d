"""Theano's place for pooling."""

from minigrad.absent import explain_absence
from minigrad.tensor.signal import pool

__all__ = ["pool"]
__getattr__ = explain_absence(__name__)
