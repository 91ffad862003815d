"""Ops that read a shape or change one, and move no data."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Constant, Dims, Op, TensorType, Variable
from minigrad.graph.origin import current_origin
from minigrad.ir import Builder, Expr, Index, affine, flat_index
from minigrad.ops.elementwise import Cast, as_variable, broadcast_index, cast
from minigrad.ops.kinds import Lowered, Selection

Axes = int | Sequence[int] | None


def values_of(sizes: Sequence[Variable]) -> Dims:
    """The numbers in size inputs, which specialisation has made constant."""
    return tuple(int(size.value) for size in sizes if isinstance(size, Constant))


def as_size(value: Any) -> Variable:
    size = as_variable(value)
    if size.ndim or size.is_float:
        raise TypeError(
            f"a size or bound must be an integer scalar, not {size.describe_type()}"
            f"\n  built at {current_origin()}"
        )
    return cast(size, "int64")


def as_sizes(shape: Any, ndim: int | None = None) -> list[Variable]:
    """A shape in any spelling (a number, a sequence, a vector variable) as one scalar an axis."""
    if isinstance(shape, Variable) and shape.ndim == 1:
        length = _fixed_length(shape) if ndim is None else ndim
        shape = [reshape(shape, [length])[axis] for axis in range(length)]
    elif isinstance(shape, Variable | int | np.integer):
        shape = [shape]
    return [as_size(size) for size in shape]


def _fixed_length(vector: Variable) -> int:
    """For a constant, or a vector that was joined from scalars."""
    if vector.known_dims is not None:
        return vector.count
    if vector.op == DimShuffle(("x",)):
        return 1
    from minigrad.ops.joining import Concatenate  # itself built from these ops

    if isinstance(vector.op, Concatenate | Cast):
        return sum(map(_fixed_length, vector.inputs))
    raise TypeError("the length of this shape vector is unknown; pass ndim=")


def normalise_axis(axis: int, ndim: int) -> int:
    if not -ndim <= operator.index(axis) < ndim:
        raise ValueError(f"there is no axis {axis} among {ndim}\n  built at {current_origin()}")
    return int(axis) % ndim


def normalise_axes(axis: Axes, ndim: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(ndim))
    given = [axis] if isinstance(axis, int | np.integer) else axis
    axes = tuple(sorted({normalise_axis(axis, ndim) for axis in given}))
    if len(axes) < len(given):
        raise ValueError(f"an axis is named twice in {axis}\n  built at {current_origin()}")
    return axes


@dataclass(frozen=True)
class Length(Op):
    """The length of one axis. No kernel ever computes it: a plan knows its shapes."""

    axis: int

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType("int64", 0)

    def dims(self, *inputs: Variable) -> Dims:
        return ()

    def settle(self, node: Variable) -> Variable:
        return Constant(np.array(node.inputs[0].dims[self.axis], "int64"), literal=False)


class Shape(tuple[Variable, ...]):
    """One scalar for each axis. Theano's was a vector, so this can stand in for one."""

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return Shape(found) if isinstance(key, slice) else found

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(as_variable(self), name)


def shape(x: Any) -> Shape:
    x = as_variable(x)
    return Shape(Length(axis)(x) for axis in range(x.ndim))


def product_of(sizes: Sequence[Variable]) -> Variable:
    return reduce(operator.mul, sizes) if sizes else as_size(1)


def size(x: Any) -> Variable:
    return product_of(shape(x))


@dataclass(frozen=True)
class DimShuffle(Selection):
    """Reorder axes, add new ones ("x") and drop those of length 1 that the pattern leaves out."""

    pattern: tuple[int | str, ...]

    @property
    def kept(self) -> list[int]:
        return [axis for axis in self.pattern if isinstance(axis, int)]

    def type(self, *inputs: Variable) -> TensorType:
        if len(set(self.kept)) < len(self.kept):
            raise ValueError("an axis is named twice")
        return TensorType(inputs[0].dtype, len(self.pattern))

    def dims(self, *inputs: Variable) -> Dims:
        old = inputs[0].dims
        if any(length != 1 for axis, length in enumerate(old) if axis not in self.kept):
            raise ValueError("only an axis of length 1 can be dropped")
        return tuple(old[axis] if isinstance(axis, int) else 1 for axis in self.pattern)

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        back = {axis: position for position, axis in enumerate(self.pattern)}
        return [dimshuffle(g, [back.get(axis, "x") for axis in range(node.inputs[0].ndim)])]

    def numpy(self, node: Variable, *inputs: str) -> str:
        (x,) = inputs
        if self.kept != sorted(self.kept):
            dropped = [axis for axis in range(node.inputs[0].ndim) if axis not in self.kept]
            x = f"{x}.transpose{(*self.kept, *dropped)}"
        return (
            x if len(self.kept) == node.ndim == node.inputs[0].ndim else f"{x}.reshape({node.dims})"
        )

    def source_index(self, node: Variable, index: Index, build: Builder) -> Index:
        at = dict(zip(self.pattern, index, strict=True))
        return tuple(at.get(axis, affine(0)) for axis in range(node.inputs[0].ndim))


def dimshuffle(x: Any, pattern: Sequence[Any]) -> Variable:
    x = as_variable(x)
    axes = tuple(axis if axis == "x" else normalise_axis(axis, x.ndim) for axis in pattern)
    return x if axes == tuple(range(x.ndim)) else DimShuffle(axes)(x)


