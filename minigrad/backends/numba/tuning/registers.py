"""The innermost code of a product. A vector argument `zero` tells each function its width."""

from typing import Any

import numpy as np
from llvmlite import ir

from minigrad.backends.numba import vector
from minigrad.backends.numba.access import (
    load_one,
    load_some,
    load_whole,
    store_whole,
)
from minigrad.backends.numba.extension import Address, Plain, primitive, with_constants
from minigrad.backends.numba.prelude import helper
from minigrad.backends.numba.tuning.job import register_lanes
from minigrad.backends.numba.vector import Vector

fma = primitive(vector.fma)
width = primitive(lambda x: Plain(x.constant([x.width], "int64")))
load_like = primitive(lambda zero, array, at: load_whole(array, at, zero.width))
load_some_like = primitive(lambda zero, array, at, live: load_some(array, at, live, zero.width))


@with_constants(1)
def zeros(array: Address, registers: int) -> Vector:
    lanes = registers * register_lanes(np.dtype(array.dtype).itemsize)
    return Vector(array.builder, None, array.dtype).constant([0] * lanes)


@primitive
def moved(array: Address, elements: Vector) -> Address:
    builder = array.builder
    return Address(builder, builder.gep(array.value, [elements.cast("int64").lane(0)]), array.dtype)


@primitive
def address_of(array: Address) -> Plain:
    builder = array.builder
    return Plain(Vector.of(builder, builder.ptrtoint(array.value, ir.IntType(64)), "int64"))


@primitive
def as_integers(array: Address) -> Address:
    """The same memory, as integers of the same size."""
    dtype = array.dtype.replace("float", "int")
    integers = array.builder.bitcast(array.value, vector.llvm_type(dtype).as_pointer())
    return Address(array.builder, integers, dtype)


def _bits(truths: Vector) -> Vector:
    word = truths.builder.bitcast(truths.value, ir.IntType(truths.width))
    return Vector.of(truths.builder, truths.builder.zext(word, ir.IntType(64)), "int64")


@primitive
def nonzero_bits(array: Address, at: Vector, live: Vector) -> Plain:
    """A bit for each of the next 64 elements. A NaN is not zero."""
    return Plain(_bits(load_some(array, at, live, 64).cast("bool")))


@primitive
def lowest_bit(word: Vector) -> Plain:
    name, defined = "llvm.cttz.v1i64", ir.IntType(1)(0)
    return Plain(
        word.holding(vector.call(word.builder, name, word.value.type, word.value, defined))
    )


count_bits = primitive(lambda word: Plain(word.intrinsic("ctpop")))


@primitive
def total(x: Vector) -> Vector:
    while x.width > 1:
        half = x.width // 2
        x = x.shuffled(range(half)) + x.shuffled(range(half, x.width))
    return x


has_nan = primitive(lambda x: Plain(_bits(total(x) != total(x))))


@primitive
def transpose_square(
    zero: Vector,
    source: Address,
    source_stride: Vector,
    rows: Vector,
    columns: Vector,
    target: Address,
    target_stride: Vector,
) -> Vector:
    """Transpose one register's width squared. Past `rows` the last row repeats, and past `columns`
    come zeros. Gives a vector of zeros, with a NaN in it if any element is not finite."""
    size = zero.width
    starts = ((rows - 1).intrinsic("smin", row) * source_stride for row in range(size))
    lines = [load_some(source, start, columns, size) for start in starts]
    probes = [zero] * 4
    for at, line in enumerate(lines):
        probes[at % 4] = fma(line, zero, probes[at % 4])
    zipped = [lane // 2 + size * (lane % 2) for lane in range(2 * size)]
    for _ in range(size.bit_length() - 1):  # each round moves one bit of the row into the column
        pairs = zip(lines[: size // 2], lines[size // 2 :], strict=True)
        lines = [a.shuffled(half, b) for a, b in pairs for half in (zipped[:size], zipped[size:])]
    for row, line in enumerate(lines):
        store_whole(target, target_stride * row, line)
    return (probes[0] + probes[1]) + (probes[2] + probes[3])


@helper
def dense_block(
    zero: Any,
    a: Any,
    a_row: int,
    a_deep: int,
    depth: int,
    rows: int,
    panel: Any,
    stride: int,
    tile: Any,
    tile_stride: int,
    resume: bool,
) -> int:
    """Six rows of the tile. Each vector of the panel is loaded once, and multiplied six times."""
    c0 = c1 = c2 = c3 = c4 = c5 = zero
    if resume:
        c0, c1 = load_like(zero, tile, 0), load_like(zero, tile, tile_stride)
        c2, c3 = load_like(zero, tile, 2 * tile_stride), load_like(zero, tile, 3 * tile_stride)
        c4, c5 = load_like(zero, tile, 4 * tile_stride), load_like(zero, tile, 5 * tile_stride)
    last = rows - 1  # rows past the end repeat the last one, and land in the tile's margin
    a1, a2 = moved(a, min(1, last) * a_row), moved(a, min(2, last) * a_row)
    a3, a4 = moved(a, min(3, last) * a_row), moved(a, min(4, last) * a_row)
    a5 = moved(a, min(5, last) * a_row)
    for k in range(depth):
        b, at = load_like(zero, panel, k * stride), k * a_deep
        c0 = fma(load_one(a, at), b, c0)
        c1 = fma(load_one(a1, at), b, c1)
        c2 = fma(load_one(a2, at), b, c2)
        c3 = fma(load_one(a3, at), b, c3)
        c4 = fma(load_one(a4, at), b, c4)
        c5 = fma(load_one(a5, at), b, c5)
    store_whole(tile, 0, c0)
    store_whole(tile, tile_stride, c1)
    store_whole(tile, 2 * tile_stride, c2)
    store_whole(tile, 3 * tile_stride, c3)
    store_whole(tile, 4 * tile_stride, c4)
    store_whole(tile, 5 * tile_stride, c5)
    return width(zero)


@helper
def sparse_block(
    zero: Any,
    entries: Any,
    spans: Any,
    rows: int,
    panel: Any,
    stride: int,
    tile: Any,
    tile_stride: int,
    resume: bool,
) -> int:
    """Rows of the tile, from their lists of (k, value). They add up in the dense order."""
    for row in range(rows):
        c = load_like(zero, tile, row * tile_stride) if resume else zero
        for at in range(spans[2 * row], spans[2 * row + 1]):
            b = load_like(zero, panel, as_integers(entries)[2 * at] * stride)
            c = fma(load_one(entries, 2 * at + 1), b, c)
        store_whole(tile, row * tile_stride, c)
    return width(zero)


@helper
def inner_product(zero: Any, a: Any, b: Any, depth: int) -> Any:
    c, step = zero, width(zero)
    whole = depth - depth % step
    for k in range(0, whole, step):
        c = fma(load_like(zero, a, k), load_like(zero, b, k), c)
    if whole < depth:
        rest = depth - whole
        c = fma(load_some_like(zero, a, whole, rest), load_some_like(zero, b, whole, rest), c)
    return total(c)
