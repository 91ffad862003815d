"""A product's second kernel: each worker computes its rectangle of the result, tile by tile.

The columns of `b` that a tile needs are first packed into panels, which are contiguous and stay in
cache whichever way round `b` was stored. A finished tile goes to the epilogue, an ordinary loop
kernel that is pointed at the tile in place of the whole result.
"""

from typing import Any

from numba import boolean, int64

from minigrad.backends.numba.access import pointer, store_whole
from minigrad.backends.numba.driver import call_kernel
from minigrad.backends.numba.prelude import helper
from minigrad.backends.numba.tuning.job import (
    DENSE,
    DENSE_REGISTERS,
    EPILOGUE_AT,
    MASKED,
    PANEL_REGISTERS,
    ROWS,
    SPARSE,
    Job,
    Side,
    read_job,
    read_side,
)
from minigrad.backends.numba.tuning.prefetch import expect, fetch_some
from minigrad.backends.numba.tuning.registers import (
    address_of,
    dense_block,
    fma,
    has_nan,
    inner_product,
    load_like,
    load_some_like,
    lowest_bit,
    moved,
    nonzero_bits,
    sparse_block,
    transpose_square,
    width,
    zeros,
)


@helper
def multiply(args: Any, first_worker: int, end_worker: int, dtype: Any) -> None:
    job = read_job(args)
    number, method = job.usual_side, DENSE
    if job.method:
        number, method = pointer(job.method, int64)[0], pointer(job.method, int64)[1]
    side = read_side(args, number)
    private = job.private + first_worker * job.private_bytes
    for at in range(job.epilogue_size):
        pointer(private, int64)[at] = args[EPILOGUE_AT + at]
    panels, tile = pointer(private + job.panels_at, dtype), pointer(private + job.tile_at, dtype)
    ahead, streams = pointer(private + job.ahead_at, int64), EPILOGUE_AT + job.epilogue_size
    lanes, turn = width(zeros(tile, 1)), number == 1

    for worker in range(first_worker, end_worker):
        top, bottom = _share(side.rows, ROWS, worker // side.column_workers, side.row_workers)
        left, right = _share(side.columns, lanes, worker % side.column_workers, side.column_workers)
        for column in range(left, right, side.tile_columns):
            columns, finite = min(side.tile_columns, right - column), True
            for row in range(top, bottom, side.tile_rows):
                rows = min(side.tile_rows, bottom - row)
                i, height, j, breadth = (column, columns, row, rows) if turn else (row, rows, column, columns)
                for stream in range(job.streams):
                    address, distance, size = args[streams + 3 * stream], args[streams + 3 * stream + 1], args[streams + 3 * stream + 2]
                    expect(ahead, 1 + stream, address + i * distance + j * size, height, breadth * size, distance)
                if method == MASKED:
                    _masked_tile(job, side, row, rows, column, columns, tile, ahead, dtype)
                for k in range(0, 0 if method == MASKED else side.depth, side.tile_depth):
                    b, deeper, lower = pointer(side.b, dtype), k + side.tile_depth, row + rows < bottom
                    if row == top or side.tile_depth < side.depth:
                        finite = _pack(side, b, k, column, columns, panels)
                    if deeper < side.depth:
                        _expect_block(side, b, deeper, column, right, ahead)
                    else:
                        _expect_block(side, b, 0, right if lower else column + columns, right, ahead)
                    # 0 * inf is NaN, so the zeros of `a` may be skipped only beside finite numbers.
                    skip = method == SPARSE and finite
                    _fill_tile(job, side, row, rows, k, columns, skip, panels, tile, ahead, dtype)
                _finish(job, side, turn, private, row, rows, column, columns, tile, dtype)


@helper
def _expect_block(side: Side, b: Any, k: int, column: int, end_column: int, ahead: Any) -> None:
    """Name the block of `b` that is to be packed next."""
    depth, columns = min(side.tile_depth, side.depth - k), min(side.tile_columns, end_column - column)
    address, size = address_of(moved(b, k * side.b_deep + column * side.b_column)), address_of(moved(b, 1)) - address_of(b)
    if side.b_column == 1:
        expect(ahead, 0, address, depth if columns else 0, columns * size, side.b_deep * size)
    else:
        expect(ahead, 0, address, columns, depth * size, side.b_column * size)


@helper
def _share(length: int, unit: int, part: int, parts: int) -> tuple[int, int]:
    units = (length + unit - 1) // unit
    return units * part // parts * unit, min(units * (part + 1) // parts * unit, length)


@helper
def _pack(side: Side, b: Any, first_k: int, first_column: int, columns: int, panels: Any) -> bool:
    """Copy a block of `b` into panels, padded to whole registers. Says whether all was finite."""
    zero, whole = zeros(b, 1), zeros(b, PANEL_REGISTERS)
    lanes, span = width(zero), width(whole)
    depth, probe, wide_probe = min(side.tile_depth, side.depth - first_k), zero, whole
    for start in range(0, columns, span):
        live = min(span, columns - start)
        stride = (live + lanes - 1) // lanes * lanes
        panel = moved(panels, start * side.tile_depth)
        source = moved(b, first_k * side.b_deep + (first_column + start) * side.b_column)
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


@helper
def _fill_tile(
    job: Job,
    side: Side,
    first_row: int,
    rows: int,
    k: int,
    columns: int,
    skip_zeros: bool,
    panels: Any,
    tile: Any,
    ahead: Any,
    dtype: Any,
) -> None:
    """Add one tile's depth of the product to the tile, or start the tile if it is the first."""
    one, two = zeros(tile, 1), zeros(tile, 2)
    four, eight, most = zeros(tile, 4), zeros(tile, PANEL_REGISTERS), zeros(tile, DENSE_REGISTERS)
    lanes, depth = width(one), min(side.tile_depth, side.depth - k)
    blocks = 1 + (job.streams if k + depth == side.depth else 0)
    fetched, pace = 0.0, 1.0001 / (-(-columns // width(eight)) * -(-rows // ROWS))
    for start in range(0, columns, width(eight)):
        stride = min(width(eight), (columns - start + lanes - 1) // lanes * lanes)
        for row in range(0, rows, ROWS):
            live, at = min(ROWS, rows - row), k // side.tile_depth * side.rows + first_row + row
            fetch_some(ahead, blocks, fetched, fetched + pace)
            fetched += pace
            entries, spans = pointer(job.entries, dtype), moved(pointer(job.spans, int64), 2 * at)
            a = moved(pointer(side.a, dtype), (first_row + row) * side.a_row + k * side.a_deep)
            listed = skip_zeros
            for member in range(live if skip_zeros else 0):
                listed &= spans[2 * member] >= 0
            done = 0
            while done < stride:  # with the widest kernel that fits what is left of the panel
                panel = moved(panels, start * side.tile_depth + done)
                into = moved(tile, row * side.tile_stride + start + done), side.tile_stride, k > 0
                sparse = (entries, spans, live, panel, stride) + into
                dense = (a, side.a_row, side.a_deep, live, panel, stride, depth) + into
                if listed and stride - done == width(eight):
                    done += sparse_block(eight, *sparse)
                elif listed and stride - done >= width(four):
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
def _masked_tile(
    job: Job, side: Side, top: int, rows: int, left: int, columns: int, tile: Any, ahead: Any, dtype: Any
) -> None:
    """Only the wanted results, each as the inner product of two contiguous rows."""
    zero = zeros(tile, 1)
    for row in range(rows):
        a = moved(pointer(side.a, dtype), (top + row) * side.a_row)
        wanted = moved(pointer(job.wanted, boolean), (top + row) * side.columns + left)
        line = moved(tile, row * side.tile_stride)
        for column in range(0, columns, width(zero)):
            store_whole(line, column, zero)
        for start in range(0, columns, 64):
            bits = nonzero_bits(wanted, start, columns - start)
            while bits:
                column = start + lowest_bit(bits)
                b = moved(pointer(side.b, dtype), (left + column) * side.b_column)
                store_whole(line, column, inner_product(zeros(tile, 4), a, b, side.depth))
                bits &= bits - 1


@helper
def _finish(
    job: Job,
    side: Side,
    transposed: bool,
    private: int,
    top: int,
    rows: int,
    left: int,
    columns: int,
    tile: Any,
    dtype: Any,
) -> None:
    if not transposed:
        _run_epilogue(job, private, tile, side.tile_stride, top, rows, left, columns)
        return
    zero, turned = zeros(tile, 1), pointer(private + job.turned_at, dtype)
    lanes = width(zero)
    stride = (rows + lanes - 1) // lanes * lanes
    for column in range(0, columns, lanes):
        for row in range(0, rows, lanes):
            square, target = moved(tile, row * side.tile_stride + column), moved(turned, row)
            transpose_square(zero, square, side.tile_stride, lanes, lanes, target, stride)
        live = min(lanes, columns - column)
        _run_epilogue(job, private, turned, stride, left + column, live, top, rows)


@helper
def _run_epilogue(
    job: Job, private: int, tile: Any, stride: int, top: int, rows: int, left: int, columns: int
) -> None:
    parameters = pointer(private, int64)
    parameters[job.tile_parameter] = address_of(moved(tile, -(top * stride + left)))
    parameters[job.stride_parameter] = stride
    call_kernel(job.epilogue, private, top, top + rows, left, left + columns)
