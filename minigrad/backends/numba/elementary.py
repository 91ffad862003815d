"""exp, log and their relatives on whole vectors, to a few units in the last place.

The C library's versions take one lane at a time. These reduce the argument to a small interval by
working on the float's exponent bits, and sum a Taylor series there.
"""

import math
from collections.abc import Sequence

import numpy as np

from minigrad.backends.numba.extension import primitive
from minigrad.backends.numba.vector import Vector, fma, select

# ln 2 in two parts. The first has so few bits that a whole multiple of it is exact.
_LN2 = {
    "float32": (0.693359375, math.log(2) - 0.693359375),
    "float64": (6.93147180369123816490e-01, 1.90821492927058770002e-10),
}
_BITS = {"float32": "int32", "float64": "int64"}
_EXP_TERMS = {"float32": 7, "float64": 13}
_LOG_TERMS = {"float32": 5, "float64": 11}


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    total = x.constant([coefficients[-1]])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def _power_of_two(n: Vector, dtype: str) -> Vector:
    info = np.finfo(dtype)
    return ((n + (info.maxexp - 1)) << info.nmant).reinterpreted(dtype)


def _exp_parts(x: Vector) -> tuple[Vector, Vector]:
    """exp(x), and exp(r) - 1, where x = n ln 2 + r with n whole and r as small as can be."""
    info, bits = np.finfo(x.dtype), _BITS[x.dtype]
    limit = (info.maxexp + info.nmant + 2) * math.log(2)  # beyond it, the result is 0 or infinite
    x = select(x < -limit, -limit, select(x > limit, limit, x))
    rounder = x.constant([1.5 * 2**info.nmant])  # adding it leaves no bits for a fraction
    shifted = fma(x, 1 / math.log(2), rounder)
    n, whole = shifted - rounder, shifted.reinterpreted(bits) - rounder.reinterpreted(bits)
    r = fma(n, -_LN2[x.dtype][1], fma(n, -_LN2[x.dtype][0], x))
    terms = [1 / math.factorial(k) for k in range(2, _EXP_TERMS[x.dtype] + 1)]
    small = fma(r * r, _polynomial(r, terms), r)
    half = whole >> 1  # 2**n alone might not be a float
    return (small + 1) * _power_of_two(half, x.dtype) * _power_of_two(whole - half, x.dtype), small


@primitive
def exp(x: Vector) -> Vector:
    return _exp_parts(x)[0]


@primitive
def expm1(x: Vector) -> Vector:
    full, small = _exp_parts(x)
    return select(x.intrinsic("fabs") < 0.346, small, full - 1).intrinsic("copysign", x)


@primitive
def tanh(x: Vector) -> Vector:
    e = expm1(x.intrinsic("fabs") * -2)
    return (e / (e + 2)).intrinsic("copysign", x)


@primitive
def log(x: Vector) -> Vector:
    """With x = m 2**n and m near 1, log x = n ln 2 + 2 artanh((m - 1) / (m + 1))."""
    info, bits = np.finfo(x.dtype), _BITS[x.dtype]
    subnormal = x < float(info.smallest_normal)
    pattern = select(subnormal, x * 2.0**info.nmant, x).reinterpreted(bits)
    whole = (pattern - x.constant([math.sqrt(0.5)]).reinterpreted(bits)) >> info.nmant
    m = (pattern - (whole << info.nmant)).reinterpreted(x.dtype)
    n = select(subnormal, whole - info.nmant, whole).cast("int32").cast(x.dtype)
    s = (m - 1) / (m + 1)
    terms = [2 / (2 * k + 1) for k in range(1, _LOG_TERMS[x.dtype])]
    series = fma(s * s * s, _polynomial(s * s, terms), s + s)
    result = fma(n, _LN2[x.dtype][0], fma(n, _LN2[x.dtype][1], series))
    special = select(x == 0, -math.inf, select(x < 0, math.nan, x))
    return select((x > 0) & (x < math.inf), result, special)


@primitive
def log1p(x: Vector) -> Vector:
    u = x + 1
    lost = (x - (u - 1)) / u  # what rounding 1 + x took away, times the slope of log there
    return select(u == 1, x, log(u) + select((u > 0) & (u < math.inf), lost, 0))
