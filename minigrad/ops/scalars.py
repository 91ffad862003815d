"""The scalar functions, a row each: name, NumPy meaning, kernel code, gradient.

In a gradient, `g` is the result's gradient and `y` the result. None of them undoes broadcasting;
the reverse sweep does that once for all.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from minigrad.graph import Variable
from minigrad.graph.origin import current_origin
from minigrad.ops.elementwise import ScalarFunction as Row
from minigrad.ops.elementwise import as_variable, cast, plain_number

_SLOW = 10
Gradient = Callable[..., Sequence[Variable | None]]


def _comparison(name: str, symbol: str) -> Row:
    return Row(name, f"{{0}} {symbol} {{1}}", f"{{0}} {symbol} {{1}}", None, "any", predicate=True)


def _bitwise(name: str, symbol: str) -> Row:
    return Row(name, f"{{0}} {symbol} {{1}}", f"{{0}} {symbol} {{1}}", None, "bits")


def _math(name: str, c_name: str, grad: Gradient | None, module: str = "np") -> Row:
    """A function of one float that C's mathematics library has too."""
    return Row(name, f"{module}.{name}({{0}})", f"{c_name}({{0}})", grad, "floats", cost=_SLOW)


def _rounding(name: str) -> Callable[[Any], Variable]:
    row = Row(name, f"np.{name}({{0}})", f"{name}({{0}})", None, "floats")
    return lambda x: x if isinstance(x, Variable) and not x.is_float else row(x)


def _to_winner(first_wins: Variable, g: Variable) -> list[Variable]:
    return [switch(first_wins, g, 0), switch(first_wins, 0, g)]


def pow(base: Any, exponent: Any) -> Variable:
    """A negative power of an integer is rounded towards zero; a plain one is surely a slip."""
    a, b = as_variable(base), as_variable(exponent)
    if a.is_float or b.is_float or (plain_number(b) or -1) > 0:
        return power(a, b)
    if plain_number(b):
        raise ValueError(f"a negative power needs a float base\n  built at {current_origin()}")
    return switch((b < 0) & neq(abs_(a), 1), 0, power(a, switch(b < 0, b & 1, b)))


def clip(x: Any, min: Any, max: Any) -> Variable:
    """At a bound, the gradient goes to `x`."""
    return minimum(maximum(x, min), max)


def _pow_grad(g: Variable, y: Variable, a: Variable, b: Variable) -> list[Variable]:
    # The switches keep 0 * inf out of the derivatives of x**0 and 0**x.
    return [g * b * a ** switch(eq(b, 0), 1, b - 1), g * y * log(switch(eq(a, 0), 1, a))]


def _sigmoid(x: Variable) -> Variable:
    return 1 / (1 + exp(-x))


def _softplus(x: Variable) -> Variable:
    return maximum(x, 0) + log1p(exp(-abs_(x)))


def _sign(x: Variable) -> Variable:
    return switch(x > 0, 1, switch(x < 0, -cast(1, x.dtype), abs_(x)))


# fmt: off
lt, le, gt = _comparison("lt", "<"), _comparison("le", "<="), _comparison("gt", ">")
ge, eq, neq = _comparison("ge", ">="), _comparison("eq", "=="), _comparison("neq", "!=")
and_, or_, xor = _bitwise("and", "&"), _bitwise("or", "|"), _bitwise("xor", "^")
invert = Row("invert", "~{0}", "invert({0})", None, "bits")
isnan = Row("isnan", "np.isnan({0})", lambda x: neq(x, x), None, "floats", predicate=True)
isinf = Row("isinf", "np.isinf({0})", lambda x: eq(abs_(x), math.inf), None, "floats",
            predicate=True)

add = Row("add", "{0} + {1}", "{0} + {1}", lambda g, y, a, b: [g, g], on_booleans=or_)
sub = Row("sub", "{0} - {1}", "{0} - {1}", lambda g, y, a, b: [g, -g])
mul = Row("mul", "{0} * {1}", "{0} * {1}", lambda g, y, a, b: [g * b, g * a], on_booleans=and_)
neg = Row("neg", "-{0}", "-{0}", lambda g, y, x: [-g])
true_div = Row("true_div", "{0} / {1}", "{0} / {1}", lambda g, y, a, b: [g / b, -g * y / b],
               "floats", cost=4)
