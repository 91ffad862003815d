"""Constructors for the inputs of a function."""

from collections.abc import Callable

from numpy.typing import DTypeLike

from minigrad.graph import TensorType, Variable
from minigrad.graph.types import dtype_name


def tensor(ndim: int, name: str | None = None, dtype: DTypeLike | None = None) -> Variable:
    """An input with any number of axes."""
    return Variable(TensorType(dtype_name(dtype), ndim), name)


def _constructors(default: str | None) -> list[Callable[..., Variable]]:
    def of_rank(ndim: int) -> Callable[..., Variable]:
        return lambda name=None, dtype=default: tensor(ndim, name, dtype)

    return [of_rank(ndim) for ndim in range(5)]


scalar, vector, matrix, tensor3, tensor4 = _constructors(None)
fscalar, fvector, fmatrix, ftensor3, ftensor4 = _constructors("float32")
dscalar, dvector, dmatrix, dtensor3, dtensor4 = _constructors("float64")
bscalar, bvector, bmatrix, btensor3, btensor4 = _constructors("int8")
iscalar, ivector, imatrix, itensor3, itensor4 = _constructors("int32")
lscalar, lvector, lmatrix, ltensor3, ltensor4 = _constructors("int64")
