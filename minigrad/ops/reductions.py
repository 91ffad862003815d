"""Sums, extremes and their positions, over any axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Dims, Op, TensorType, Variable
from minigrad.ir import (
    Apply,
    Builder,
    Expr,
    Index,
    Literal,
    Loop,
    Reduction,
    Store,
    affine,
    flat_index,
    loop_index,
)
from minigrad.ops import scalars
from minigrad.ops.elementwise import as_variable, cast
from minigrad.ops.kinds import Lowered
from minigrad.ops.shapes import (
    Axes,
    broadcast_to,
    expand_dims,
    flatten,
    normalise_axes,
    positions,
    product_of,
    reshape,
    transpose,
    values_of,
)

SMALL_GROUP = 8
"""A last axis up to this long is combined by a plain formula, which fuses like any other."""


@dataclass(frozen=True)
class Reduce(Lowered):
    """What all reductions share. A subclass says how two values combine, and from what start."""

    axes: tuple[int, ...]
    code: ClassVar[str]

    def identity(self, dtype: str) -> Literal:
        """The value to start from. Its dtype is the one that the loop accumulates in."""
        raise NotImplementedError

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType(inputs[0].dtype, inputs[0].ndim - len(self.axes))

    def dims(self, *inputs: Variable) -> Dims:
        return tuple(n for axis, n in enumerate(inputs[0].dims) if axis not in self.axes)

    def cost(self, node: Variable) -> int | None:
        x, axis = node.inputs[0], self.axes[0]
        # Images are grouped by channel, which is not their last axis.
        is_group = len(self.axes) == 1 and axis > 0 and (axis == x.ndim - 1 or x.ndim > 4)
        if is_group and 0 < x.dims[axis] <= SMALL_GROUP:
            return x.dims[axis]
        return None

    def element(self, node: Variable, index: Index, build: Builder) -> Expr:
        x, (axis,) = node.inputs[0], self.axes
        members = map(affine, range(x.dims[axis]))
        group = [build.read(x, (*index[:axis], at, *index[axis:])) for at in members]
        return reduce(lambda a, b: Apply(self.code, node.dtype, (a, b)), group)

    def lower(self, node: Variable, build: Builder) -> None:
        if self.cost(node) is not None:
            return super().lower(node, build)
        x = node.inputs[0]
        parallel, kept = loop_index(node.dims)
        reduced, swept = loop_index(tuple(x.dims[axis] for axis in self.axes), reduced=True)
        parts = iter(kept), iter(swept)
        value = build.read(x, tuple(next(parts[axis in self.axes]) for axis in range(x.ndim)))
        if reduced:
            identity = self.identity(node.dtype)
            total = Reduction(self.code, identity, Apply.cast(value, identity.dtype))
            value = Apply.cast(total, node.dtype)
        store = Store(build.allocate(node), flat_index(kept, node.dims), value)
        build.emit(Loop(parallel, reduced, (store,)))


@dataclass(frozen=True)
class Sum(Reduce):
    """Accumulates floats in float64, so that a long float32 sum does not drift."""

    code = "{0} + {1}"

    def identity(self, dtype: str) -> Literal:
        return Literal.of(0, "float64" if dtype == "float32" else dtype)

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return [broadcast_to(expand_dims(g, self.axes), node.inputs[0].shape)]

    def numpy(self, node: Variable, *inputs: str) -> str:
        if node.dtype == "float32":
            return f"{inputs[0]}.sum({self.axes}, 'float64').astype('float32')"
        return f"{inputs[0]}.sum({self.axes}, '{node.dtype}')"


@dataclass(frozen=True)
class Prod(Reduce):
    code = "{0} * {1}"

    def identity(self, dtype: str) -> Literal:
        return Literal.of(1, "float64" if dtype == "float32" else dtype)

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        # The product of the other elements, without dividing by 0. Where just one of them is 0 it
        # is still multiplied in, as itself, so that the second derivative is right.
        x, axes = node.inputs[0], self.axes
        is_zero = scalars.eq(x, 0)
        factors, zeros = scalars.switch(is_zero, 1, x), scalars.switch(is_zero, x, 0)
        other_zeros = is_zero.sum(axes, keepdims=True) - is_zero
        lone_zero = zeros.sum(axes, keepdims=True) - zeros
        scale = scalars.switch(scalars.eq(other_zeros, 1), lone_zero, scalars.eq(other_zeros, 0))
        return [expand_dims(g * self(factors), axes) / factors * scale]

    def numpy(self, node: Variable, *inputs: str) -> str:
        wide = self.identity(node.dtype).dtype
        return f"{inputs[0]}.prod({self.axes}, '{wide}').astype('{node.dtype}')"


@dataclass(frozen=True)
class Extreme(Reduce):
    """The largest or smallest along one axis. A NaN wins."""

    name: ClassVar[str]

    def identity(self, dtype: str) -> Literal:
        bounds: tuple[float, float] = (False, True) if dtype == "bool" else (-math.inf, math.inf)
        if np.issubdtype(dtype, np.integer):
            bounds = np.iinfo(dtype).min, np.iinfo(dtype).max
        return Literal.of(bounds[self.name == "min"], dtype)

    def dims(self, *inputs: Variable) -> Dims:
        if inputs[0].dims[self.axes[0]] == 0:
            raise ValueError(f"an empty axis has no {self.name}")
        return super().dims(*inputs)

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        # By position, so that exactly one of several tied elements gets the gradient.
        x = node.inputs[0]
        winner = expand_dims(Position(self)(x), self.axes)
        won = scalars.eq(_positions_along(x, self.axes[0]), winner)
        return [scalars.switch(won, expand_dims(g, self.axes), 0)]

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"{inputs[0]}.{self.name}({self.axes[0]})"


@dataclass(frozen=True)
class Max(Extreme):
    name, code = "max", "maximum({0}, {1})"


@dataclass(frozen=True)
class Min(Extreme):
    name, code = "min", "minimum({0}, {1})"


def _positions_along(x: Variable, axis: int) -> Variable:
    return expand_dims(positions(x.shape[axis]), [a for a in range(x.ndim) if a != axis])


@dataclass(frozen=True)
class Position(Lowered):
    """Where an extreme is first reached: argmax or argmin."""

    extreme: Extreme

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType("int64", inputs[0].ndim - 1)

    def dims(self, *inputs: Variable) -> Dims:
        return self.extreme.dims(*inputs)

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"{inputs[0]}.arg{self.extreme.name}({self.extreme.axes[0]})"

    def expand(self, node: Variable) -> Variable:
        # The comparison is safe: kernels round every operation as written, so x is the same bits
        # wherever it is computed.
        x, axes = node.inputs[0], self.extreme.axes
        reached = scalars.eq(x, expand_dims(self.extreme(x), axes))
        if x.is_float:
            reached |= scalars.neq(x, x)
        length = x.dims[axes[0]]
        dtype = "int8" if x.ndim > 4 and length < 2**7 else "int32" if length < 2**31 else "int64"
        at = cast(_positions_along(x, axes[0]), dtype)
        return cast(Min(axes)(scalars.switch(reached, at, np.iinfo(dtype).max)), "int64")

    def __str__(self) -> str:
        return f"arg{self.extreme}"


@dataclass(frozen=True)
class SumTo(Op):
    """Undo broadcasting. Which axes were broadcast is only known with the shapes."""

    first_size: ClassVar[int] = 1

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType(inputs[0].dtype, len(inputs) - 1)

    def dims(self, *inputs: Variable) -> Dims:
        return values_of(inputs[1:])

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return [broadcast_to(g, node.inputs[0].shape)]

    def settle(self, node: Variable) -> Variable:
        x, *sizes = node.inputs
        added = x.ndim - node.ndim
        axes = [a for a, n in enumerate(x.dims) if a < added or n != node.dims[a - added]]
        total = sum(x, axes)
        return total if total.dims == node.dims else reshape(total, sizes)


def sum_to(x: Variable, shape: Sequence[Variable]) -> Variable:
    return SumTo()(x, *shape)


def sum(
    x: Any, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Variable:
    return _accumulated(Sum, as_variable(x), axis, dtype, keepdims)


def prod(
    x: Any, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Variable:
    return _accumulated(Prod, as_variable(x), axis, dtype, keepdims)


def mean(
    x: Any, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Variable:
    x = as_variable(x)
    count = product_of([x.shape[axis] for axis in normalise_axes(axis, x.ndim)])
    return sum(x, axis, dtype, keepdims) / count


def max(x: Any, axis: Axes = None, keepdims: bool = False) -> Variable:
    return _extreme(Max, as_variable(x), axis, keepdims)


def min(x: Any, axis: Axes = None, keepdims: bool = False) -> Variable:
    return _extreme(Min, as_variable(x), axis, keepdims)


def argmax(x: Any, axis: Axes = None, keepdims: bool = False) -> Variable:
    """The first position of the maximum; over several axes, counted through them in order."""
    return _position(Max, as_variable(x), axis, keepdims)


def argmin(x: Any, axis: Axes = None, keepdims: bool = False) -> Variable:
    return _position(Min, as_variable(x), axis, keepdims)


def any(x: Any, axis: Axes = None, keepdims: bool = False) -> Variable:
    return sum(cast(x, "bool"), axis, keepdims=keepdims) > 0


def all(x: Any, axis: Axes = None, keepdims: bool = False) -> Variable:
    return ~any(~cast(x, "bool"), axis, keepdims)


def _keep(x: Variable, axes: tuple[int, ...], keepdims: bool) -> Variable:
    return expand_dims(x, axes) if keepdims else x


def _accumulated(
    kind: type[Reduce], x: Variable, axis: Axes, dtype: DTypeLike | None, keepdims: bool
) -> Variable:
    axes = normalise_axes(axis, x.ndim)
    x = cast(x, dtype or (x.dtype if x.is_float else "int64"))
    if x.dtype == "bool":
        return (any if kind is Sum else all)(x, axes, keepdims)
    return _keep(kind(axes)(x) if axes else x, axes, keepdims)


def _extreme(kind: type[Extreme], x: Variable, axis: Axes, keepdims: bool) -> Variable:
    axes = normalise_axes(axis, x.ndim)
    for one in reversed(axes):
        x = kind((one,))(x)
    return _keep(x, axes, keepdims)


def _position(kind: type[Extreme], x: Variable, axis: Axes, keepdims: bool) -> Variable:
    axes = normalise_axes(axis, x.ndim)
    if len(axes) == 1:
        return _keep(Position(kind(axes))(x), axes, keepdims)
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    merged = flatten(transpose(x, [*kept, *axes]), len(kept) + 1) if axes else expand_dims(x, -1)
    return _keep(Position(kind((len(kept),)))(merged), axes, keepdims)
