"""The two ways to fill a tile: from panels, or one wanted result at a time."""

from typing import Any, NamedTuple

from numba import boolean, int64

from minigrad.backends.numba.access import pointer, store_whole
from minigrad.backends.numba.prelude import helper
from minigrad.backends.numba.tuning.job import (
    BREAK_EVEN,
    DENSE_REGISTERS,
    PANEL_REGISTERS,
    ROWS,
    Job,
    Side,
)
from minigrad.backends.numba.tuning.prefetch import expect, fetch_some
from minigrad.backends.numba.tuning.registers import (
    dense_block,
    inner_product,
    lowest_bit,
    moved,
    nonzero_bits,
    sparse_block,
    width,
    zeros,
)


class Tile(NamedTuple):
    """A rectangle of the result."""

    top: int
    rows: int
    left: int
    columns: int


class Workspace(NamedTuple):
    """One worker's operands and memory, as typed pointers."""

    a: Any
    b: Any
    entries: Any
    parameters: Any
    ahead: Any
    panels: Any
    sums: Any
    turned: Any


@helper
def add_from_panels(job: Job, side: Side, work: Workspace, tile: Tile, k: int, skip: bool) -> None:
    """Add one tile's depth of the product to the tile's sums, or start them if it is the first."""
    one, two, four = zeros(work.a, 1), zeros(work.a, 2), zeros(work.a, 4)
    whole, most = zeros(work.a, PANEL_REGISTERS), zeros(work.a, DENSE_REGISTERS)
    lanes, span, depth = width(one), width(whole), min(side.tile_depth, side.depth - k)
    blocks_ahead = 1 + (job.streams if k + depth == side.depth else 0)
    visit, visits = 0, -(-tile.columns // span) * -(-tile.rows // ROWS)
    for start in range(0, tile.columns, span):
        stride = min(span, (tile.columns - start + lanes - 1) // lanes * lanes)
        for row in range(0, tile.rows, ROWS):
            fetch_some(work.ahead, blocks_ahead, visit / visits, (visit + 1) / visits)
            visit, rows = visit + 1, min(ROWS, tile.rows - row)
            a = moved(work.a, (tile.top + row) * side.a_row + k * side.a_deep)
            first_list = k // side.tile_depth * side.rows + tile.top + row
            spans = moved(pointer(job.spans, int64), 2 * first_list)
            listed = skip and _worth_skipping(spans, rows, depth)
            done = 0
            while done < stride:  # with the widest kernel that fits what is left of the panel
                panel = moved(work.panels, start * side.tile_depth + done)
                sums = moved(work.sums, row * side.tile_stride + start + done)
                shared = rows, panel, stride, sums, side.tile_stride, k > 0
                sparse = (work.entries, spans) + shared
                dense = (a, side.a_row, side.a_deep, depth) + shared
                if listed and stride - done > width(four):  # any excess lands in the tile's margin
                    done += sparse_block(whole, *sparse)
                elif listed and stride - done > lanes:
                    done += sparse_block(four, *sparse)
                elif listed:
                    done += sparse_block(one, *sparse)
                elif stride - done >= width(most):
                    done += dense_block(most, *dense)
                elif stride - done >= width(two):
                    done += dense_block(two, *dense)
                else:
                    done += dense_block(one, *dense)


@helper
def _worth_skipping(spans: Any, rows: int, depth: int) -> bool:
    entries = 0
    for row in range(rows):
        if spans[2 * row] < 0:
            return False
        entries += spans[2 * row + 1] - spans[2 * row]
    return entries < BREAK_EVEN * ROWS * depth


@helper
def fill_wanted(job: Job, side: Side, work: Workspace, tile: Tile) -> None:
    """Each wanted result is the inner product of two contiguous rows. The others are 0."""
    zero, wanted = zeros(work.a, 1), pointer(job.wanted, boolean)
    for start in range(0, tile.columns, 64):
        first, live = tile.left + start, min(64, tile.columns - start)
        following = moved(work.b, (first + live) * side.b_column)
        count = min(64, side.columns - first - live)
        expect(work.ahead, 0, following, count, side.b_column, side.depth, 1)
        for row in range(tile.rows):
            fetch_some(work.ahead, 1, row / tile.rows, (row + 1) / tile.rows)
            a = moved(work.a, (tile.top + row) * side.a_row)
            sums = moved(work.sums, row * side.tile_stride + start)
            for column in range(0, live, width(zero)):
                store_whole(sums, column, zero)
            bits = nonzero_bits(wanted, (tile.top + row) * side.columns + first, live)
            while bits:
                column, bits = lowest_bit(bits), bits & (bits - 1)
                b = moved(work.b, (first + column) * side.b_column)
                store_whole(sums, column, inner_product(zeros(a, 4), a, b, side.depth))
