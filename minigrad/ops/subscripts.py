"""NumPy's square brackets, translated to slices and gathers, for reading and for assigning."""

import operator
from typing import Any
from weakref import WeakKeyDictionary

from minigrad.graph import Constant, Variable
from minigrad.graph.origin import current_origin
from minigrad.ops.cumulative import nonzero
from minigrad.ops.elementwise import as_variable, cast
from minigrad.ops.indexing import Gather, InRange, Part, Put, Slice
from minigrad.ops.scalars import maximum, minimum, switch
from minigrad.ops.shapes import (
    DimShuffle,
    as_size,
    broadcast_to,
    dimshuffle,
    expand_dims,
    reshape,
    transpose,
)

_EVERYTHING = slice(None)
_taken_from: WeakKeyDictionary[Variable, Variable] = WeakKeyDictionary()
"""The `x` of each ``x[...]``, which may be several nodes back."""


def getitem(x: Any, key: Any) -> Variable:
    x = as_variable(x)
    part = _select(x, key)
    part = DimShuffle(tuple(range(x.ndim)))(x) if part is x else part
    _taken_from[part] = x
    return part


def set_subtensor(x: Variable, y: Any) -> Variable:
    """Given ``a[key]``, a copy of all of `a` with `y` in that part."""
    return _assign(x, y, accumulate=False)


def inc_subtensor(x: Variable, y: Any) -> Variable:
    """Given ``a[key]``, a copy of all of `a` with `y` added there, once for each mention."""
    return _assign(x, y, accumulate=True)


def _assign(part: Variable, y: Any, accumulate: bool) -> Variable:
    if not isinstance(part, Variable) or part not in _taken_from:
        raise TypeError(
            f"only a part such as x[1:3] can be assigned to\n  built at {current_origin()}"
        )
    whole, y = _taken_from[part], as_variable(y)
    if accumulate and y.is_float and not whole.is_float:
        raise TypeError(
            f"{y.dtype} cannot be added to {whole.dtype}\n  built at {current_origin()}"
        )
    new = broadcast_to(cast(y, whole.dtype), part.shape)
    while part is not whole:  # undo each step of the selection, from the last
        assert part.op is not None
        outer, *where = part.inputs
        if isinstance(part.op, Part):
            new, accumulate = Put(part.op, accumulate)(outer, new, *where), False
        else:  # a shuffle of axes, whose gradient is its inverse
            new = as_variable(part.op.grad(part, new)[0])
        part = outer
    return whole + new if accumulate else new


def _select(x: Variable, key: Any) -> Variable:
    items = list(key) if isinstance(key, tuple) else [key]
    items = [i if i is None or i is ... or isinstance(i, slice) else _as_index(i) for i in items]
    items = _without_masks(items, x)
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
    if index.is_float or (_is_mask(index) and not index.ndim):
        raise TypeError(
            f"an index must be an integer or an array of booleans, not {index.type}"
            f"\n  built at {current_origin()}"
        )
    return index if _is_mask(index) else cast(index, "int64")


def _is_mask(item: Any) -> bool:
    return isinstance(item, Variable) and item.dtype == "bool"


def _without_masks(items: list[Any], x: Variable) -> list[Any]:
    """A mask stands for one array of indices for each of its axes."""
    widths = [0 if i is None or i is ... else i.ndim if _is_mask(i) else 1 for i in items]
    plain: list[Any] = []
    axis = 0
    for item, width in zip(items, widths, strict=True):
        if _is_mask(item):  # only the shape of its axes passes both the broadcast and the reshape
            plain += nonzero(reshape(broadcast_to(item, x.shape[axis : axis + width]), item.shape))
        else:
            plain.append(item)
        axis += x.ndim - sum(widths) if item is ... else width
    return plain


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
