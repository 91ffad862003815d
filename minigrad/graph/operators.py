"""The operators and methods of a variable. Each is another spelling of a ``tensor`` function."""

from __future__ import annotations

import sys
from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from minigrad.graph.variable import Variable


def _call(function: str, *arguments: Any, **options: Any) -> Any:
    # Looked up late, because ops are built on variables and not the other way round.
    return getattr(sys.modules["minigrad.tensor"], function)(*arguments, **options)


def _method(function: str) -> Callable[..., Variable]:
    return lambda *arguments, **options: _call(function, *arguments, **options)


def _reflected(function: str) -> Callable[..., Variable]:
    return lambda self, other: _call(function, other, self)


def _spread(arguments: tuple[Any, ...]) -> Any:
    """Accept both ``x.f(1, 0)`` and ``x.f((1, 0))``."""
    lone = len(arguments) == 1 and not isinstance(arguments[0], Integral | str)
    return arguments[0] if lone else arguments


class Operators:
    __array_ufunc__ = None  # so that ``array * variable`` comes to us

    __add__, __radd__ = _method("add"), _reflected("add")
    __sub__, __rsub__ = _method("sub"), _reflected("sub")
    __mul__, __rmul__ = _method("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _method("true_div"), _reflected("true_div")
    __floordiv__, __rfloordiv__ = _method("int_div"), _reflected("int_div")
    __mod__, __rmod__ = _method("mod"), _reflected("mod")
    __pow__, __rpow__ = _method("pow"), _reflected("pow")
    __matmul__, __rmatmul__ = _method("matmul"), _reflected("matmul")
    __and__, __rand__ = _method("and_"), _reflected("and_")
    __or__, __ror__ = _method("or_"), _reflected("or_")
    __xor__, __rxor__ = _method("xor"), _reflected("xor")
    __neg__, __abs__, __invert__ = _method("neg"), _method("abs_"), _method("invert")
    # As in Theano, == and != compare the variables themselves; values go through eq and neq.
    __lt__, __le__, __gt__, __ge__ = _method("lt"), _method("le"), _method("gt"), _method("ge")
    __getitem__ = _method("getitem")

    astype, dot, flatten = _method("cast"), _method("dot"), _method("flatten")
    sum, mean, max, min = _method("sum"), _method("mean"), _method("max"), _method("min")
    cumsum = _method("cumsum")
    argmax, argmin, any, all = _method("argmax"), _method("argmin"), _method("any"), _method("all")

    def reshape(self, *shape: Any, ndim: int | None = None) -> Variable:
        return _call("reshape", self, _spread(shape), ndim)

    def dimshuffle(self, *pattern: Any) -> Variable:
        return _call("dimshuffle", self, _spread(pattern))

    def transpose(self, *axes: Any) -> Variable:
        return _call("transpose", self, _spread(axes) if axes else None)

    @property
    def T(self) -> Variable:
        return self.transpose()

    @property
    def shape(self) -> tuple[Variable, ...]:
        """One symbolic integer per axis."""
        return _call("shape", self)

    @property
    def size(self) -> Variable:
        return _call("size", self)

    def __bool__(self) -> NoReturn:
        raise TypeError("a symbolic variable has no truth value yet; use switch(), & or |")

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("a symbolic variable has no value yet, so NumPy cannot work on it")

    def __iter__(self) -> NoReturn:
        raise TypeError("a symbolic variable has no length yet, so it cannot be iterated over")
