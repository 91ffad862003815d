"""What is particular to kernels on a GPU. The ops themselves are tested with every back end's."""

import re

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from minigrad.graph.types import DTYPES, FLOATS, INTEGERS
from tests.cuda.helpers import assert_agrees, compile_like

pytestmark = pytest.mark.usefixtures("cupy")


@pytest.mark.parametrize(
    "shape",
    [(2, 9), (33, 31), (257, 9), (9, 1025), (1, 300), (300, 1), (40_000, 2), (2, 40_000)],
)
def test_teams_cover_every_element_once(shape, rng):
    x = rng.integers(-1000, 1000, shape)
    assert_agrees(lambda x: [f(x, axis) for f in (T.sum, T.argmax) for axis in (0, 1, None)], x)


@pytest.mark.parametrize("shape", [(5, 7, 11), (3000, 3, 13), (13, 3, 3000)])
def test_reductions_over_axes_that_are_apart(shape, rng):
    x = rng.integers(-1000, 1000, shape)
    assert_agrees(lambda x: [x.sum((0, 2)), x.sum(1), x.max(0)], x)


@pytest.mark.parametrize("shape", [(3,), (2000,), (7, 3), (5, 1500)])
def test_repeated_indices_add_up_in_order(shape, rng):
    at = rng.integers(-shape[0], shape[0], (20, 9))
    weights = rng.standard_normal(at.shape + shape[1:], "float32")
    x = np.zeros(shape, "float32")
    assert_agrees(lambda x, at, w: [mg.grad((x[at] * w).sum(), x)], x, at, weights, rtol=0)


def test_a_long_reduction_is_shared_among_blocks():
    x = np.zeros(1_000_000, "float32")
    assert compile_like(T.sum, x).explain("schedule", x).startswith("2 launches")


def test_many_reductions_fit_one_blocks_shared_memory(rng):
    assert_agrees(lambda x: [T.exp(x * k).sum(1) for k in range(2, 32)], rng.random((5, 40)))


def test_a_launch_never_has_more_than_4_kb_of_parameters(rng):
    arrays = [rng.random(n) for n in range(2, 200)]
    source = compile_like(lambda *xs: [-x for x in xs], *arrays).explain("source", *arrays)
    counts = [p.count(",") + 1 for p in re.findall(r"(?s)__global__ void \w+\((.*?)\)", source)]
    assert len(counts) == 2 and max(counts) * 8 <= 4096
    assert_agrees(lambda *xs: [-x for x in xs], *arrays)


def test_sharing_launches_is_given_up_if_it_takes_much_memory():
    def formula(*xs):
        total = xs[0]
        for x in xs:
            total = T.dot(T.exp(total), T.dot(x, x))
        return total

    arrays = [np.broadcast_to(np.float32(0), (2000, 2000))] * 30
    schedule = compile_like(formula, *arrays).explain("schedule", *arrays)
    arena = int(re.search(r"arena of ([\d,]+)", schedule)[1].replace(",", ""))
    assert arena < 10 * arrays[0].nbytes


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_that_fit_no_integer_are_cast_as_by_numba(dtype):
    pytest.importorskip("numba")
    x = np.array([np.nan, np.inf, -np.inf, 1e30, 3e9, -3e9, 2.0**31, 300.7, -1.5, -0.0], dtype)
    assert_agrees(lambda x: [T.cast(x, to) for to in DTYPES], x, reference="numba")


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_at_their_limits(dtype):
    info = np.iinfo(dtype)
    values = np.array([info.min, info.max, 0, 1, 2, 7, -1, -7]).astype(dtype)

    def formula(a, b):
        wide = [T.cast(x, "float64") for x in (a + b, a - b, a * b, -a)]
        return [*wide, a // b, a % b, abs(a), ~a, a ** (b & 7)]

    assert_agrees(formula, values[:, None], values)


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_that_are_not_finite(dtype):
    x = np.array([np.nan, np.inf, -np.inf, 0, 2.5, -2.5, 7], dtype)
    assert_agrees(
        lambda a, b: [T.maximum(a, b), T.minimum(a, b), a // b, a % b, a + np.inf, b * np.nan],
        x[:, None],
        x,
    )


def test_a_product_and_a_sum_are_rounded_apart():
    x = np.array([1 + 2.0**-12], "float32")
    assert compile_like(lambda x, y: x * x - y, x, x)(x, x * x) == 0


def test_draws_are_the_cpus():
    def draws(backend):
        random = mg.RandomStreams(3)
        outputs = [random.uniform((7, 50)), random.binomial((300,)), random.normal((300,))]
        f = mg.function([], outputs, backend=backend)
        return [f() for _ in range(3)]

    for got, wanted in zip(draws("cuda"), draws("numpy"), strict=True):
        np.testing.assert_equal(got[:2], wanted[:2])
        np.testing.assert_allclose(got[2], wanted[2], atol=5e-6)


@pytest.mark.parametrize("dtype", FLOATS)
def test_products_read_transposes_and_windows_where_they_lie(dtype, rng):
    def formula(x, y):
        lefts, rights = (x[1:4, 2:7], x[2:7, 1:4].T), (y[3:8, :4], y[:4, 3:8].T)
        return [T.dot(left, right) for left in lefts for right in rights]

    mg.config.disabled_passes = {"merge_products"}
    x, y = rng.random((8, 9)).astype(dtype), rng.random((10, 11)).astype(dtype)
    assert "loop" not in compile_like(formula, x, y).explain("schedule", x, y)
    assert_agrees(formula, x, y)


def test_products_are_true_float32_by_default():
    x, identity = np.full((64, 64), 1 + 2.0**-20, "float32"), np.eye(64, dtype="float32")
    np.testing.assert_array_equal(compile_like(T.dot, x, identity)(x, identity), x)
