"""Scalar functions against NumPy's: at special values, over whole ranges, and on integers."""

import itertools
import operator

import numpy as np
import pytest
import scipy.special

import minigrad as mg
import minigrad.tensor as T
from tests.minigrad.helpers import assert_like_numpy, assert_same, run


def namesakes(module, names):
    return {getattr(T, name): getattr(module, name) for name in names.split()}


SMOOTH = namesakes(np, "sqrt exp expm1 log log1p log2 log10")
SMOOTH |= namesakes(np, "sin cos tan arcsin arccos arctan sinh cosh tanh arctanh exp2")
SMOOTH |= {T.erf: scipy.special.erf, T.nnet.sigmoid: scipy.special.expit}
SMOOTH |= {T.nnet.softplus: lambda x: np.logaddexp(0, x)}
EXACT = namesakes(np, "floor ceil rint trunc isnan isinf")
EXACT |= {T.sgn: np.sign, T.sqr: np.square, T.abs_: np.abs, T.neg: np.negative}
EXACT |= {T.nnet.relu: lambda x: np.maximum(x, 0)}
BINARY = namesakes(operator, "add sub mul lt le gt ge eq")
BINARY |= {T.neq: operator.ne, T.maximum: np.maximum, T.minimum: np.minimum}
BINARY |= {T.int_div: operator.floordiv, T.mod: operator.mod}
BITWISE = {T.and_: operator.and_, T.or_: operator.or_, T.xor: operator.xor}
SPECIAL = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.5, -3.0, 7.25, np.inf, -np.inf, np.nan]


def assert_table(table, *arrays, tolerance=0):
    assert_like_numpy(
        lambda *xs: [f(*xs) for f in table],
        *arrays,
        oracle=lambda *xs: [f(*xs) for f in table.values()],
        tolerance=tolerance,
    )


def pairs(values, dtype):
    return np.array(list(itertools.product(values, repeat=2)), dtype).T.copy()


def whole_range(dtype):
    """Every normal magnitude, closely round 0 and 1, and up to where exp overflows."""
    info, edge = np.finfo(dtype), np.log(float(np.finfo(dtype).max))
    magnitudes = np.geomspace(float(info.smallest_normal), float(info.max) / 2, 20_000)
    near_one = 1 + np.outer([-1, 1], np.geomspace(float(info.eps), 0.5, 1000)).ravel()
    positive = [magnitudes, near_one, np.linspace(0, 3, 20_000), np.linspace(0, edge + 20, 20_000)]
    positive = np.concatenate([*positive, [info.max]])
    return np.concatenate([positive, -positive, SPECIAL]).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_smooth_functions_are_within_four_ulp_everywhere(backend, dtype):
    x, tiny = whole_range(dtype), np.finfo(dtype).smallest_normal
    results = run(lambda x: [f(x) for f in SMOOTH], x)
    for (f, oracle), found in zip(SMOOTH.items(), results, strict=True):
        with np.errstate(all="ignore"):
            expected = oracle(x.astype("float64")).astype(dtype)
            # Subnormal results may be flushed.
            allowed = np.maximum(4 * abs(np.spacing(expected)), tiny * (abs(expected) < tiny))
            close = (abs(found - expected) <= allowed) | (found == expected)
        wrong = ~(close | (np.isnan(found) & np.isnan(expected)))
        assert found.dtype == dtype
        assert not wrong.any(), f"{f}({x[wrong]}) = {found[wrong]}, not {expected[wrong]}"
        at_zero = (x == 0) & (expected == 0)
        assert (np.signbit(found) == np.signbit(expected))[at_zero].all(), f


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_values(backend, dtype):
    assert_table(EXACT, np.array(SPECIAL, dtype))
    assert_table(BINARY | {T.true_div: operator.truediv}, *pairs(SPECIAL, dtype))
    assert_table({T.pow: np.power}, *pairs(SPECIAL, dtype), tolerance=1e-6)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "uint32", "int64"])
