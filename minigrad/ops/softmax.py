"""Softmax and its logarithms. Each subtracts the maximum first, so that nothing overflows."""

from dataclasses import dataclass
from typing import Any

from minigrad.graph import Op, Variable
from minigrad.ops.elementwise import as_variable, cast
from minigrad.ops.kinds import Lowered
from minigrad.ops.scalars import exp, isinf, log, switch
from minigrad.ops.shapes import Axes, normalise_axes


@dataclass(frozen=True)
class StopGradient(Op):
    def settle(self, node: Variable) -> Variable:
        return node.inputs[0]


def disconnected_grad(x: Any) -> Variable:
    """The value of `x`, through which no gradient flows."""
    return StopGradient()(as_variable(x))


@dataclass(frozen=True)
class Softmax(Lowered):
    axes: tuple[int, ...]

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return [node * (g - (g * node).sum(self.axes, keepdims=True))]

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"scipy.special.softmax({inputs[0]}, {self.axes})"

    def expand(self, node: Variable) -> Variable:
        (x,) = node.inputs
        weights = exp(x - x.max(self.axes, keepdims=True))
        return weights / weights.sum(self.axes, keepdims=True)


def _as_float(x: Any) -> Variable:
    x = as_variable(x)
    return x if x.is_float else cast(x, "floatX")


def _shift(x: Variable, axis: Axes, keepdims: bool) -> Variable:
    """Any shift gives the same result, so it has no gradient. An infinite one would give NaN."""
    top = disconnected_grad(x.max(axis, keepdims=keepdims))
    return switch(isinf(top), 0, top)


def softmax(x: Any, axis: Axes = -1) -> Variable:
    x = _as_float(x)
    return Softmax(normalise_axes(axis, x.ndim))(x)


def logsoftmax(x: Any, axis: Axes = -1) -> Variable:
    x = _as_float(x)
    shifted = x - disconnected_grad(x.max(axis, keepdims=True))
    return shifted - log(exp(shifted).sum(axis, keepdims=True))


def logsumexp(x: Any, axis: Axes = None, keepdims: bool = False) -> Variable:
    x = _as_float(x)
    total = exp(x - _shift(x, axis, keepdims=True)).sum(axis, keepdims=keepdims)
    return log(total) + _shift(x, axis, keepdims)
