"""Pooling."""

from minigrad.ops.pooling import pool_2d

__all__ = ["pool_2d"]
