"""Loops whose last axis is too short to fill a vector, such as the pieces of a maxout unit."""

from minigrad.compiler.loops import substitute_axes
from minigrad.ir import Axis, Loop

LARGEST_GROUP = 8
_LARGEST_UNROLLED = 400


def unroll_groups(loop: Loop) -> Loop:
    """Write out such an axis member by member, so that the lanes run along the axis before it."""
    if loop.reduced or len(loop.parallel) < 2 or loop.parallel[-1] > LARGEST_GROUP:
        return loop
    if loop.parallel[-1] * len(loop.expressions) > _LARGEST_UNROLLED:
        return loop
    axis = Axis(len(loop.parallel) - 1, False)
    members = (substitute_axes(loop, {axis: member}) for member in range(loop.parallel[-1]))
    return Loop(loop.parallel[:-1], (), tuple(store for x in members for store in x.stores))