int_div = Row("int_div", "{0} // {1}", "floor_divide({0}, {1})", None, cost=_SLOW)
mod = Row("mod", "{0} % {1}", "modulo({0}, {1})", lambda g, y, a, b: [g, -g * (a // b)],
          cost=_SLOW)
power = Row("pow", "np.power({0}, {1})", "power({0}, {1})", _pow_grad, cost=_SLOW)
sqr = Row("sqr", "np.square({0})", lambda x: x * x, lambda g, y, x: [g * (2 * x)])
abs_: Row = Row("abs", "np.abs({0})", "absolute({0})", lambda g, y, x: [g * sgn(x)], "any")
sgn: Row = Row("sgn", "np.sign({0})", _sign)
floor, ceil, rint, trunc = map(_rounding, ("floor", "ceil", "rint", "trunc"))

switch = Row("switch", "np.where({0}, {1}, {2})", "select({0}, {1}, {2})",
             lambda g, y, c, a, b: [None, *_to_winner(c, g)], "any", conditions=1)
maximum = Row("maximum", "np.maximum({0}, {1})", "maximum({0}, {1})",
              lambda g, y, a, b: _to_winner(a >= b, g), "any")
minimum = Row("minimum", "np.minimum({0}, {1})", "minimum({0}, {1})",
              lambda g, y, a, b: _to_winner(a <= b, g), "any")

sqrt = _math("sqrt", "sqrt", lambda g, y, x: [g / (2 * y)])
exp = _math("exp", "exp", lambda g, y, x: [g * y])
expm1 = _math("expm1", "expm1", lambda g, y, x: [g * exp(x)])
log = _math("log", "log", lambda g, y, x: [g / x])
log1p = _math("log1p", "log1p", lambda g, y, x: [g / (1 + x)])
log2 = _math("log2", "log2", lambda g, y, x: [g / (x * math.log(2))])
log10 = _math("log10", "log10", lambda g, y, x: [g / (x * math.log(10))])
sin = _math("sin", "sin", lambda g, y, x: [g * cos(x)])
cos: Row = _math("cos", "cos", lambda g, y, x: [-g * sin(x)])
tan = _math("tan", "tan", lambda g, y, x: [g * (1 + sqr(y))])
arcsin = _math("arcsin", "asin", lambda g, y, x: [g / sqrt(1 - sqr(x))])
arccos = _math("arccos", "acos", lambda g, y, x: [-g / sqrt(1 - sqr(x))])
arctan = _math("arctan", "atan", lambda g, y, x: [g / (1 + sqr(x))])
sinh = _math("sinh", "sinh", lambda g, y, x: [g * cosh(x)])
cosh: Row = _math("cosh", "cosh", lambda g, y, x: [g * sinh(x)])
tanh = _math("tanh", "tanh", lambda g, y, x: [g * (1 - sqr(y))])
arctanh = Row("arctanh", "np.arctanh({0})", lambda x: 0.5 * (log1p(x) - log1p(-x)),
              lambda g, y, x: [g / (1 - sqr(x))], "floats")
exp2 = Row("exp2", "np.exp2({0})", lambda x: 2**x, lambda g, y, x: [g * y * math.log(2)], "floats")
erf = _math("erf", "erf", lambda g, y, x: [g * (2 / math.sqrt(math.pi)) * exp(-sqr(x))],
            module="scipy.special")

relu = Row("relu", "np.maximum({0}, 0)", lambda x: maximum(x, 0),
           lambda g, y, x: [switch(y > 0, g, 0)])
sigmoid = Row("sigmoid", "scipy.special.expit({0})", _sigmoid,
              lambda g, y, x: [g * y * (1 - y)], "floats")
softplus = Row("softplus", "np.logaddexp(0, {0})", _softplus,
               lambda g, y, x: [g * sigmoid(x)], "floats")
# fmt: on
