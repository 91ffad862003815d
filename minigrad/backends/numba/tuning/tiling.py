"""Sizing up a product when its plan is made: tiles, workers, working memory and costs."""

import math

from minigrad.backends.kernel_printer import Pointer
from minigrad.backends.numba.cpu import REGISTER_BYTES
from minigrad.backends.numba.launch import Callee, Launch, Parameter, Scratch
from minigrad.backends.numba.tuning.job import PANEL_REGISTERS, ROWS, Job, Side, register_lanes
from minigrad.backends.numba.tuning.printer import print_loop
from minigrad.ir import Axis, Buffer, Load, Loop, Matrix, Product, Store, flat_index, loop_index

# CPUs with wider registers also have a larger second-level cache, which these have to share.
_PANEL_BYTES = (100 if REGISTER_BYTES == 64 else 64) * 1024
_DEEP_PANEL_BYTES = (640 if REGISTER_BYTES == 64 else 320) * 1024
_TILE_BYTES = (128 if REGISTER_BYTES == 64 else 64) * 1024
_FULLEST_LISTED = 0.7

# Rough cycles, for one register's worth unless they say otherwise.
_FMA, _COPY, _TRANSPOSE, _SCAN, _LOADED_FMA = 0.5, 3, 6, 2, 1.2
_CYCLES_PER_RESULT = 20
_CYCLES_PER_THREAD = 20_000

_SOURCE = """\
from minigrad.backends.numba.tuning.{module} import {function}


@kernel
def run(args, first_worker, end_worker, first_column, end_column):
    {function}(args, first_worker, end_worker, {dtype})
"""


def _rounded_up(length: float, unit: int) -> int:
    return math.ceil(length / unit) * unit


def _evenly(length: int, most: int, unit: int) -> int:
    """The size of the fewest equal pieces, of about `most` or less, that cover `length`."""
    return _rounded_up(length / math.ceil(length / max(most, unit)), unit)


