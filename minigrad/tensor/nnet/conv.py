"""Where older Theano scripts look for `conv2d`."""

from minigrad.ops.convolution import conv2d

__all__ = ["conv2d"]
