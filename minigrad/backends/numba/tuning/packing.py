"""Copying a block of the right operand into panels.

A panel holds a few registers' width of columns, one row after another. It is contiguous and stays
in cache, whichever way round the operand was stored.
"""

from typing import Any

from minigrad.backends.numba.access import store_whole
from minigrad.backends.numba.prelude import helper
from minigrad.backends.numba.tuning.job import PANEL_REGISTERS, Side
from minigrad.backends.numba.tuning.registers import (
    fma,
    has_nan,
    load_like,
    load_some_like,
    moved,
    transpose_square,
    width,
    zeros,
)


@helper
def pack(side: Side, block: Any, depth: int, columns: int, panels: Any) -> bool:
    """Says whether all that it copied was finite: 0 * x is NaN exactly when x is not."""
    zero, whole = zeros(block, 1), zeros(block, PANEL_REGISTERS)
    lanes, span = width(zero), width(whole)
    probe, wide_probe = zero, whole
    for start in range(0, columns, span):
        live = min(span, columns - start)
        stride = (live + lanes - 1) // lanes * lanes
        source, panel = moved(block, start * side.b_column), moved(panels, start * side.tile_depth)
        if side.b_column != 1:
            for column in range(0, live, lanes):
                for k in range(0, depth, lanes):
                    square = moved(source, column * side.b_column + k)
                    target = moved(panel, k * stride + column)
                    probe = probe + transpose_square(
                        zero, square, side.b_column, live - column, depth - k, target, stride
                    )
        elif live == span:
            for k in range(depth):
                line = load_like(whole, source, k * side.b_deep)
                store_whole(panel, k * span, line)
                wide_probe = fma(line, whole, wide_probe)
        else:
            for k in range(depth):
                for column in range(0, live, lanes):
                    part = load_some_like(zero, source, k * side.b_deep + column, live - column)
                    store_whole(panel, k * stride + column, part)
                    probe = fma(part, zero, probe)
    return not (has_nan(probe) or has_nan(wide_probe))
