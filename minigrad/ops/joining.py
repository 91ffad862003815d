"""Putting arrays side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from minigrad.graph import Dims, TensorType, Variable
from minigrad.graph.origin import current_origin
from minigrad.ir import Builder, Loop, Store, flat_index, loop_index
from minigrad.ops.elementwise import as_variable, cast, common_dtype
from minigrad.ops.indexing import Slice
from minigrad.ops.kinds import Lowered
from minigrad.ops.shapes import as_size, expand_dims, normalise_axis


@dataclass(frozen=True)
class Concatenate(Lowered):
    axis: int

    def type(self, *inputs: Variable) -> TensorType:
        if len({x.ndim for x in inputs}) > 1:
            raise TypeError("the pieces must have the same number of axes")
        return inputs[0].type

    def dims(self, *inputs: Variable) -> Dims:
        around = {(x.dims[: self.axis], x.dims[self.axis + 1 :]) for x in inputs}
        if len(around) > 1:
            raise ValueError(f"the pieces may differ only along axis {self.axis}")
        before, after = around.pop()
        return (*before, sum(x.dims[self.axis] for x in inputs), *after)

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return split(g, [piece.shape[self.axis] for piece in node.inputs], self.axis)

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"np.concatenate([{', '.join(inputs)}], {self.axis})"

    def lower(self, node: Variable, build: Builder) -> None:
        result, start = build.allocate(node), 0
        for piece in node.inputs:  # a loop each, which computes the piece straight into place
            extents, index = loop_index(piece.dims)
            shifted = (*index[: self.axis], index[self.axis] + start, *index[self.axis + 1 :])
            store = Store(result, flat_index(shifted, node.dims), build.read(piece, index))
            build.emit(Loop(extents, (), (store,)))
            start += piece.dims[self.axis]


def split(x: Variable, lengths: Sequence[Variable], axis: int) -> list[Variable]:
    """The inverse of `concatenate`. The lengths must add up to that of the axis."""
    pieces, start = [], as_size(0)
    for length in lengths:
        pieces.append(Slice(axis, 1)(x, start, length))
        start = start + length
    return pieces


def _promoted(pieces: Sequence[Any]) -> list[Variable]:
    variables = [as_variable(piece) for piece in pieces]
    if not variables:
        raise ValueError(f"there is nothing to join\n  built at {current_origin()}")
    dtype = common_dtype(variables)
    return [cast(x, dtype) for x in variables]


def concatenate(pieces: Sequence[Any], axis: int = 0) -> Variable:
    variables = _promoted(pieces)
    return Concatenate(normalise_axis(axis, variables[0].ndim))(*variables)


def stack(pieces: Sequence[Any], axis: int = 0) -> Variable:
    return concatenate([expand_dims(x, axis) for x in _promoted(pieces)], axis)
