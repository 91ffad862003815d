"""Theano had two kinds of random stream. Here they are one."""

from minigrad.ops.random import RandomStreams as MRG_RandomStreams

__all__ = ["MRG_RandomStreams"]
