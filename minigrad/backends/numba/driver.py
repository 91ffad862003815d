"""Runs a list of kernels without coming back to Python. This is the only threaded code."""

from typing import Any

import numba
from llvmlite import ir
from numba import int64, prange
from numba.core import cgutils

from minigrad.backends.numba.access import INT64, pointer
from minigrad.backends.numba.cpu import IS_X86
from minigrad.backends.numba.extension import Plain, primitive
from minigrad.backends.numba.prelude import helper
from minigrad.backends.numba.printer import LANES
from minigrad.backends.numba.vector import INT32, Vector, call

_FLUSH_TO_ZERO = 0x8040


@primitive
def call_kernel(address: Vector, *arguments: Vector) -> None:
    """Call a kernel, given its address and that of its `args`."""
    builder = address.builder
    type = ir.FunctionType(ir.VoidType(), [INT64] * len(arguments))
    target = builder.inttoptr(address.lane(0), type.as_pointer())
    builder.call(target, [x.lane(0) for x in arguments])


@primitive
def _swap_float_mode(keep: Vector, add: Vector) -> Plain:
    """Set this thread's floating-point control word to ``old & keep | add``, and give the old."""
    if not IS_X86:  # elsewhere subnormals cost no time, so they are left as they are
        return Plain(add)
    builder = add.builder
    word = cgutils.alloca_once(builder, INT32)
    raw = builder.bitcast(word, cgutils.voidptr_t)
    call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), raw)
    old = Vector.of(builder, builder.load(word), "uint32").cast("int64")
    builder.store((old & keep | add).cast("uint32").lane(0), word)
    call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), raw)
    return Plain(old)


@helper
def _run_part(kernel: int, args: int, rows: int, columns: int, part: int, parts: int) -> None:
    first_row, end_row, first_column, end_column = 0, rows, 0, columns
    if rows % parts == 0 or rows >= min(8 * parts, columns):
        first_row, end_row = rows * part // parts, rows * (part + 1) // parts
    else:
        unit = LANES if columns >= LANES * parts else 1
        units = (columns + unit - 1) // unit
        first_column = units * part // parts * unit
        end_column = min(units * (part + 1) // parts * unit, columns)
    mode = _swap_float_mode(-1, _FLUSH_TO_ZERO)
    call_kernel(kernel, args, first_row, end_row, first_column, end_column)
    _swap_float_mode(0, mode)


@numba.njit(inline="always")
def run(header: int, first: int, end: int, threads: int, rounds: int) -> Any:
    """Run launches `first` to `end`, `rounds` times. Gives the first that raised the flag, or -1.

    `header` is the address of a plan's table; `plan.Table` describes it.
    """
    table = pointer(header, int64)
    bases, strides, patches, launches = table[1], table[2], table[3], table[4]
    table[0] = 0
    for done in range(rounds):
        for patch in range(patches, launches, 3):
            where, slot, offset = table[patch], table[patch + 1], table[patch + 2]
            table[where] = table[bases + slot] + done * table[strides + slot] + offset
        for launch in range(first, end):
            at = launches + 5 * launch
            kernel, args = table[at], header + 8 * table[at + 1]
            rows, columns, parts = table[at + 2], table[at + 3], min(threads, table[at + 4])
            if parts == 1:
                _run_part(kernel, args, rows, columns, 0, 1)
            else:
                for part in prange(parts):
                    _run_part(kernel, args, rows, columns, int64(part), parts)
            if table[0]:
                return launch
    return -1


SOURCE = """\
from minigrad.backends.numba import driver


@numba.njit("int64(int64, int64, int64, int64, int64)", parallel=True, nogil=True, cache=True)
def run(header, first, end, threads, rounds):
    return driver.run(header, first, end, threads, rounds)
"""
