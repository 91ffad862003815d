"""The activations that are formulas in other scalar functions."""

from typing import Any

from minigrad.graph import Variable
from minigrad.ops import scalars
from minigrad.ops.elementwise import as_variable, plain_number
from minigrad.ops.scalars import clip, expm1, switch


def relu(x: Any, alpha: Any = 0) -> Variable:
    """`alpha` is the slope below zero."""
    x, alpha = as_variable(x), as_variable(alpha)
    return scalars.relu(x) if plain_number(alpha) == 0 else switch(x > 0, x, alpha * x)


def elu(x: Any, alpha: Any = 1) -> Variable:
    x = as_variable(x)
    return switch(x > 0, x, alpha * expm1(x))


def selu(x: Any) -> Variable:
    """The constants keep mean 0 and variance 1 from layer to layer (Klambauer et al., 2017)."""
    return 1.0507009873554805 * elu(x, 1.6732632423543772)


def hard_sigmoid(x: Any) -> Variable:
    return clip(0.2 * as_variable(x) + 0.5, 0, 1)


def softsign(x: Any) -> Variable:
    x = as_variable(x)
    return x / (1 + abs(x))
