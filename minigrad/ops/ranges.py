"""Evenly spaced values."""

from typing import Any

from numpy.typing import DTypeLike

from minigrad.graph import Variable
from minigrad.graph.origin import current_origin
from minigrad.ops.elementwise import as_variable, cast, common_dtype, plain_number
from minigrad.ops.scalars import ceil
from minigrad.ops.shapes import positions


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: DTypeLike | None = None) -> Variable:
    if stop is None:
        start, stop = 0, start
    bounds = [as_variable(x) for x in (start, stop, step)]
    if any(x.ndim for x in bounds) or plain_number(bounds[2]) == 0:
        raise ValueError(f"arange needs scalars, and a step\n  built at {current_origin()}")
    if any(x.is_float for x in bounds):
        start, stop, step = (cast(x, "float64") for x in bounds)
        count = cast(ceil((stop - start) / step), "int64")
        return cast(start + step * positions(count), dtype or common_dtype(bounds))
    start, stop, step = (cast(x, "int64") for x in bounds)
    if plain_number(bounds[0]) == 0 and plain_number(bounds[2]) == 1:
        return cast(positions(stop), dtype or "int64")
    return cast(start + step * positions(-((start - stop) // step)), dtype or "int64")
