"""Activations."""

from minigrad.ops.scalars import relu, sigmoid, softplus
from minigrad.ops.softmax import logsoftmax, softmax

__all__ = ["logsoftmax", "relu", "sigmoid", "softmax", "softplus"]
