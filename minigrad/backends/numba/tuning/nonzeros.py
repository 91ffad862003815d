"""A product's first kernel: choose a method, and list the non-zeros if it skips the rest.

Each row gets a list of (k, value) for each tile's depth. One that would overflow its capacity gets
only a count, which tells the second kernel to multiply that row densely.
"""

from typing import Any

from numba import int32, int64

from minigrad.backends.numba.access import pointer
from minigrad.backends.numba.prelude import helper
from minigrad.backends.numba.tuning.choice import choose
from minigrad.backends.numba.tuning.job import SPARSE, Side, read_job, read_side
from minigrad.backends.numba.tuning.registers import (
    as_integers,
    count_bits,
    lowest_bit,
    moved,
    nonzero_bits,
)


@helper
def prepare(args: Any, first_worker: int, end_worker: int, dtype: Any) -> None:
    job = read_job(args)
    number, method = choose(args, dtype)  # by every worker alike, which saves them a meeting
    if first_worker == 0:
        chosen = pointer(job.method, int64)
        chosen[0], chosen[1] = number, method
    if method != SPARSE:
        return
    side = read_side(args, number)
    first, end = side.rows * first_worker // job.workers, side.rows * end_worker // job.workers
    for k in range(0, side.depth, side.tile_depth):
        at = k // side.tile_depth * side.rows
        counts = moved(pointer(job.counts, int32), at)
        entries = moved(pointer(job.entries, dtype), 2 * side.capacity * at)
        a, depth = (
            moved(pointer(side.a, dtype), k * side.a_deep),
            min(side.tile_depth, side.depth - k),
        )
        if side.a_deep == 1:
            _list_along_rows(side, a, first, end, depth, counts, entries)
        else:
            _list_across_rows(side, a, first, end, depth, counts, entries)


@helper
def _list_along_rows(
    side: Side, a: Any, first: int, end: int, depth: int, counts: Any, entries: Any
) -> None:
    for row in range(first, end):
        line, count = moved(a, row * side.a_row), 0
        for start in range(0, depth, 64):
            count += count_bits(nonzero_bits(line, start, depth - start))
        counts[row] = count
        if count <= side.capacity:
            at = 2 * side.capacity * row
            for start in range(0, depth, 64):
                bits = nonzero_bits(line, start, depth - start)
                while bits:
                    k = start + lowest_bit(bits)
                    as_integers(entries)[at], entries[at + 1] = k, line[k]
                    at, bits = at + 2, bits & (bits - 1)


@helper
def _list_across_rows(
    side: Side, a: Any, first: int, end: int, depth: int, counts: Any, entries: Any
) -> None:
    """For a transposed operand, in which neighbours in memory belong to different rows."""
    for start in range(first, end, 64):
        for row in range(start, min(start + 64, end)):
            counts[row] = 0
        for k in range(depth):
            bits = nonzero_bits(a, k * side.a_deep + start, end - start)
            while bits:
                row = start + lowest_bit(bits)
                at = 2 * (side.capacity * row + min(counts[row], side.capacity - 1))
                as_integers(entries)[at], entries[at + 1] = k, a[k * side.a_deep + row]
                counts[row] += 1
                bits &= bits - 1
