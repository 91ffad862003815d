import numpy as np
import pytest
import scipy.special

import minigrad as mg
import minigrad.tensor as T
from tests.minigrad.helpers import assert_like_numpy, assert_same, run

pytest.importorskip("hypothesis")
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp


@settings(max_examples=40)
@given(st.data(), hnp.array_shapes(min_dims=0, max_dims=4), st.booleans())
def test_any_axes(rng, data, shape, keepdims):
    axes = data.draw(st.none() | hnp.valid_tuple_axes(len(shape)))
    names = "sum", "mean", "max", "min", "any", "all"
    x = np.array(rng.integers(-2, 3, shape), "float64")
    assert_like_numpy(lambda x: [getattr(x, n)(axes, keepdims=keepdims) for n in names], x)


@pytest.mark.parametrize("shape", [(3, 5, 4), (9, 19, 35)])
def test_each_set_of_axes_in_a_kernel(backend, rng, shape):
    sets = [0, 1, -1, (0, 1), (0, 2), (1, 2), None]
    assert_like_numpy(
        lambda x: [x.sum(axes) for axes in sets] + [x.max(axis) for axis in range(3)],
        rng.normal(size=shape).astype("float32") - 3,
    )


@pytest.mark.parametrize("shape", [(4, 3), (37, 21), (2500, 3), (2, 70_001)])
def test_the_first_extreme_wins_and_a_nan_beats_all(backend, rng, shape):
    x = rng.integers(-3, 3, shape).astype("float32")
    x[0, -1], x[1, 1], x[-1, 0] = np.nan, np.inf, -np.inf
    assert_like_numpy(lambda x: [x.argmax(0), x.argmin(1), x.max(0), x.min(1)], x)


def test_argmax_counts_through_several_axes(rng):
    x = rng.normal(size=(3, 4, 5))
    assert_like_numpy(
        lambda x: [x.argmax(), x.argmin((0, 2)), x.argmax(1, keepdims=True)],
        x,
        oracle=lambda x: [
            x.argmax(),
            x.transpose(1, 0, 2).reshape(4, -1).argmin(1),
            x.argmax(1, keepdims=True),
        ],
    )


def test_integers_and_booleans(backend, rng):
    assert_like_numpy(
        lambda x, m: [x.sum(1), x.max(1), x.min(1), m.sum(1), m.max(1), m.any(1), m.all(1)],
        rng.integers(-128, -100, (3, 21), "int8"),
        np.arange(21) < np.array([[0], [5], [21]]),
    )
    assert T.ivector().mean().dtype == "float32"


def test_long_float32_sums_do_not_drift(backend):
    x = np.full((3_000_000, 2), 0.1, "float32")
    found = run(lambda x: [x.sum(), x.sum(0), x.mean(0), x[:, 0] @ x[:, 1]], x)
    expected = [6e5, [3e5, 3e5], [0.1, 0.1], 3e4]
    assert_same(found[:3], [np.float32(e) for e in expected[:3]], tolerance=1e-6)
    if backend != "numpy":  # where a product is BLAS's
        assert_same(found[3], np.float32(expected[3]), tolerance=1e-6)


def test_empty_axes(backend):
    x = np.zeros((0, 3), "float32")
    assert_like_numpy(lambda x: [x.sum(0), x.sum(1), x.sum(), x.max(1), x.any(0), x.all(0)], x)
    with pytest.raises(mg.ShapeError, match="empty axis has no max"):
        run(lambda x: x.max(0), x)


def test_softmax_and_its_logarithms_at_extremes(backend, rng):
    x = rng.normal(size=(5, 11)) * [[1], [1e3], [1], [1], [1]] + [[0], [0], [1e4], [-1e4], [0]]
    x[4, :5] = -np.inf
    special = scipy.special
    assert_like_numpy(
        lambda x: [T.nnet.softmax(x), T.nnet.logsoftmax(x), T.logsumexp(x, 1), T.logsumexp(x)],
        x,
        oracle=lambda x: [
            special.softmax(x, -1),
            special.log_softmax(x, -1),
            special.logsumexp(x, 1),
            special.logsumexp(x),
        ],
    )
    x = np.array([[-np.inf] * 11, [np.inf] * 11])
    assert_same(run(lambda x: T.logsumexp(x, 1), x), np.array([-np.inf, np.inf]))


@pytest.mark.parametrize("axis, message", [(2, "no axis 2"), (-3, "no axis"), ((0, -2), "twice")])
def test_bad_axes(axis, message):
    with pytest.raises(ValueError, match=message):
        T.matrix().sum(axis)
    with pytest.raises(ValueError, match=message):
        T.expand_dims(T.tensor(2 - np.size(axis)), axis)
