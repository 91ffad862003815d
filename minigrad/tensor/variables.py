"""Constructors for the inputs of a function."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import DTypeLike

from minigrad import graph
from minigrad.graph import Variable
from minigrad.graph.types import dtype_name

Constructor = Callable[..., Variable]


def tensor(ndim: int, name: str | None = None, dtype: DTypeLike | None = None) -> Variable:
    """An input with any number of axes."""
    return Variable(graph.TensorType(dtype_name(dtype), ndim), name)


def _constructor(ndim: int, default: DTypeLike | None = None) -> Constructor:
    return lambda name=None, dtype=default: tensor(ndim, name, dtype)


def _several(make: Constructor) -> Callable[..., Any]:
    """Takes names, a string of one-letter names, or a count."""

    def several(*names: Any) -> Any:
        if len(names) == 1:
            names = (None,) * names[0] if isinstance(names[0], int) else tuple(names[0])
        return make(*names) if len(names) == 1 else [make(name) for name in names]

    return several


def TensorType(dtype: DTypeLike, broadcastable: Sequence[bool]) -> Constructor:
    """Only the pattern's length counts, since any axis of length 1 broadcasts."""
    return _constructor(len(broadcastable), dtype)


scalar, vector, matrix, tensor3, tensor4, tensor5 = map(_constructor, range(6))

_PREFIXES = {"": None, "f": "float32", "d": "float64"}
_PREFIXES |= {"b": "int8", "w": "int16", "i": "int32", "l": "int64"}
_RANKS = {"scalar": 0, "vector": 1, "matrix": 2, "row": 2, "col": 2}
_RANKS |= {"tensor3": 3, "tensor4": 4, "tensor5": 5}

CONSTRUCTORS: dict[str, Callable[..., Any]] = {}
"""Each rank with each prefix, such as ``dmatrix``, and their plurals, such as ``dmatrices``."""
for _prefix, _dtype in _PREFIXES.items():
    for _rank, _ndim in _RANKS.items():
        _make = CONSTRUCTORS[_prefix + _rank] = _constructor(_ndim, _dtype)
        CONSTRUCTORS[f"{_prefix}{_rank}s".replace("matrixs", "matrices")] = _several(_make)
