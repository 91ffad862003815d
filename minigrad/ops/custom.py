"""Ops that users define: a scalar formula with its own gradient, or any function of arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from minigrad.errors import ShapeError
from minigrad.graph import Dims, Op, Origin, TensorType, Variable
from minigrad.graph.origin import current_origin
from minigrad.graph.types import Array, convert, dtype_name
from minigrad.ir import Builder, HostCall
from minigrad.ops.elementwise import as_variable, cast, common_dtype
from minigrad.ops.kinds import Lowered
from minigrad.ops.shapes import as_sizes, broadcast_to, values_of

Rule = Callable[..., Sequence[Any]]
"""``grad(g, result, *operands)``: a list with the gradient of each operand, or None for none."""


def _name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _gradients(
    rule: Rule | None, node: Variable, g: Variable, operands: Sequence[Variable]
) -> list[Variable | None]:
    if rule is None:
        raise TypeError(f"{node.op} was defined without a gradient\n  built at {node.origin}")
    parts = rule(g, node, *operands)
    if not isinstance(parts, list | tuple) or len(parts) != len(operands):
        raise TypeError(
            f"the gradient of {node.op} must be a list of {len(operands)}, one for each operand"
            f"\n  built at {node.origin}"
        )
    return [None if p is None else cast(p, x.dtype) for p, x in zip(parts, operands, strict=True)]


@dataclass(frozen=True)
class OwnGradient(Op):
    """``OwnGradient(...)(value, *operands)``: the value, whose gradient goes by `rule` instead."""

    name: str
    rule: Rule
    broadcasts: ClassVar[bool] = True

    def grad(self, node: Variable, g: Variable) -> list[Variable | None]:
        parts = _gradients(self.rule, node, g, node.inputs[1:])
        return [None, *(None if p is None else broadcast_to(p, node.shape) for p in parts)]

    def settle(self, node: Variable) -> Variable:
        return node.inputs[0]

    def __str__(self) -> str:
        return self.name


def scalar_op(formula: Callable[..., Variable], grad: Rule) -> Callable[..., Variable]:
    """An elementwise function. `formula` is written in others, so it fuses as they do."""
    op = OwnGradient(_name_of(formula), grad)

    def apply(*operands: Any) -> Variable:
        variables = [as_variable(x) for x in operands]
        dtype = common_dtype(variables)
        variables = [cast(x, dtype) for x in variables]
        return op(as_variable(formula(*variables)), *variables)

    return apply


@dataclass(frozen=True)
class ArrayFunction(Lowered):
    """``ArrayFunction(...)(*operands, *sizes)``. A compiled plan pauses while Python runs it."""

    function: Callable[..., Any]
    rule: Rule | None
    dtype: str
    arity: int
    origin: Origin

    @property
    def first_size(self) -> int:  # type: ignore[override]
        return self.arity

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType(self.dtype, len(inputs) - self.arity)

    def dims(self, *inputs: Variable) -> Dims:
        if min(dims := values_of(inputs[self.arity :]), default=0) < 0:
            raise ValueError(f"{dims} is not a shape")
        return dims

    def grad(self, node: Variable, g: Variable) -> list[Variable | None]:
        parts = zip(_gradients(self.rule, node, g, node.operands), node.operands, strict=True)
        return [None if p is None else broadcast_to(p, x.shape) for p, x in parts]

    def run(self, dims: Dims, *values: Any) -> Array:
        # Broadcasting gives read-only views: the operands may be weights, or the caller's arrays.
        result = np.array(self.function(*(np.broadcast_to(x, np.shape(x)) for x in values)))
        if result.shape != dims:
            raise ShapeError(
                f"{self} returned the shape {result.shape}, but its shape rule gives {dims}"
                f"\n  built at {self.origin}"
            )
        return convert(result, TensorType(self.dtype, len(dims)), f"the result of {self}")

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"array_function({node.dims}, {', '.join(inputs[: self.arity])})"

    def numpy_names(self) -> Mapping[str, Any]:
        return {"array_function": self.run}

    def lower(self, node: Variable, build: Builder) -> None:
        reads, run = [build.stored(x) for x in node.operands], partial(self.run, node.dims)
        build.emit(HostCall(lambda *values: [run(*values)], reads, [build.allocate(node)]))

    def __str__(self) -> str:
        return _name_of(self.function)


def array_op(
    function: Callable[..., Any],
    grad: Rule | None = None,
    shape: Callable[..., Any] | None = None,
    dtype: DTypeLike | None = None,
) -> Callable[..., Variable]:
    """An op that calls `function` on NumPy arrays, and whose result depends on nothing else.

    ``shape(*operands)`` gives the result's shape, from symbolic ones. It and `dtype` default to
    those of the first operand.
    """

    def apply(first: Any, *others: Any) -> Variable:
        operands = [as_variable(x) for x in (first, *others)]
        sizes = as_sizes(shape(*operands) if shape else operands[0].shape)
        result = dtype_name(dtype or operands[0].dtype)
        op = ArrayFunction(function, grad, result, len(operands), current_origin())
        return op(*operands, *sizes)

    return apply
