"""Theano's ``gradient`` module: every kind of derivative, and ways to steer one."""

from typing import Any

from minigrad.autodiff.directional import Lop, Rop
from minigrad.autodiff.gradient import grad
from minigrad.debug.gradient_check import verify_grad
from minigrad.errors import DisconnectedInputError
from minigrad.graph import Variable
from minigrad.ops.custom import scalar_op
from minigrad.ops.scalars import clip
from minigrad.ops.softmax import disconnected_grad
from minigrad.tensor.derivatives import hessian, jacobian

__all__ = [
    "DisconnectedInputError",
    "Lop",
    "Rop",
    "disconnected_grad",
    "grad",
    "grad_clip",
    "grad_scale",
    "hessian",
    "jacobian",
    "verify_grad",
    "zero_grad",
]


def _unchanged(x: Variable) -> Variable:
    return x


def zero_grad(x: Any) -> Variable:
    """As `disconnected_grad`, but what lies behind it still counts as involved in the cost."""
    return scalar_op(_unchanged, lambda g, y, x: [None])(x)


def grad_clip(x: Any, lower_bound: Any, upper_bound: Any) -> Variable:
    return scalar_op(_unchanged, lambda g, y, x: [clip(g, lower_bound, upper_bound)])(x)


def grad_scale(x: Any, multiplier: Any) -> Variable:
    return scalar_op(_unchanged, lambda g, y, x: [g * multiplier])(x)
