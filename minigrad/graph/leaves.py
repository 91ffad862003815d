"""The leaves that carry a value: constants, and shared variables that outlive a call."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph.types import Array, Dims, TensorType, convert, dtype_name, promote
from minigrad.graph.variable import Variable

_CACHE_LINE = 64


class Constant(Variable):
    """A fixed array.

    `number` is set for a plain Python number, which takes on the dtype of whatever it meets.
    `literal` is false for a value that came from a shape. It may differ in the next plan, so it is
    passed to kernels rather than printed in them, and algebra does not look at it.
    """

    def __init__(
        self,
        value: Array,
        name: str | None = None,
        number: float | None = None,
        literal: bool = True,
    ) -> None:
        type = TensorType(dtype_name(value.dtype), value.ndim)
        super().__init__(type, name, dims=value.shape)
        self.value = np.array(value, type.dtype, order="C")
        self.number, self.literal = number, literal

    def __repr__(self) -> str:
        return self.name or (str(self.value) if self.ndim == 0 else f"<{self.describe_type()}>")


def constant(value: Any, name: str | None = None, dtype: DTypeLike | None = None) -> Constant:
    if dtype is not None:
        return Constant(np.asarray(value, dtype_name(dtype)), name)
    if type(value) in (bool, int, float):
        with np.errstate(over="ignore"):  # the number itself is kept, and may meet a float64
            return Constant(np.asarray(value, promote((), [value])), name, number=value)
    return Constant(np.asarray(value), name)


def aligned_empty(dims: Dims, dtype: str) -> Array:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(dims) * np.dtype(dtype).itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(dims)


def on_device(value: Any) -> bool:
    return hasattr(value, "__cuda_array_interface__")


def to_host(value: Any) -> Any:
    return value.get() if on_device(value) else value


class SharedVariable(Variable):
    """A variable with a value of its own, which functions read and update.

    `storage` is a row-major array that nothing else refers to, on the host or on a GPU. Functions
    may write into it or replace it, and notice when another has replaced it.
    """

    def __init__(self, value: Array, name: str | None = None) -> None:
        super().__init__(TensorType(dtype_name(value.dtype), value.ndim), name)
        self.default_update: Variable | None = None
        self.storage: Any = None
        self.set_value(value)

    def get_value(self, borrow: bool = False, return_internal_type: bool = False) -> Array:
        """A copy of the value. The options are Theano's, and change nothing."""
        return np.array(to_host(self.storage), order="C")

    def set_value(self, value: Any, borrow: bool = False) -> None:
        """Copy `value` in. Its shape may differ from the old one's."""
        array = convert(to_host(value), self.type, f"shared variable {self!r}")
        if self.storage is None or self.storage.shape != array.shape:
            self.storage = aligned_empty(array.shape, self.dtype)
        if on_device(self.storage):
            self.storage.set(np.asarray(array, order="C"))
        else:
            self.storage[...] = array

    def host_storage(self) -> Array:
        """The storage itself, brought back from the GPU if it was there."""
        if not isinstance(self.storage, np.ndarray):
            value, self.storage = self.get_value(), None
            self.set_value(value)
        return self.storage

    def __repr__(self) -> str:
        return self.name or f"<shared {self.type}>"


def shared(
    value: Any, name: str | None = None, borrow: bool = False, *, broadcastable: Any = None
) -> SharedVariable:
    """A shared variable holding a copy of `value`. A Python float becomes ``floatX``.

    `borrow` and `broadcastable` are accepted for Theano's sake, and change nothing.
    """
    if isinstance(value, Variable):
        raise TypeError("shared() takes an array or a number, not a symbolic variable")
    dtype = dtype_name(None) if type(value) is float else None
    return SharedVariable(np.asarray(to_host(value), dtype), name)
