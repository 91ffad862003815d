"""cuBLAS as its manual describes it: column-major, and with alpha and beta read at the call."""

import ctypes
import traceback
from types import SimpleNamespace

import numpy as np

from tests.cuda.host import cupy, kernels

SUCCESS, INVALID_VALUE = 0, 7
TYPES = {(0, 68): "float32", (0, 77): "float32", (1, 70): "float64"}
"""By cudaDataType and cublasComputeType_t."""
TF32 = 77

handles = []


def cublasCreate_v2(result):
    cupy.ask("allocation")
    handles.append(SimpleNamespace(stream=0, workspace=None))
    ctypes.c_void_p.from_address(result).value = len(handles)


def cublasSetStream_v2(handle, stream):
    handles[handle - 1] = SimpleNamespace(stream=stream, workspace=None)


def cublasSetWorkspace_v2(handle, address, size):
    assert address % 256 == 0
    handles[handle - 1].workspace = _owner(address, size)


def cublasGemmEx(
    handle, transa, transb, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc,
    compute, algorithm,
):  # fmt: skip
    state = handles[handle - 1]
    assert a_type == b_type == c_type and {transa, transb} <= {0, 1} and algorithm == -1
    assert state.workspace, "without a workspace, cuBLAS allocates one inside the graph"
    dtype = np.dtype(TYPES[a_type, compute])
    alpha, beta = (np.ctypeslib.as_ctypes_type(dtype).from_address(x).value for x in (alpha, beta))
    a, a_owner = _matrix(a, (k, m) if transa else (m, k), lda, dtype)
    b, b_owner = _matrix(b, (n, k) if transb else (k, n), ldb, dtype)
    c, c_owner = _matrix(c, (m, n), ldc, dtype)
    assert not np.may_share_memory(c, a) and not np.may_share_memory(c, b)

    def work():
        left, right = (_to_tf32(x) if compute == TF32 else x for x in (a, b))
        with np.errstate(all="ignore"):
            product = alpha * ((left.T if transa else left) @ (right.T if transb else right))
            c[...] = product + beta * c if beta else product

    cupy.streams[state.stream].submit(work, [a_owner, b_owner, c_owner, state.workspace])


def _to_tf32(x):
    return ((x.view("uint32") + 0x1000) & 0xFFFFE000).view("float32")


def _owner(address, size):
    (owner,) = (m for m in cupy.allocations if m.ptr <= address <= m.ptr + m.bytes.size - size)
    return owner


def _matrix(address, shape, leading, dtype):
    rows, columns = shape
    assert leading >= rows > 0 and address % dtype.itemsize == 0
    owner = _owner(address, ((columns - 1) * leading + rows) * dtype.itemsize)
    strides = dtype.itemsize, leading * dtype.itemsize
    return np.ndarray(shape, dtype, owner.bytes, address - owner.ptr, strides), owner


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.POINTER(ctypes.c_int64), ctypes.c_int)
def _dispatch(name, words, count):
    try:
        globals()[name.decode()](*words[:count])
    except Exception:  # which cannot cross C
        traceback.print_exc()
        return INVALID_VALUE
    return SUCCESS


def load_nvidia_dynamic_lib(name):
    """Stands in for cuda.pathfinder's."""
    assert name == "cublas"
    runtime = kernels.runtime()
    hook = ctypes.c_void_p.in_dll(runtime, "cublas")
    hook.value = ctypes.cast(_dispatch, ctypes.c_void_p).value
    return SimpleNamespace(abs_path=runtime._name)