def test_integers_wrap_and_divide_as_in_numpy(backend, dtype):
    info = np.iinfo(dtype)
    values = [v for v in (info.min, -7, -2, -1, 0, 1, 2, 3, 100, info.max) if v >= info.min]
    unary = [T.sgn, T.sqr, T.abs_, T.neg, T.nnet.relu]
    table = {lambda a, b, f=f: f(a): lambda a, b, f=f: EXACT[f](a) for f in unary}
    table[lambda a, b: ~a] = lambda a, b: ~a
    table[lambda a, b: a ** (b & 7)] = lambda a, b: a ** (b & 7)
    assert_table(BINARY | BITWISE | table, *pairs(values, dtype))


def test_an_integer_to_a_negative_power_is_rounded_towards_zero(backend):
    base, exponent = pairs([-3, -2, -1, 1, 2, 3], "int32")
    expected = np.trunc(base.astype(float) ** exponent).astype("int32")
    assert_same(run(T.pow, base, exponent), expected)
    with pytest.raises(ValueError, match="needs a float base"):
        T.ivector() ** -1


def test_booleans(backend):
    table = {f: oracle for f, oracle in BINARY.items() if f not in (T.sub, T.int_div, T.mod)}
    table[lambda a, b: ~a] = lambda a, b: ~a
    table[lambda a, b: T.switch(a, b, ~b)] = lambda a, b: np.where(a, b, ~b)
    assert_table(table | BITWISE, *pairs([False, True], "bool"))


def test_casts(backend):
    dtypes = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"]
    floats = ["float32", "float64"]
    sources = [np.array([0, 1, -1, 100, -200, 70_000, 2**40]).astype(d) for d in dtypes]
    sources += [np.array([0, -0.0, 0.4, 1.5, 2.9, 100.99, 1e-3], dtype) for dtype in floats]
    for half in sources[::2], sources[1::2]:
        assert_like_numpy(lambda *xs: [x.astype(d) for x in xs for d in dtypes + floats], *half)
    assert_like_numpy(lambda x: [x.astype("int32"), x.astype("int64")], np.array([-2.9, 2e9]))


def test_switch_takes_any_condition_and_broadcasts(backend):
    arrays = np.array([[0.0], [np.nan], [-2]]), np.arange(4), np.int64(9)
    assert_like_numpy(T.switch, *arrays, oracle=np.where)


def test_nan_checks_survive_compilation(backend):
    x = np.array([np.inf, 0, 1, np.nan], "float32")
    assert_like_numpy(
        lambda x: [T.isnan(x / x), T.isnan(0 * x), T.isnan(x - x), T.neq(x, x), T.isinf(1 / x)],
        x,
        oracle=lambda x: [*map(np.isnan, [x / x, 0 * x, x - x, x]), np.isinf(1 / x)],
    )


def test_functions_of_plain_numbers_are_plain_numbers():
    def formula(x):
        return [x * T.log(2), x * T.switch(1, 0.1, 3), x * T.add(True, 2), x * T.maximum(1, 1.1)]

    assert run(formula, np.float64(1)) == [np.log(2), 0.1, 3, 1.1]
    assert {y.dtype for y in formula(T.fscalar())} == {"float32"}


def test_operands_that_make_no_sense_are_refused():
    x, mask = T.vector(), T.vector(dtype="bool")
    for build, message in [
        (lambda: x & x, "integers or booleans"),
        (lambda: -mask, "not defined on booleans"),
        (lambda: T.exp(x, x), "too many"),
        (lambda: T.sqr(x, x), "too many"),
        (lambda: T.maximum(x), "too few"),
        (lambda: x + "1", "no dtype"),
    ]:
        with pytest.raises(TypeError, match=message):
            build()


def test_subnormals_are_flushed_only_inside_a_call(backend):
    x = T.vector()
    mg.function([x], x * 0.5)(np.ones(1_000_000, "float32"))
    assert np.float32(1e-38) * np.float32(0.01) > 0
