"""Fetching what comes next while the multipliers are busy.

A CPU predicts long runs of memory by itself, but not the short pieces of many rows that a tile
touches. A block to fetch is four words: its address, its rows, their length and their distance.
Block 0 is an operand. The others are the epilogue's, which is likely to write them back.
"""

from typing import Any

from minigrad.backends.numba.access import prefetch
from minigrad.backends.numba.prelude import helper
from minigrad.backends.numba.tuning.registers import address_of, moved

_LINE = 64


@helper
def expect_bytes(
    ahead: Any, block: int, address: int, rows: int, length: int, distance: int
) -> None:
    ahead[4 * block], ahead[4 * block + 1] = address, rows
    ahead[4 * block + 2], ahead[4 * block + 3] = length, distance


@helper
def expect(
    ahead: Any, block: int, first: Any, rows: int, down: int, columns: int, across: int
) -> None:
    """Name a block of a matrix whose strides are `down` and `across`, one of them 1."""
    size = address_of(moved(first, 1)) - address_of(first)
    if across != 1:
        rows, columns, down = columns, rows, across
    expect_bytes(ahead, block, address_of(first), rows * (columns > 0), columns * size, down * size)


@helper
def fetch_some(ahead: Any, blocks: int, done: float, soon: float) -> None:
    """Fetch the part of each block that lies between two fractions of its length."""
    for block in range(blocks):
        address, rows = ahead[4 * block], ahead[4 * block + 1]
        for row in range(int(rows * done), int(rows * soon)):
            start = address + row * ahead[4 * block + 3]
            for line in range(start & -_LINE, start + ahead[4 * block + 2], _LINE):
                if block:
                    prefetch(line, 1)
                else:
                    prefetch(line, 0)
