import itertools

import numpy as np
import pytest

import minigrad.tensor as T
from tests.minigrad.helpers import assert_like_numpy, assert_same, compile_for


def test_every_pair_of_ranks(backend, rng):
    lefts = [rng.normal(size=shape) for shape in [(), (19,), (3, 19), (2, 3, 19)]]
    rights = [rng.normal(size=shape) for shape in [(19,), (19, 5), (2, 19, 5)]]

    def products(dot, *xs):
        return [dot(a, b) for a, b in itertools.product(xs[:4], xs[4:])]

    assert_like_numpy(
        lambda *xs: products(T.dot, *xs), *lefts, *rights, oracle=lambda *xs: products(np.dot, *xs)
    )


def test_operands_that_are_views(backend, rng):
    def products(x):
        windows = [x[1:6, 2:9], x[:7, 3:8].T, x[::2, :7], x[:5, ::-1][:, :7], x[:5, :14:2]]
        return [a @ x[2:9, 1:4] for a in windows] + [x @ x.T, x.T @ x, x.reshape(20, 8) @ x[:8]]

    assert_like_numpy(products, rng.normal(size=(10, 16)).astype("float32"))


def test_integers_booleans_and_mixed_floats(backend, rng):
    a, b = rng.integers(-9, 9, (2, 4, 4), "int32")
    assert_like_numpy(
        lambda a, b, x, y: [a @ b, (a > 5) @ (b > 5), x @ y], a, b, np.float32(a / 7), b / 7
    )


def test_an_empty_axis_gives_zeros_rather_than_old_memory(backend):
    f = compile_for(lambda a, b: T.tanh(a @ b) + a @ b, np.ones((2, 2)), np.ones((2, 2)))
    for rows, depth, columns in (3, 2, 4), (3, 0, 4), (0, 2, 4), (3, 2, 0), (3, 1, 4):
        expected = np.full((rows, columns), np.tanh(depth) + depth)
        assert_same(f(np.ones((rows, depth)), np.ones((depth, columns))), expected)


def test_the_operator_refuses_what_dot_would_get_wrong():
    with pytest.raises(TypeError, match="@ is not defined"):
        T.tensor3() @ T.tensor3()
