"""Making and rearranging arrays. All are formulas in the ops, so none has rules of its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Variable
from minigrad.graph.origin import current_origin
from minigrad.ops import joining
from minigrad.ops.cumulative import cumsum
from minigrad.ops.elementwise import as_variable, cast
from minigrad.ops.scalars import eq, maximum, minimum, switch
from minigrad.ops.shapes import (
    as_size,
    as_sizes,
    broadcast_to,
    dimshuffle,
    expand_dims,
    flatten,
    normalise_axes,
    normalise_axis,
    positions,
    reshape,
    zeros,
)
from minigrad.ops.subscripts import inc_subtensor


def alloc(value: Any, *shape: Any) -> Variable:
    return broadcast_to(value, shape)


def fill(model: Any, value: Any) -> Variable:
    """`value`, broadcast together with `model`."""
    value = as_variable(value)
    return broadcast_to(value, (cast(model, value.dtype) + value).shape)


def full_like(x: Any, value: Any, dtype: DTypeLike | None = None) -> Variable:
    x = as_variable(x)
    return broadcast_to(cast(value, dtype or x.dtype), x.shape)


def _above_diagonal(rows: Any, columns: Any) -> Variable:
    """By how much each element of a matrix is."""
    return positions(rows if columns is None else columns) - expand_dims(positions(rows), 1)


def eye(n: Any, m: Any = None, k: Any = 0, dtype: DTypeLike | None = None) -> Variable:
    return cast(eq(_above_diagonal(n, m), k), dtype or "floatX")


def identity_like(x: Any) -> Variable:
    x = as_variable(x)
    return eye(x.shape[-2], x.shape[-1], dtype=x.dtype)


def tril(m: Any, k: Any = 0) -> Variable:
    m = as_variable(m)
    return switch(_above_diagonal(*m.shape[-2:]) <= k, m, cast(0, m.dtype))


def triu(m: Any, k: Any = 0) -> Variable:
    m = as_variable(m)
    return switch(_above_diagonal(*m.shape[-2:]) >= k, m, cast(0, m.dtype))


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Variable:
    a = as_variable(a)
    pair = [normalise_axis(axis, a.ndim) for axis in (axis1, axis2)]
    a = dimshuffle(a, [*(axis for axis in range(a.ndim) if axis not in pair), *pair])
    a = a[..., max(-offset, 0) :, max(offset, 0) :]
    at = positions(minimum(*a.shape[-2:]))
    return a[..., at, at]


def diag(v: Any, k: int = 0) -> Variable:
    """A matrix with the vector `v` on a diagonal, or that diagonal of the matrix `v`."""
    v = as_variable(v)
    if v.ndim != 1:
        return diagonal(v, k)
    at, n = positions(v.size), v.size + abs(k)
    return inc_subtensor(zeros((n, n), v.dtype)[at + max(-k, 0), at + max(k, 0)], v)


def to_one_hot(y: Any, nb_class: Any, dtype: DTypeLike | None = None) -> Variable:
    classes = positions(nb_class)
    return cast(eq(expand_dims(classes[y], -1), classes), dtype or "floatX")  # the index checks y


def shape_padleft(t: Any, n_ones: int = 1) -> Variable:
    return expand_dims(t, range(n_ones))


def shape_padright(t: Any, n_ones: int = 1) -> Variable:
    return expand_dims(t, range(-n_ones, 0))


def squeeze(x: Any, axis: int | Sequence[int] | None = None) -> Variable:
    x = as_variable(x)
    if axis is None:
        raise TypeError(f"squeeze needs axis=: lengths are not known yet\n  at {current_origin()}")
    dropped = normalise_axes(axis, x.ndim)
    return dimshuffle(x, [axis for axis in range(x.ndim) if axis not in dropped])


def swapaxes(y: Any, axis1: int, axis2: int) -> Variable:
    order = list(range(as_variable(y).ndim))
    first, second = (normalise_axis(axis, len(order)) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return dimshuffle(y, order)


def patternbroadcast(x: Any, *pattern: Any) -> Variable:
    """Nothing to do: an axis broadcasts whenever its length is 1."""
    return as_variable(x)


def stack(*tensors: Any, axis: int = 0) -> Variable:
    """``stack([a, b], axis)``, or the older ``stack(a, b)``."""
    if tensors and isinstance(tensors[0], list | tuple):
        return joining.stack(*tensors) if len(tensors) > 1 else joining.stack(tensors[0], axis)
    return joining.stack(tensors, axis)


def _along(x: Any, axis: int | None) -> tuple[Variable, int]:
    """With no axis, NumPy works on the flattened array."""
    x = flatten(x) if axis is None else as_variable(x)
    return x, normalise_axis(axis or 0, x.ndim)


def take(a: Any, indices: Any, axis: int | None = None) -> Variable:
    a, axis = _along(a, axis)
    return a[(*[slice(None)] * axis, indices)]


def roll(x: Any, shift: Any, axis: int | None = None) -> Variable:
    rows, axis = _along(x, axis)
    n = rows.shape[axis]
    return reshape(take(rows, (positions(n) - as_size(shift)) % n, axis), as_variable(x).shape)


def tile(x: Any, reps: Any, ndim: int | None = None) -> Variable:
    x, counts = as_variable(x), as_sizes(reps, ndim)
    x = shape_padleft(x, max(len(counts), ndim or 0, x.ndim) - x.ndim)
    pairs = list(zip([as_size(1)] * (x.ndim - len(counts)) + counts, x.shape, strict=True))
    copies = broadcast_to(expand_dims(x, range(0, 2 * x.ndim, 2)), [n for p in pairs for n in p])
    return reshape(copies, [count * length for count, length in pairs])


def repeat(x: Any, repeats: Any, axis: int | None = None) -> Variable:
    """`repeats` is one count for all, or one for each position along the axis."""
    x, axis = _along(x, axis)
    before, n, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    counts = as_variable(repeats)
    if not counts.ndim:
        copies = broadcast_to(expand_dims(x, axis + 1), [*before, n, counts, *after])
        return reshape(copies, [*before, n * counts, *after])
    # Mark where each run ends. The marks so far then say which element comes next.
    counts = broadcast_to(counts, [n])
    total = maximum(counts, 0).sum()
    ends = switch(counts < 0, np.iinfo("int64").max, cumsum(counts))  # which is out of range
    return take(x, cumsum(inc_subtensor(zeros(total + 1, "int64")[ends], 1))[:-1], axis)
