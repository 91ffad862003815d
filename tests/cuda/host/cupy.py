"""As much of CuPy as minigrad uses, with CuPy 14's signatures, and never more lenient than it.

Work is done at once, unless its stream is being captured. Then the addresses and numbers that it
was given are kept, and nothing else: not the arrays, nor the Python values they came from.
"""

import ctypes
import math
from collections import Counter
from types import SimpleNamespace
from weakref import WeakSet, WeakValueDictionary, ref

import numpy as np

from tests.cuda import nvrtc
from tests.cuda.host import kernels

__version__ = "0+host"

activity = Counter()
"""How often the host has asked for an "allocation", "transfer", "wait", "launch" or "replay"."""
memory_limit = math.inf
allocations = WeakSet()
streams = WeakValueDictionary()


def ask(what):
    if any(stream.captured is not None for stream in streams.values()):
        raise RuntimeError(f"a stream is capturing, so this {what} would not be replayed")
    activity[what] += 1


class Memory:
    def __init__(self, size):
        ask("allocation")
        if size + sum(memory.bytes.size for memory in allocations) > memory_limit:
            raise MemoryError(f"Out of memory allocating {size:,} bytes")
        raw = np.full(size + 256, 0xFF, "uint8")  # so that a float nobody wrote is NaN
        self.bytes = raw[-raw.ctypes.data % 256 :][:size]
        self.ptr = self.bytes.ctypes.data if size else 0
        allocations.add(self)


class MemoryPointer:
    """Unlike CuPy's, it remembers the `array` that it points into: (start, end, dtype)."""

    def __init__(self, mem, ptr, array=None):
        self.mem, self.ptr, self.array = mem, ptr, array

    def __add__(self, offset):
        assert self.ptr != 0 or offset == 0
        return MemoryPointer(self.mem, self.ptr + offset, self.array)


class ndarray:
    device = SimpleNamespace(id=0)

    def __init__(self, shape, dtype=float, memptr=None, strides=None):
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)
        self.ndim, self.size = len(shape), math.prod(shape)
        self.nbytes = self.size * self.dtype.itemsize
        memory = memptr.mem if memptr else Memory(self.nbytes)
        start = memptr.ptr if memptr else memory.ptr
        self._values = np.ndarray(shape, dtype, memory.bytes, start - memory.ptr, strides)
        self.data = MemoryPointer(memory, start, (start, start + self.nbytes, self.dtype.name))

    @property
    def __cuda_array_interface__(self):
        return self._values.__array_interface__

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    @property
    def T(self):
        return ndarray(self.shape[::-1], self.dtype, self.data, self._values.strides[::-1])

    def get(self, stream=None):
        ask("transfer")
        ask("wait")
        return self._values.copy()

    def set(self, arr, stream=None):
        if not isinstance(arr, np.ndarray) or arr.dtype != self.dtype:
            raise TypeError(f"only a numpy.ndarray of {self.dtype} can be set, not {arr!r}")
        if arr.shape != self.shape:
            raise ValueError(f"Shape mismatch. Old shape: {self.shape}, new shape: {arr.shape}")
        ask("transfer")
        self._values[...] = arr


def asarray(a, dtype=None, order=None):
    if not isinstance(a, ndarray):
        result = ndarray(np.shape(a), dtype or np.asarray(a).dtype)
        result.set(np.asarray(a, dtype))
    elif a.dtype == (dtype or a.dtype) and (order != "C" or a._values.flags.c_contiguous):
        result = a
    else:
        result = ndarray(a.shape, dtype or a.dtype)
        result._values[...] = a._values
    return result


class Stream:
    def __init__(self, null=False, non_blocking=False):
        self.ptr = 0 if null else id(self)
        self.captured = None
        streams[self.ptr] = self

    def __enter__(self):
        _current.append(self)
        return self

    def __exit__(self, *error):
        _current.pop()

    def synchronize(self):
        ask("wait")

    def begin_capture(self):
        if self.ptr == 0:
            raise RuntimeError("cannot capture on the default (legacy) stream")
        assert self.captured is None
        self.captured = []

    def end_capture(self):
        nodes, self.captured = self.captured, None
        return Graph(nodes)

    def submit(self, work, memories):
        if self.captured is None:
            ask("launch")
            work()
        else:
            self.captured.append((work, [ref(memory) for memory in memories]))


class Graph:
    def __init__(self, nodes):
        self.nodes = nodes

    def launch(self, stream=None):
        ask("replay")
        for work, memories in self.nodes:
            if any(memory() is None for memory in memories):
                raise kernels.KernelFault("a graph uses memory that has been freed")
            work()


class RawModule:
    def __init__(self, *, code, options=()):
        self.code = code
        nvrtc.queue(code, options)

    def get_function(self, name):
        entry = ctypes.addressof(ctypes.c_char.in_dll(kernels.load(self.code), f"entry_{name}"))
        return RawKernel(entry, kernels.signatures(self.code)[name])


class RawKernel:
    def __init__(self, entry, types):
        self.entry, self.types = entry, types

    def __call__(self, grid, block, args, *, stream=None):
        (blocks,), (threads,) = grid, block
        assert isinstance(args, tuple) and 0 < blocks < 2**31 and 0 < threads <= 1024
        words, ranges, memories = [], set(), []
        for value, type in zip(args, self.types, strict=True):
            if type.endswith("*"):
                start, end, dtype = value.array
                assert type.split()[-1] == f"{dtype}*", f"an array of {dtype} was passed as {type}"
                ranges.add((start, end, {"const": 0, "volatile": 2}.get(type.split()[0], 1)))
                words.append(value.ptr)
                memories.append(value.mem)
            else:
                assert value.dtype == type, f"a {value.dtype} was passed as {type}"
                words.append(int(value))
        if any((start, end, 0) in ranges for start, end, access in ranges if access == 2):
            raise kernels.KernelFault("a race: a kernel reads a flag that it may also set")
        (stream or _current[-1]).submit(
            lambda entry=self.entry: kernels.run(entry, words, [*ranges], blocks, threads), memories
        )


_current = [Stream(null=True)]
cuda = SimpleNamespace(
    Stream=Stream,
    Device=lambda: ndarray.device,
    get_current_stream=lambda: _current[-1],
    runtime=SimpleNamespace(
        getDevice=lambda: 0, getDeviceProperties=lambda id: {"name": b"the host, playing a GPU"}
    ),
)
