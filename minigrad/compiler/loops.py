"""Changing the shape of one loop, without changing what it computes."""

import math
from collections.abc import Mapping
from dataclasses import replace

from minigrad.graph import TensorType, Variable
from minigrad.ir import (
    Affine,
    Axis,
    Buffer,
    Expr,
    Load,
    Loop,
    Reduction,
    Store,
    affine,
    flat_index,
    loop_index,
)


def substitute_axes(loop: Loop, new: Mapping[Expr, Expr | int]) -> Loop:
    return loop.transformed(lambda x: affine(new[x]) if x in new else x)


def collapse_axes(loop: Loop) -> Loop:
    """Make one axis of two neighbours wherever every index runs straight through both."""
    indices = [x for x in loop.expressions if isinstance(x, Affine)]
    new: dict[Expr, Expr | int] = {}
    extents: dict[bool, list[int]] = {False: [], True: []}
    for reduced, old in (False, loop.parallel), (True, loop.reduced):
        for number, extent in enumerate(old):
            outer, inner = Axis(number - 1, reduced), Axis(number, reduced)
            if number and all(x.stride(outer) == x.stride(inner) * extent for x in indices):
                new[outer] = 0
                extents[reduced][-1] *= extent
            else:
                extents[reduced].append(extent)
            new[inner] = Axis(len(extents[reduced]) - 1, reduced)
    loop = substitute_axes(loop, new)
    reduces = loop.scatter or any(isinstance(x, Reduction) for x in loop.expressions)
    return replace(loop, parallel=tuple(extents[False]), reduced=tuple(extents[True]) * reduces)


def split_reduction(loop: Loop, block: int) -> tuple[Loop, Loop]:
    """Reduce each block of the first reduced axis on its own, and then the blocks' results."""
    blocks = math.ceil(loop.reduced[0] / block)
    dims = (blocks, *loop.parallel)
    at = flat_index([affine(Axis(0, True)), *loop_index(loop.parallel)[1]], dims)
    origin = loop.stores[0].buffer.variable.origin
    partials = {
        x: Buffer(Variable(TensorType(x.dtype, len(dims)), dims=dims, origin=origin))
        for x in loop.expressions
        if isinstance(x, Reduction)
    }
    # The blocks become a new outermost parallel axis.
    shifted: dict[Expr, Expr | int] = {Axis(n, False): Axis(n + 1, False) for n in range(len(dims))}
    stores = tuple(Store(buffer, affine(0), x) for x, buffer in partials.items())
    first = substitute_axes(Loop(dims, loop.reduced, stores, block=block), shifted)
    here = flat_index([affine(Axis(n, False)) for n in range(len(dims))], dims)
    first = replace(first, stores=tuple(replace(store, index=here) for store in first.stores))

    def from_partials(x: Expr) -> Expr:
        return x.with_inputs([Load(partials[x], at)]) if isinstance(x, Reduction) else x

    return first, replace(loop.transformed(from_partials), reduced=(blocks,))
