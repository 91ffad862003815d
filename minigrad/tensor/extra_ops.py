"""Where Theano scripts look for these."""

from minigrad.absent import explain_absence
from minigrad.ops.cumulative import cumsum
from minigrad.tensor.arrays import repeat, squeeze, to_one_hot

__all__ = ["cumsum", "repeat", "squeeze", "to_one_hot"]
__getattr__ = explain_absence(__name__)
