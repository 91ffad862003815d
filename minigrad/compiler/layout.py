"""In what order a temporary's axes lie in memory: the order that its operands already have.

A convolution leaves its images with the batch innermost, and hands them on as a transposed view.
With this rule whatever follows keeps that order, so that nothing is turned back and forth.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from minigrad.compiler.loops import substitute_axes
from minigrad.graph import Dims
from minigrad.ir import Affine, Axis, Expr, Loop

FEWEST_AXES = 4
"""Smaller arrays are always row-major, which is how products and their epilogues expect them."""

Order = tuple[int, ...]
"""The numbers of a loop's axes, from the outermost in memory to the innermost."""


def operand_order(loop: Loop, reduced: bool) -> Order | None:
    """The order of the operand that spans most of the axes, preferring one that is transposed."""
    axes = [Axis(n, reduced) for n in range(len(loop.reduced if reduced else loop.parallel))]
    speeds, candidates = _speeds(loop), []
    for load in loop.loads:
        strides = [speeds[load.index][axis] for axis in axes]
        if (spanned := sum(map(bool, strides))) > 1:
            for n in range(1, len(axes)):  # a broadcast axis stays behind its neighbour
                strides[n] = strides[n] or strides[n - 1]
            order = tuple(sorted(range(len(axes)), key=lambda n: -(strides[n] or math.inf)))
            candidates.append((spanned, order != tuple(range(len(axes))), order))
    return max(candidates)[-1] if candidates else None


def _speeds(loop: Loop) -> dict[Expr, dict[Expr, int]]:
    """How fast each index moves along each axis. A clamp or a table is taken to keep the pace."""
    speeds: dict[Expr, dict[Expr, int]] = {}
    for x in loop.expressions:
        speed = speeds[x] = defaultdict(int, {x: 1} if isinstance(x, Axis) else {})
        for term in x.inputs:
            for axis, pace in speeds[term].items():
                scaled = abs(x.stride(term)) * pace if isinstance(x, Affine) else min(pace, 1)
                speed[axis] = max(speed[axis], scaled)
    return speeds


def reorder_axes(loop: Loop, order: Order, reduced: bool) -> Loop:
    loop = substitute_axes(
        loop, {Axis(n, reduced): Axis(at, reduced) for at, n in enumerate(order)}
    )
    extents = tuple((loop.reduced if reduced else loop.parallel)[n] for n in order)
    return replace(loop, reduced=extents) if reduced else replace(loop, parallel=extents)


def strides_in(order: Order, dims: Dims) -> Dims:
    """Those of an array that is laid out in `order`, which leaves out the axes of length 1."""
    axes = [axis for axis, length in enumerate(dims) if length != 1]
    strides, stride = [0] * len(dims), 1
    for n in reversed(order):
        strides[axes[n]], stride = stride, stride * dims[axes[n]]
    return tuple(strides)


def reshaped_strides(dims: Dims, strides: Sequence[int], new_dims: Dims) -> Dims | None:
    """The strides that show the same memory in a new shape, or None if that takes a copy."""
    old = [(length, stride) for length, stride in zip(dims, strides, strict=True) if length != 1]
    new, left, stride = [], 1, 0  # `left` elements, `stride` apart, are yet to be given an axis
    for length in reversed(new_dims):
        while left % length:
            more, its_stride = old.pop()
            if left > 1 and its_stride != left * stride:
                return None
            left, stride = left * more, stride if left > 1 else its_stride
        new.append(stride)
        left, stride = left // length, stride * length
    return tuple(new[::-1])
