"""Where Theano scripts look for random streams."""

from minigrad.ops.random import RandomStreams

__all__ = ["RandomStreams"]
