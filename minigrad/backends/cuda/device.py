"""The GPU as all functions share it: its memory, its cuBLAS handle and its failure flag."""

import math
import threading
from functools import cache
from typing import Any

import cupy
import numpy as np

from minigrad.backends.cuda.blas import WORKSPACE_BYTES, Blas
from minigrad.backends.cuda.prelude import OPTIONS, PRELUDE
from minigrad.errors import BackendUnavailable
from minigrad.graph import Dims, SharedVariable, TensorType
from minigrad.graph.types import FLOATS, Array, convert

_MAKE_ROOM = "stop other programs that use it (see nvidia-smi), or choose another back end"
_ADVICE = {
    "cudaErrorMemoryAllocation": f"The GPU has too little free memory: {_MAKE_ROOM}",
    "cudaErrorInsufficientDriver": "Update the NVIDIA driver, or install the CuPy wheel for the "
    "CUDA version that nvidia-smi shows",
    "cudaErrorNoDevice": "No GPU is visible: see nvidia-smi and CUDA_VISIBLE_DEVICES",
    "gpu-architecture": "CUDA 13 needs a GPU of sm_75 or later; for older ones use cupy-cuda12x",
    "too little free memory": "",
    "": "It needs NVRTC, cuBLAS and the CUDA headers, which CuPy's extra 'ctk' installs",
}


class Storage(cupy.ndarray):
    """A shared variable's array. Reading or setting it reports a bad index first."""

    def get(self, *arguments: Any, **options: Any) -> Array:
        current_device().raise_failure()
        return super().get(*arguments, **options)

    def set(self, *arguments: Any, **options: Any) -> None:
        current_device().raise_failure()
        super().set(*arguments, **options)


class Device:
    def __init__(self) -> None:
        self.id = cupy.cuda.runtime.getDevice()
        self.lock = threading.RLock()
        """Held while work is queued, since all of it shares the flag and cuBLAS's workspace."""
        self.last_stream = cupy.cuda.get_current_stream()
        # The default stream cannot be captured. Nothing ever runs on this one.
        self.recording_stream = cupy.cuda.Stream(non_blocking=True)
        self.flag = upload(np.zeros((), "int64"))
        self.possible_failures: dict[int, str] = {}
        """Those of the plans that have been queued since the flag was last read."""
        self.blas = Blas(empty((WORKSPACE_BYTES,), "uint8"))
        # So that "auto" passes over a GPU for which nothing can be compiled.
        probe = 'extern "C" __global__ void probe(int64 unused) {}'
        compile_module(PRELUDE + probe).get_function("probe")

    def stream(self) -> Any:
        """CuPy's current stream, on which our earlier work is sure to come first."""
        if cupy.cuda.runtime.getDevice() != self.id:
            raise RuntimeError(f"minigrad uses one GPU in a process, and began on GPU {self.id}")
        stream = cupy.cuda.get_current_stream()
        if stream.ptr != self.last_stream.ptr:
            self.last_stream.synchronize()
            self.last_stream = stream
        return stream

    def raise_failure(self) -> None:
        """If a kernel may have met a bad index, wait to see whether one did."""
        with self.lock:
            self.stream()
            number = int(self.flag.get()) if self.possible_failures else 0
            failures, self.possible_failures = self.possible_failures, {}
            if number:
                self.flag.set(np.zeros((), "int64"))
                raise IndexError(failures[number])

    def accept(self, value: Any, type: TensorType, what: str, allow_downcast: bool) -> Any:
        """An argument that is on a GPU already. One of the right type and layout is not copied."""
        if isinstance(value, cupy.ndarray) and value.device.id != self.id:
            raise ValueError(f"{what} is on GPU {value.device.id}, not GPU {self.id}")
        array = cupy.asarray(value)
        rounds = array.dtype.kind == "f" and type.dtype in FLOATS
        if array.ndim == type.ndim and (rounds or array.dtype == type.dtype):
            return cupy.asarray(array, type.dtype, order="C")
        return upload(convert(array.get(), type, what, allow_downcast))


@cache
def current_device() -> Device:
    try:
        return Device()
    except Exception as error:  # CuPy's and cuBLAS's failures have no narrower class in common
        advice = next(text for sign, text in _ADVICE.items() if sign in str(error))
        message = f"the cuda back end cannot start: {error}\n{advice}"
        raise BackendUnavailable(message.strip()) from error


def compile_module(source: str) -> Any:
    """CuPy keeps what NVRTC makes of a source, in memory and on disk."""
    return cupy.RawModule(code=source, options=OPTIONS)


def empty(dims: Dims, dtype: str, kind: Any = cupy.ndarray) -> Any:
    try:
        return kind(dims, dtype)
    except MemoryError as error:
        megabytes = math.prod(dims) * np.dtype(dtype).itemsize / 1e6
        raise MemoryError(
            f"the GPU has too little free memory for another {megabytes:,.1f} MB: use smaller "
            f"batches, {_MAKE_ROOM}"
        ) from error


def upload(value: Array, kind: Any = cupy.ndarray) -> Any:
    array = empty(value.shape, value.dtype.name, kind)
    cupy.ndarray.set(array, value)
    return array


def device_storage(variable: SharedVariable) -> Storage:
    """The variable's storage, moved to the GPU if it was not there."""
    if not isinstance(variable.storage, Storage):
        variable.storage = upload(variable.storage, Storage)
    return variable.storage
