"""Pooling."""

from minigrad.absent import explain_absence
from minigrad.ops.pooling import pool_2d

__all__ = ["pool_2d"]
__getattr__ = explain_absence(__name__)
