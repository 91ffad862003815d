"""Statistics, products and roundings that are formulas in the ops."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.graph import Variable
from minigrad.graph.origin import current_origin
from minigrad.ops import reductions
from minigrad.ops.elementwise import as_variable, cast
from minigrad.ops.products import dot
from minigrad.ops.scalars import (
    abs_,
    eq,
    isinf,
    maximum,
    neq,
    rint,
    sgn,
    sqr,
    sqrt,
    switch,
    true_div,
    trunc,
)
from minigrad.ops.shapes import (
    Axes,
    broadcast_to,
    expand_dims,
    flatten,
    normalise_axes,
    normalise_axis,
    product_of,
    reshape,
    transpose,
)


def var(x: Any, axis: Axes = None, ddof: int = 0, keepdims: bool = False) -> Variable:
    """From the deviations, so that a large mean does not cancel it away."""
    x = as_variable(x)
    count = product_of([x.shape[axis] for axis in normalise_axes(axis, x.ndim)])
    squares = sqr(x - x.mean(axis, keepdims=True))
    return squares.sum(axis, keepdims=keepdims) / maximum(count - ddof, 0)


def std(x: Any, axis: Axes = None, ddof: int = 0, keepdims: bool = False) -> Variable:
    return sqrt(var(x, axis, ddof, keepdims))


def norm(x: Any, L: float, axis: Axes = None, keepdims: bool = False) -> Variable:
    if L == 0:
        return neq(x, 0).sum(axis, keepdims=keepdims)
    if math.isinf(L):
        return (reductions.max if L > 0 else reductions.min)(abs_(x), axis, keepdims)
    total = (abs_(x) ** L).sum(axis, keepdims=keepdims)
    return sqrt(total) if L == 2 else total ** (1 / L)


def max_and_argmax(a: Any, axis: Axes = None, keepdims: bool = False) -> list[Variable]:
    return [reductions.max(a, axis, keepdims), reductions.argmax(a, axis, keepdims)]


def outer(x: Any, y: Any) -> Variable:
    return expand_dims(flatten(x), 1) * flatten(y)


def tensordot(a: Any, b: Any, axes: int | Sequence[Any] = 2) -> Variable:
    """Sum over the last `axes` axes of `a` and the first of `b`, or over the two lists of axes."""
    a, b = as_variable(a), as_variable(b)
    given: Any = (range(-axes, 0), range(axes)) if isinstance(axes, int | np.integer) else axes
    left, right = (
        [normalise_axis(axis, x.ndim) for axis in (side if hasattr(side, "__len__") else [side])]
        for x, side in zip((a, b), given, strict=True)
    )
    if len(left) != len(right):
        raise ValueError(f"tensordot needs axes in pairs, not {axes}\n  at {current_origin()}")
    a = transpose(a, [*(axis for axis in range(a.ndim) if axis not in left), *left])
    b = transpose(b, [*right, *(axis for axis in range(b.ndim) if axis not in right)])
    rows, inner = a.shape[: a.ndim - len(left)], a.shape[a.ndim - len(left) :]
    columns = b.shape[len(right) :]
    b = broadcast_to(b, [*inner, *columns]).reshape(b.shape)  # fails unless the lengths pair up
    a = reshape(a, [product_of(rows), product_of(inner)])
    b = reshape(b, [product_of(inner), product_of(columns)])
    return reshape(dot(a, b), [*rows, *columns])


def round(a: Any, mode: str = "half_to_even") -> Variable:
    a = as_variable(a)
    if mode == "half_to_even":
        return rint(a)
    if mode != "half_away_from_zero":
        raise ValueError(f"mode is 'half_to_even' or 'half_away_from_zero', not {mode!r}")
    return switch(eq(abs_(a - trunc(a)), 0.5), trunc(a) + sgn(a), rint(a))


def iround(a: Any, mode: str = "half_to_even") -> Variable:
    return cast(round(a, mode), "int64")


def inv(a: Any) -> Variable:
    return true_div(1, a)


def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Variable:
    a, b = as_variable(a), as_variable(b)
    return eq(a, b) | ((abs_(a - b) <= atol + rtol * abs_(b)) & ~isinf(b))


def allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Variable:
    return isclose(a, b, rtol, atol).all()
