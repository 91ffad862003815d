"""Running totals, and the positions of non-zero elements, which follow from them."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from minigrad.graph import Variable
from minigrad.graph.origin import current_origin
from minigrad.ops.elementwise import as_variable, cast
from minigrad.ops.indexing import Gather, InRange, Put, Slice
from minigrad.ops.joining import concatenate
from minigrad.ops.kinds import Lowered
from minigrad.ops.reductions import SMALL_GROUP
from minigrad.ops.scalars import switch
from minigrad.ops.shapes import (
    as_size,
    expand_dims,
    flatten,
    normalise_axis,
    positions,
    product_of,
    reshape,
    zeros,
)


@dataclass(frozen=True)
class CumSum(Lowered):
    axis: int

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        n = g.shape[self.axis]
        backwards = Slice(self.axis, -1)
        return [backwards(self(backwards(g, n - 1, n)), n - 1, n)]

    def numpy(self, node: Variable, *inputs: str) -> str:
        if node.dtype == "float32":
            return f"{inputs[0]}.cumsum({self.axis}, 'float64').astype('float32')"
        return f"{inputs[0]}.cumsum({self.axis})"

    def expand(self, node: Variable) -> Variable:
        """Totals within short blocks, plus the running total of the blocks before. No element waits
        for its neighbour, so it is all ordinary parallel loops."""
        x, axis = node.inputs[0], self.axis
        before, n, after = x.dims[:axis], x.dims[axis], x.dims[axis + 1 :]
        if n <= SMALL_GROUP:
            return concatenate(_running(x, axis), axis) if n else x

        def padded(y: Variable, left: int, right: int) -> Variable:
            ends = [[zeros((*before, k, *after), y.dtype)] * (k > 0) for k in (left, right)]
            return concatenate([*ends[0], y, *ends[1]], axis) if left or right else y

        count = -(-n // SMALL_GROUP)
        blocks = reshape(padded(x, 0, -n % SMALL_GROUP), (*before, count, SMALL_GROUP, *after))
        so_far = padded(self(blocks.sum(axis + 1)), 1, 0)
        carried = expand_dims(Slice(axis, 1)(so_far, as_size(0), as_size(count)), axis + 1)
        totals = concatenate([carried + y for y in _running(blocks, axis + 1)], axis + 1)
        whole = reshape(totals, (*before, count * SMALL_GROUP, *after))
        return Slice(axis, 1)(whole, as_size(0), as_size(n))


def _running(x: Variable, axis: int) -> list[Variable]:
    """Each running total along a short axis."""
    return [*accumulate(Slice(axis, 1)(x, as_size(at), as_size(1)) for at in range(x.dims[axis]))]


def cumsum(x: Any, axis: int | None = None) -> Variable:
    x = flatten(x) if axis is None else as_variable(x)
    return CumSum(normalise_axis(axis or 0, x.ndim))(x if x.is_float else cast(x, "int64"))


def nonzero(x: Any) -> tuple[Variable, ...]:
    """For each axis, where along it the non-zero elements lie. Each count of them is a new plan."""
    x = as_variable(x)
    chosen = cast(flatten(x), "bool")
    count = chosen.sum()
    # Each chosen element writes its position at its rank, and all the others at 0. The count comes
    # from NumPy, so should a kernel round its way to another, one of these two checks fails.
    checked = InRange(current_origin())
    blank = zeros(count + 1, "int64") + x.size
    ranks = checked(switch(chosen, cumsum(chosen), 0), *blank.shape)
    table = Put(Gather(), False)(blank, positions(x.size), ranks)
    flat = checked(Slice(0, 1)(table, as_size(1), count), *chosen.shape)
    return tuple(flat // product_of(x.shape[a + 1 :]) % x.shape[a] for a in range(x.ndim))
