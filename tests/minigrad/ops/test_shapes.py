"""Reshaping, reordering, joining and filling."""

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from tests.minigrad.helpers import assert_like_numpy, assert_same, compile_for, run

X = np.arange(120, dtype="float32").reshape(4, 5, 6)


def test_reshapes_and_transposes(backend):
    def views(x):
        turned = x.transpose(np.array([2, 0, 1]))
        return [
            x.T,
            x.flatten(),
            turned.reshape(6, -1),
            turned.reshape((3, 2, 4, 1, 5)) + 1,
            (x + 1).reshape(x.shape[1], -1).T,
            x[:1, :1, :1].reshape(()),
            x[:0].reshape(5, 0),
        ]

    assert_like_numpy(views, X)


def test_theanos_spellings():
    found = run(lambda x: [x.dimshuffle(2, "x", 0, 1), x[:1].dimshuffle((2, 1)), x.flatten(2)], X)
    assert_same(found, [X.transpose(2, 0, 1)[:, None], X[0].T, X.reshape(4, 30)])
    assert_same(run(lambda x, s: x.reshape(s, ndim=2), X, np.array([2, 60])), X.reshape(2, 60))


def test_joining(backend):
    def joined(xp, x, n):
        rows = xp.concatenate([x, x[:0], x[:1] * 2])
        return [rows, xp.concatenate([x, -x], -1), xp.stack([x[0], x[1]], 1), xp.stack([n, n + 1])]

    assert_like_numpy(
        lambda *xs: joined(T, *xs), X, np.int64(3), oracle=lambda *xs: joined(np, *xs)
    )


def test_fills_ranges_and_shapes(backend):
    def made(xp, x):
        n = x.shape[0]
        filled = [xp.zeros((n, 2), "int8"), xp.ones_like(x), xp.broadcast_to(x[0, 0], (n, 6))]
        ranges = [xp.arange(n), xp.arange(n, -7, -3), xp.arange(n, 0), xp.arange(2, 5 * n, 4)]
        return [*filled, *ranges, xp.arange(0, n, 0.3, dtype="float64"), n, x.size]

    assert_like_numpy(lambda x: made(T, x), X, oracle=lambda x: made(np, x))


def test_a_shape_may_depend_on_values(backend):
    f = compile_for(lambda x: T.arange((x > 0).sum()) * 2, np.zeros(3))
    for x, count in ([1, 0, 1], 2), ([1, 1, 1], 3), ([0, 0, 0], 0), ([0, 1, 1], 2):
        assert_same(f(x), np.arange(count) * 2)


@pytest.mark.parametrize(
    "formula, message",
    [
        (lambda x: x.reshape(7, -1), "120 elements"),
        (lambda x: x.reshape(-1, -1), "120 elements"),
        (lambda x: x.dimshuffle(0, 1), "length 1"),
        (lambda x: x.dimshuffle(0, 0, 1), "twice"),
        (lambda x: T.concatenate([x, x.T]), "only along axis 0"),
        (lambda x: T.broadcast_to(x, (4, 5, 7)), "cannot be broadcast"),
        (lambda x: T.zeros((x.shape[0] - 5,)), "cannot be broadcast"),
    ],
)
def test_shapes_that_do_not_fit(formula, message):
    with pytest.raises(mg.ShapeError, match=message):
        run(formula, X)
