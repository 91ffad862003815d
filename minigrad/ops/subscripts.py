"""NumPy's square brackets, translated to slices and gathers."""

import operator
from typing import Any

from minigrad.graph import Constant, Variable
from minigrad.graph.origin import current_origin
from minigrad.ops.elementwise import as_variable, cast
from minigrad.ops.indexing import Gather, InRange, Slice
from minigrad.ops.scalars import maximum, minimum, switch
from minigrad.ops.shapes import as_size, dimshuffle, expand_dims, transpose

_EVERYTHING = slice(None)


def getitem(x: Any, key: Any) -> Variable:
    x = as_variable(x)
    items = list(key) if isinstance(key, tuple) else [key]
    items = [i if i is None or i is ... or isinstance(i, slice) else _as_index(i) for i in items]
    picks = [position for position, item in enumerate(items) if isinstance(item, Variable)]
    adjacent = not picks or picks[-1] - picks[0] < len(picks)

    indices: dict[int, Variable] = {}
    for axis, item in enumerate(_one_per_axis(items, x.ndim)):
        if item is None:
            x = expand_dims(x, axis)
        elif isinstance(item, slice):
            x = _slice(x, axis, item)
        else:
            indices[axis] = InRange(current_origin())(item, x.shape[axis])
    if not indices:
        return x
    others = [axis for axis in range(x.ndim) if axis not in indices]
    if all(index.ndim == 0 for index in indices.values()):
        for axis, index in indices.items():
            x = Slice(axis, 1)(x, index, as_size(1))
        return dimshuffle(x, others)

    # NumPy puts the gathered axes where the indices stood if they stood together, else first.
    x = Gather()(transpose(x, [*indices, *others]), *indices.values())
    gathered, before = x.ndim - len(others), min(indices) if adjacent else 0
    rest = range(gathered, x.ndim)
    return transpose(x, [*rest[:before], *range(gathered), *rest[before:]])


def _as_index(item: Any) -> Variable:
    index = as_variable(item)
    if isinstance(index, Constant) and index.count == 0:
        return cast(index, "int64")
    if index.is_float or index.dtype == "bool":
        hint = "; to mask values, use switch()" if index.dtype == "bool" else ""
        raise TypeError(
            f"an index must be an integer, not {index.dtype}{hint}\n  built at {current_origin()}"
        )
    return cast(index, "int64")


def _one_per_axis(items: list[Any], ndim: int) -> list[Any]:
    ellipses = [position for position, item in enumerate(items) if item is ...]
    spare = ndim - sum(item is not None and item is not ... for item in items)
    if spare < 0 or len(ellipses) > 1:
        raise IndexError(f"too many indices for {ndim} axes\n  built at {current_origin()}")
    at = ellipses[0] if ellipses else len(items)
    return items[:at] + [_EVERYTHING] * spare + items[at + 1 :]


def _slice(x: Variable, axis: int, bounds: slice) -> Variable:
    if isinstance(bounds.step, Variable) or bounds.step == 0:
        raise TypeError(f"a slice's step must be a non-zero number\n  built at {current_origin()}")
    step = 1 if bounds.step is None else operator.index(bounds.step)
    if bounds.start is None and bounds.stop is None and step == 1:
        return x
    n = x.shape[axis]
    low, high = (as_size(0), n) if step > 0 else (as_size(-1), n - 1)

    def clamp(bound: Any, default: Variable) -> Variable:
        if bound is None:
            return default
        bound = as_size(bound)
        return minimum(maximum(switch(bound < 0, bound + n, bound), low), high)

    start = clamp(bounds.start, low if step > 0 else high)
    stop = clamp(bounds.stop, high if step > 0 else low)
    length = stop - start if step == 1 else -((start - stop) // step)
    return Slice(axis, step)(x, start, maximum(length, 0))
