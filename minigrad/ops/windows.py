"""Windows that slide along one axis, and adding them back up. Each is the other's gradient."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from minigrad.graph import Constant, Dims, TensorType, Variable
from minigrad.graph.types import Array
from minigrad.ir import Apply, Builder, Expr, Index, Literal, affine
from minigrad.ops.indexing import Gather
from minigrad.ops.kinds import Lowered, Selection
from minigrad.ops.scalars import switch
from minigrad.ops.shapes import dimshuffle, values_of, zeros


@dataclass(frozen=True)
class Sliding:
    """Member `m` of window `w` lies at ``w * stride + m * dilation - before``."""

    size: int
    stride: int = 1
    dilation: int = 1
    before: int = 0

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def places(self, count: int) -> Array:
        """Where each member of each window lies. Some may be off either end of the axis."""
        starts = np.arange(count) * self.stride - self.before
        return starts[:, None] + np.arange(self.size) * self.dilation


def _windows(x: Array, axis: int, places: Array, fill: float) -> Array:
    padding = [(0, 0)] * x.ndim
    before = -places.min(initial=0)
    padding[axis] = before, max(0, places.max(initial=0) + 1 - x.shape[axis])
    taken = np.pad(x, padding, constant_values=fill).take(places + before, axis)
    return np.moveaxis(taken, axis + 1, -1)


@dataclass(frozen=True)
class Windows(Selection):
    """``Windows(...)(x, count)``: `axis` counts the windows, and a new last axis their members.

    In a kernel this is only an index, so that overlapping windows take no memory.
    """

    axis: int
    sliding: Sliding
    fill: float = 0
    """What lies beyond the ends."""
    first_size: ClassVar[int] = 1

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType(inputs[0].dtype, inputs[0].ndim + 1)

    def dims(self, *inputs: Variable) -> Dims:
        old = inputs[0].dims
        return (*old[: self.axis], *values_of(inputs[1:]), *old[self.axis + 1 :], self.sliding.size)

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return [AddWindows(self.axis, self.sliding)(g, node.inputs[0].shape[self.axis])]

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"windows({inputs[0]}, {node.dims[self.axis]})"

    def numpy_names(self) -> Mapping[str, Any]:
        places = self.sliding.places
        return {"windows": lambda x, count: _windows(x, self.axis, places(count), self.fill)}

    def element(self, node: Variable, index: Index, build: Builder) -> Expr:
        x, axis, sliding = node.inputs[0], self.axis, self.sliding
        length, fill = x.dims[axis], Literal.of(self.fill, node.dtype)
        at = index[axis] * sliding.stride + index[-1] * sliding.dilation + -sliding.before

        def read(place: Expr) -> Expr:
            return build.read(x, (*index[:axis], affine(place), *index[axis + 1 : -1]))

        if not length:
            return fill
        if not sliding.before and sliding.places(node.dims[axis]).max(initial=0) < length:
            return read(at)
        # Read the nearest real element, and keep it only if it is the one that was meant.
        bounds = Literal.of(0, "int64"), affine(length - 1)
        nearest = Apply("minimum(maximum({0}, {1}), {2})", "int64", (at, *bounds))
        return Apply("select({0} == {1}, {2}, {3})", node.dtype, (at, nearest, read(nearest), fill))


def _add_windows(windows: Array, axis: int, sliding: Sliding, length: int) -> Array:
    count, shape = windows.shape[axis], list(windows.shape[:-1])
    shape[axis] = max(count * sliding.stride + sliding.span, sliding.before + length)
    padded, leading = np.zeros(shape, windows.dtype), (slice(None),) * axis
    for member in range(sliding.size):
        start = member * sliding.dilation
        places = slice(start, start + count * sliding.stride, sliding.stride)
        padded[(*leading, places)] += windows[..., member]
    return padded[(*leading, slice(sliding.before, sliding.before + length))]


@dataclass(frozen=True)
class AddWindows(Lowered):
    """``AddWindows(...)(windows, length)``: at each place, the sum of the members lying there."""

    axis: int
    sliding: Sliding
    first_size: ClassVar[int] = 1

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType(inputs[0].dtype, inputs[0].ndim - 1)

    def dims(self, *inputs: Variable) -> Dims:
        old = inputs[0].dims
        return (*old[: self.axis], *values_of(inputs[1:]), *old[self.axis + 1 : -1])

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return [Windows(self.axis, self.sliding)(g, node.inputs[0].shape[self.axis])]

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"add_windows({inputs[0]}, {node.dims[self.axis]})"

    def numpy_names(self) -> Mapping[str, Any]:
        return {"add_windows": lambda x, length: _add_windows(x, self.axis, self.sliding, length)}

    def expand(self, node: Variable) -> Variable:
        """Each place fetches its own members, so that no two threads ever add to one."""
        windows, axis, sliding = node.inputs[0], self.axis, self.sliding
        if not windows.count:
            return zeros(node.dims, node.dtype)
        place = np.arange(node.dims[axis])[:, None] + sliding.before
        window = place // sliding.stride - np.arange(-(-sliding.span // sliding.stride))
        member, between = divmod(place - window * sliding.stride, sliding.dilation)
        real = (
            (window >= 0) & (window < windows.dims[axis]) & (member < sliding.size) & (between == 0)
        )

        others = [a for a in range(node.ndim) if a != axis]
        tables = Constant(window * real, literal=False), Constant(member * real, literal=False)
        terms = Gather()(dimshuffle(windows, [axis, -1, *others]), *tables)
        if not real.all():
            mask = real.reshape(real.shape + (1,) * len(others))
            terms = switch(Constant(mask, literal=False), terms, 0)
        order = [*range(2, axis + 2), 0, *range(axis + 2, terms.ndim), 1]
        return dimshuffle(terms, order).sum(-1, dtype=node.dtype)


def pair(value: Any, name: str, least: int) -> tuple[int, int]:
    """An argument that gives one whole number for the rows and one for the columns."""
    given = np.asarray(value, object) if isinstance(value, tuple | list | np.ndarray) else None
    if given is None or given.shape != (2,) or not all(_is_whole(n, least) for n in given):
        raise ValueError(f"{name} must be two plain integers of at least {least}, not {value!r}")
    return int(given[0]), int(given[1])


def _is_whole(number: Any, least: int) -> bool:
    return isinstance(number, int | np.integer) and bool(number >= least)
