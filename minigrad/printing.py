"""Where Theano scripts look for `debugprint`."""

from minigrad.absent import explain_absence
from minigrad.debug.printing import debugprint

__all__ = ["debugprint"]
__getattr__ = explain_absence(__name__)
