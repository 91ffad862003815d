"""The operators and methods of a variable. Each is another spelling of a ``tensor`` function."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, NoReturn

from minigrad.absent import missing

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
    argmax, argmin, any, all = _method("argmax"), _method("argmin"), _method("any"), _method("all")
    prod, var, std, norm = _method("prod"), _method("var"), _method("std"), _method("norm")
    cumsum, clip, round = _method("cumsum"), _method("clip"), _method("round")
    take, repeat, nonzero = _method("take"), _method("repeat"), _method("nonzero")
    ravel, squeeze, swapaxes = _method("flatten"), _method("squeeze"), _method("swapaxes")
    zeros_like, ones_like, diagonal = map(_method, ("zeros_like", "ones_like", "diagonal"))
    exp, log, sqrt, tanh = _method("exp"), _method("log"), _method("sqrt"), _method("tanh")
    sin, cos, floor, ceil = _method("sin"), _method("cos"), _method("floor"), _method("ceil")

    def eval(self, inputs_to_values: Mapping[Variable, Any] | None = None) -> Any:
        """The value, given those of the inputs. The function is kept for the next time."""
        minigrad, given = sys.modules["minigrad"], dict(inputs_to_values or {})
        functions, key = vars(self).setdefault("_functions", {}), (minigrad.config.backend, *given)
        if key not in functions:
            functions[key] = minigrad.function(list(given), self, on_unused_input="ignore")
        return functions[key](*given.values())

    def copy(self, name: str | None = None) -> Variable:
        copied = _call("getitem", self, ...)
        copied.name = name
        return copied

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

    @property
    def broadcastable(self) -> tuple[bool, ...]:
        """No axis is known to have length 1 before the call."""
        return (False,) * len(self.shape)

    @property
    def tag(self) -> NoReturn:
        raise missing("Variable", "tag")

    @property
    def owner(self) -> NoReturn:
        raise missing("Variable", "owner")

    def __pos__(self) -> Any:
        return self

    def __divmod__(self, other: Any) -> tuple[Variable, Variable]:
        return _call("int_div", self, other), _call("mod", self, other)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError("a variable never changes; set_subtensor(x[...], y) gives a changed copy")

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("a symbolic variable has no value yet, so NumPy cannot work on it")

    def __iter__(self) -> NoReturn:
        raise TypeError("a symbolic variable has no length yet, so it cannot be iterated over")
