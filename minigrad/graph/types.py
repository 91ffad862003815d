"""What is known of an array before its shape is: a dtype and a number of axes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from minigrad.settings import config

Array = NDArray[Any]
Dims = tuple[int, ...]

FLOATS = ("float32", "float64")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32")
DTYPES = ("bool", *INTEGERS, *FLOATS)


@dataclass(frozen=True)
class TensorType:
    dtype: str
    ndim: int

    def __call__(self, name: str | None = None) -> Any:
        """A new input of this type, as in ``x.type()``."""
        from minigrad.graph.variable import Variable  # which is built on types

        return Variable(self, name)

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join('?' * self.ndim)}]"


def dtype_name(dtype: DTypeLike | None) -> str:
    """Spell a dtype as minigrad does. None and "floatX" mean ``config.floatX``."""
    if dtype is None or (isinstance(dtype, str) and dtype == "floatX"):
        if config.floatX not in FLOATS:
            raise ValueError(f"config.floatX is 'float32' or 'float64', not {config.floatX!r}")
        return config.floatX
    if isinstance(dtype, str) and dtype in DTYPES:
        return dtype
    name = np.dtype(dtype).name
    if name not in DTYPES:
        raise TypeError(f"minigrad has no dtype {name}; it has {', '.join(DTYPES)}")
    return name


def promote(dtypes: Iterable[str], numbers: Iterable[float] = ()) -> str:
    """The dtype in which arrays of `dtypes` and plain Python `numbers` are combined.

    This is NumPy 2's rule, except that integers never widen a float, and meet a Python float in
    ``floatX``. So dividing by a shape, or scaling a mask, stays in float32.
    """
    dtypes, numbers = set(dtypes), list(numbers)
    if floats := dtypes.intersection(FLOATS):
        return max(floats)
    if any(isinstance(number, float) for number in numbers):
        return dtype_name(None)
    return np.result_type(*dtypes, *numbers).name


def convert(value: Any, wanted: TensorType, what: str, allow_downcast: bool = False) -> Array:
    """Check a user's value against a type, and cast it where that loses nothing but precision."""
    array = np.asarray(value)
    if array.ndim != wanted.ndim:
        raise TypeError(f"{what} needs {wanted.ndim} axes, but the value has shape {array.shape}")
    if array.dtype == wanted.dtype:
        return array
    kind, wanted_kind = array.dtype.kind, np.dtype(wanted.dtype).kind
    loses_fractions = kind == "f" and wanted_kind != "f" and array.size > 0
    if kind not in "biuf" or (loses_fractions and not allow_downcast):
        raise TypeError(f"{what} is {wanted.dtype}, but the value is {array.dtype}")
    converted = array.astype(wanted.dtype)
    if wanted_kind != "f" and not allow_downcast and not np.array_equal(converted, array):
        raise TypeError(
            f"{what} is {wanted.dtype}, which cannot hold values from {array.min()} "
            f"to {array.max()}"
        )
    return converted