def _grid(rows: int, depth: int, columns: int, workers: int, transposed: bool) -> tuple[int, int]:
    """How many workers down and across: whichever reads the least twice."""

    def traffic(down: int, across: int) -> float:
        # Cutting the result's rows in pieces slows the stream of them through the epilogue.
        cuts = (down if transposed else across) > 1
        return across * rows * depth + 2 * down * depth * columns + cuts * rows * columns / 4

    grids = [(workers // n, n) for n in range(1, workers + 1) if workers % n == 0]
    return min(grids, key=lambda grid: traffic(*grid))


def _side(a: Matrix, b: Matrix, workers: int, transposed: bool, skip_zeros: bool) -> Side:
    (rows, depth), columns, itemsize = a.dims, b.dims[1], a.buffer.itemsize
    lanes = register_lanes(itemsize)
    span = PANEL_REGISTERS * lanes
    down, across = _grid(rows, depth, columns, workers, transposed)
    my_rows, my_columns = _rounded_up(rows / down, ROWS), _rounded_up(columns / across, lanes)

    panel_row = min(span, _rounded_up(columns, lanes)) * itemsize
    # Panels of the whole depth are packed once for all the tiles below each other.
    several_tiles = my_rows * panel_row > _TILE_BYTES
    whole_depth = several_tiles and depth * panel_row <= _DEEP_PANEL_BYTES
    tile_depth = _evenly(depth, depth if whole_depth else _PANEL_BYTES // panel_row, lanes)
    # The epilogue streams best along the result's rows, which a transposed tile has as columns.
    panels = 1 if transposed else max(1, _PANEL_BYTES // (tile_depth * panel_row))
    tile_columns = min(panels * span, _rounded_up(columns, lanes))
    tile_rows = _evenly(my_rows, _TILE_BYTES // (min(tile_columns, my_columns) * itemsize), ROWS)

    vectors = _rounded_up(columns, lanes) // lanes
    multiply = rows * depth * vectors * _FMA
    moving = depth * vectors * (_COPY if b.strides[1] == 1 else _TRANSPOSE)
    moving += rows * vectors * _TRANSPOSE * transposed
    listing = moving + rows * depth / lanes * _SCAN + rows * math.ceil(columns / span) * 10
    worthwhile = skip_zeros and multiply > _CYCLES_PER_THREAD and vectors >= 4
    return Side(
        a=Pointer(a.buffer, a.offset),
        a_row=a.strides[0],
        a_deep=a.strides[1],
        b=Pointer(b.buffer, b.offset),
        b_deep=b.strides[0],
        b_column=b.strides[1],
        rows=rows,
        columns=columns,
        depth=depth,
        row_workers=down,
        column_workers=across,
        tile_rows=tile_rows,
        tile_columns=tile_columns,
        tile_depth=tile_depth,
        # Whole panels for the sparse kernel, and no power of two to crowd the cache's sets.
        tile_stride=_rounded_up(tile_columns, span if worthwhile else lanes) + lanes,
        capacity=math.ceil(tile_depth * _FULLEST_LISTED),
        dense_cost=int(multiply + moving),
        listing_cost=int(listing) if worthwhile else -1,
        multiply_cost=int(multiply),
    )


def _masked_cost(product: Product, side: Side) -> int:
    """That of computing every result alone; 0 if the operands do not lie the right way for it."""
    if not product.wanted or side.a_deep != 1 or side.b_deep != 1:
        return 0
    vectors = side.depth / register_lanes(product.result.itemsize)
    return int(side.rows * side.columns * (vectors * _LOADED_FMA + _CYCLES_PER_RESULT))


def _epilogue(product: Product) -> tuple[Loop, Buffer]:
    """The loop that each tile goes to, and the buffer that it reads the tile as."""
    if product.epilogue:
        return product.epilogue, product.result
    tile, dims = Buffer(product.result.variable), product.result.variable.dims
    here = flat_index(loop_index(dims)[1], dims)
    return Loop(dims, (), (Store(product.result, here, Load(tile, here)),)), tile


def _streams(epilogue: Loop, tile: Buffer) -> list[tuple[Pointer, int, int]]:
    """The matrices that the epilogue reads row by row, beside the tile."""
    streams = []
    for load in epilogue.loads:
        down, across = (load.index.stride(Axis(number, False)) for number in (0, 1))
        if load.buffer is not tile and down and across == 1 and len(load.index.terms) == 2:
            size = load.buffer.itemsize
            streams.append((Pointer(load.buffer, load.index.offset), down * size, size))
    return streams


class _Memory:
    def __init__(self) -> None:
        self.size = 0

    def take(self, size: int) -> int:
        start, self.size = self.size, self.size + _rounded_up(size, 256)
        return start


def product_launches(product: Product, threads: int, skip_zeros: bool) -> list[Launch]:
    left, right, itemsize = product.left, product.right, product.result.itemsize
    lanes = register_lanes(itemsize)
    cycles = math.prod(left.dims) * right.dims[1] / lanes * _FMA
    workers = max(1, min(threads, int(cycles // _CYCLES_PER_THREAD)))
    sides = [
        _side(left, right, workers, False, skip_zeros),
        _side(right.T, left.T, workers, True, skip_zeros),
    ]
    masked_cost = _masked_cost(product, sides[0])
    chooses = bool(masked_cost) or any(side.listing_cost >= 0 for side in sides)

    loop, tile = _epilogue(product)
    epilogue = print_loop(loop)
    names = list(epilogue.parameters)
    tile_name = next(name for name in names if epilogue.parameters[name] == Pointer(tile, 0))

    private = _Memory()
    private.take(8 * len(names))
    streams = _streams(loop, tile)
    ahead_at = private.take(32 * (1 + len(streams)))
    panels_at = private.take(max(s.tile_depth * s.tile_stride for s in sides) * itemsize)
    tile_at = private.take(max((s.tile_rows + lanes) * s.tile_stride for s in sides) * itemsize)
    turned_at = private.take((sides[1].tile_rows + lanes) * lanes * itemsize)
    lists = [(s.rows * math.ceil(s.depth / s.tile_depth) * (s.listing_cost >= 0), s) for s in sides]
    common = _Memory()
    method = Scratch(common.take(16))
    job = Job(
        method=method if chooses else 0,
        usual_side=int(sides[1].dense_cost < sides[0].dense_cost),
        workers=workers,
        wanted=Pointer(product.wanted, 0) if product.wanted else 0,
        masked_cost=masked_cost,
        private=Scratch(common.take(workers * private.size)),
        private_bytes=private.size,
        ahead_at=ahead_at,
        panels_at=panels_at,
        tile_at=tile_at,
        turned_at=turned_at,
        streams=len(streams),
        spans=Scratch(common.take(16 * max(count for count, _ in lists))),
        entries=Scratch(common.take(2 * itemsize * max(count * s.capacity for count, s in lists))),
        epilogue=Callee(epilogue.source),
        epilogue_size=len(names),
        tile_parameter=names.index(tile_name),
        stride_parameter=names.index(f"{tile_name}_i0_stride"),
    )
    parameters: list[Parameter] = [*job, *sides[0], *sides[1], *epilogue.parameters.values()]
    parameters += [word for stream in streams for word in stream]
    kernels = [("nonzeros", "prepare")] * chooses + [("product", "multiply")]
    return [
        Launch(source, parameters, workers, 1, workers, common.size)
        for module, function in kernels
        for source in [_SOURCE.format(module=module, function=function, dtype=product.result.dtype)]
    ]
