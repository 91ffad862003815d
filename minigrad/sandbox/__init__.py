"""Import paths that Theano scripts use."""

from minigrad.sandbox import rng_mrg

__all__ = ["rng_mrg"]
