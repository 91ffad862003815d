"""Matrix products through cuBLAS's C interface. CuPy's own refuses to be captured in a graph."""

import ctypes
from ctypes import byref, c_double, c_float, c_int, c_size_t, c_void_p
from typing import Any

from cuda.pathfinder import load_nvidia_dynamic_lib

from minigrad.ir import Matrix, Product

WORKSPACE_BYTES = 32 << 20
"""What NVIDIA recommends for an H100, and more than earlier GPUs use."""

# From cublas_api.h and library_types.h.
_OP_N, _OP_T = 0, 1
_R_32F, _R_64F = 0, 1
_COMPUTE_32F, _COMPUTE_64F, _COMPUTE_32F_FAST_TF32 = 68, 70, 77
_GEMM_DEFAULT = -1
_ALLOC_FAILED = 3
_TYPES: dict[str, tuple[Any, int, int]] = {
    "float32": (c_float, _R_32F, _COMPUTE_32F),
    "float64": (c_double, _R_64F, _COMPUTE_64F),
}
_MATRIX = [c_void_p, c_int, c_int]  # address, type, leading dimension
_ARGUMENT_TYPES: dict[str, list[Any]] = {
    "cublasCreate_v2": [c_void_p],
    "cublasSetStream_v2": [c_void_p, c_void_p],
    "cublasSetWorkspace_v2": [c_void_p, c_void_p, c_size_t],
    "cublasGemmEx": [
        *(c_void_p, c_int, c_int, c_int, c_int, c_int),  # handle, two operations, m, n, k
        *(c_void_p, *_MATRIX, *_MATRIX),  # alpha, A, B
        *(c_void_p, *_MATRIX),  # beta, C
        *(c_int, c_int),  # precision, algorithm
    ],
}


class Blas:
    """A handle, and a workspace of its own so that cuBLAS allocates nothing in a graph."""

    def __init__(self, workspace: Any) -> None:
        self.workspace = workspace
        self.library = ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)
        for name, types in _ARGUMENT_TYPES.items():
            getattr(self.library, name).argtypes = types
        self.handle = c_void_p()
        self._call("cublasCreate_v2", byref(self.handle))

    def multiply(self, product: Product, arrays: list[Any], tf32: bool, stream: Any) -> None:
        """`arrays` hold the left operand, the right operand and the result."""
        (rows, inner), columns = product.left.dims, product.right.dims[1]
        if max(rows, inner, columns, *product.left.strides, *product.right.strides) >= 2**31:
            raise ValueError("cuBLAS cannot multiply matrices with an axis of 2**31 or more")
        number, kind, precision = _TYPES[product.result.dtype]
        if tf32 and precision == _COMPUTE_32F:
            precision = _COMPUTE_32F_FAST_TF32
        left_op, *left = _operand(product.left, arrays[0], kind)
        right_op, *right = _operand(product.right, arrays[1], kind)
        # In this order, because setting the stream forgets the workspace.
        self._call("cublasSetStream_v2", self.handle, stream.ptr)
        self._call("cublasSetWorkspace_v2", self.handle, self.workspace.data.ptr, WORKSPACE_BYTES)
        # cuBLAS is column-major, so it sees each matrix transposed: result.T = right.T @ left.T.
        self._call(
            "cublasGemmEx",
            *(self.handle, right_op, left_op, columns, rows, inner),
            *(byref(number(1)), *right, *left),
            *(byref(number(0)), arrays[2].data.ptr, kind, columns),
            *(precision, _GEMM_DEFAULT),
        )

    def _call(self, name: str, *arguments: Any) -> None:
        status = getattr(self.library, name)(*arguments)
        if status == _ALLOC_FAILED:
            raise MemoryError("the GPU has too little free memory for cuBLAS: see nvidia-smi")
        if status:
            raise RuntimeError(f"{name} failed with cuBLAS status {status}")


def _operand(matrix: Matrix, array: Any, kind: int) -> tuple[int, int, int, int]:
    down, across = matrix.strides
    address = array.data.ptr + matrix.offset * matrix.buffer.itemsize
    return (_OP_N, address, kind, down) if across == 1 else (_OP_T, address, kind, across)
