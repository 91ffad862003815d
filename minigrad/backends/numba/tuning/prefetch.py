"""Fetching what comes next while the multipliers are busy.

A CPU predicts long runs of memory by itself, but not the short pieces of many rows that a tile
touches. A block to fetch is four words: its address, its rows, their length and their distance.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from minigrad.backends.numba.extension import primitive
from minigrad.backends.numba.prelude import helper
from minigrad.backends.numba.vector import INT32, Vector, call

_LINE = 64


@primitive
def _prefetch(address: Vector) -> None:
    builder = address.builder
    target = builder.inttoptr(address.lane(0), cgutils.voidptr_t)
    for_reading, to_second_level, of_data = INT32(0), INT32(2), INT32(1)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), target, for_reading, to_second_level, of_data)


@helper
def expect(ahead: Any, block: int, address: int, rows: int, length: int, distance: int) -> None:
    ahead[4 * block], ahead[4 * block + 1] = address, rows
    ahead[4 * block + 2], ahead[4 * block + 3] = length, distance


@helper
def fetch_some(ahead: Any, blocks: int, done: float, soon: float) -> None:
    """Fetch the part of each block that lies between two fractions of its length."""
    for block in range(blocks):
        address, rows = ahead[4 * block], ahead[4 * block + 1]
        for row in range(int(rows * done), int(rows * soon)):
            start = address + row * ahead[4 * block + 3]
            for line in range(start & -_LINE, start + ahead[4 * block + 2], _LINE):
                _prefetch(line)