def transpose(x: Any, axes: Sequence[int] | None = None) -> Variable:
    x = as_variable(x)
    if axes is not None and len(axes) != x.ndim:
        raise ValueError(
            f"transpose needs {x.ndim} axes, not {axes}\n  built at {current_origin()}"
        )
    return dimshuffle(x, range(x.ndim)[::-1] if axes is None else axes)


def expand_dims(x: Any, axis: int | Sequence[int]) -> Variable:
    """Insert axes of length 1, at the given positions of the result."""
    x = as_variable(x)
    ndim, old = x.ndim + (len(axis) if isinstance(axis, Sequence) else 1), iter(range(x.ndim))
    new = normalise_axes(axis, ndim)
    return dimshuffle(x, ["x" if axis in new else next(old) for axis in range(ndim)])


@dataclass(frozen=True)
class Reshape(Selection):
    first_size: ClassVar[int] = 1

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType(inputs[0].dtype, len(inputs) - 1)

    def dims(self, *inputs: Variable) -> Dims:
        wanted, count = values_of(inputs[1:]), inputs[0].count
        known = math.prod(length for length in wanted if length != -1)
        dims = wanted
        if wanted.count(-1) == 1 and known:
            dims = tuple(count // known if length == -1 else length for length in wanted)
        if math.prod(dims) != count or min(dims, default=0) < 0:
            raise ValueError(f"{count} elements do not make the shape {wanted}")
        return dims

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return [reshape(g, node.inputs[0].shape)]

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"{inputs[0]}.reshape({node.dims})"

    def element(self, node: Variable, index: Index, build: Builder) -> Expr:
        x = node.inputs[0]
        source, start = [], 0
        for length in x.dims:  # find the run of new axes that this old one was split into
            stop = start
            while stop < node.ndim and math.prod(node.dims[start:stop]) < length:
                stop += 1
            if math.prod(node.dims[start:stop]) != length:
                # Merged axes would take a division to undo. In memory they need nothing.
                return build.reshaped(x, node.dims, index)
            source.append(flat_index(index[start:stop], node.dims[start:stop]))
            start = stop
        return build.read(x, tuple(source))


def reshape(x: Any, shape: Any, ndim: int | None = None) -> Variable:
    return Reshape()(as_variable(x), *as_sizes(shape, ndim))


def flatten(x: Any, ndim: int = 1, outdim: int | None = None) -> Variable:
    """Keep the first ``ndim - 1`` axes, and merge the rest. `outdim` is its older name."""
    sizes, ndim = shape(x), ndim if outdim is None else outdim
    if not 1 <= ndim <= max(1, len(sizes)):
        raise ValueError(
            f"cannot flatten {len(sizes)} axes to {ndim}\n  built at {current_origin()}"
        )
    return reshape(x, [*sizes[: ndim - 1], product_of(sizes[ndim - 1 :])])


@dataclass(frozen=True)
class Broadcast(Selection):
    first_size: ClassVar[int] = 1
    broadcasts: ClassVar[bool] = True

    def type(self, *inputs: Variable) -> TensorType:
        if inputs[0].ndim >= len(inputs):
            raise TypeError(f"does not fit in {len(inputs) - 1} axes")
        return TensorType(inputs[0].dtype, len(inputs) - 1)

    def dims(self, *inputs: Variable) -> Dims:
        dims = values_of(inputs[1:])
        pairs = zip(inputs[0].dims[::-1], dims[::-1], strict=False)
        if min(dims, default=0) < 0 or any(old not in (1, new) for old, new in pairs):
            raise ValueError(f"cannot be broadcast to {dims}")
        return dims

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return [g]

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"np.broadcast_to({inputs[0]}, {node.dims})"

    def source_index(self, node: Variable, index: Index, build: Builder) -> Index:
        return broadcast_index(index, node.inputs[0].dims)


def broadcast_to(x: Any, shape: Any) -> Variable:
    return Broadcast()(as_variable(x), *as_sizes(shape))


def zeros(shape: Any, dtype: DTypeLike | None = None) -> Variable:
    return broadcast_to(cast(0, dtype or "floatX"), shape)


def ones(shape: Any, dtype: DTypeLike | None = None) -> Variable:
    return broadcast_to(cast(1, dtype or "floatX"), shape)


def zeros_like(x: Any, dtype: DTypeLike | None = None) -> Variable:
    return zeros(shape(x), dtype or as_variable(x).dtype)


def ones_like(x: Any, dtype: DTypeLike | None = None) -> Variable:
    return ones(shape(x), dtype or as_variable(x).dtype)


@dataclass(frozen=True)
class Positions(Lowered):
    """0, 1, ..., n - 1. In a kernel this is the loop's own position."""

    first_size: ClassVar[int] = 0

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType("int64", 1)

    def dims(self, *inputs: Variable) -> Dims:
        return (max(0, *values_of(inputs)),)

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"np.arange({node.count}, dtype='int64')"

    def cost(self, node: Variable) -> int:
        return 0

    def element(self, node: Variable, index: Index, build: Builder) -> Expr:
        return index[0]


def positions(count: Any) -> Variable:
    return Positions()(as_size(count))
