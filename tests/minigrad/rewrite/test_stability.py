"""Formulas as a paper writes them stay finite, and so do their gradients."""

import numpy as np
import pytest
from scipy.special import expit, log_expit, log_softmax, softmax

import minigrad as mg
import minigrad.tensor as T
from minigrad.tensor.nnet import sigmoid
from tests.minigrad.helpers import assert_same, run

X = np.array([-1000, -50, -1, 0, 2, 50, 1000], "float32")
EVERY = np.arange(len(X))
FORMS = [
    (lambda x: T.log(sigmoid(x)), log_expit(X), expit(-X)),
    (lambda x: T.log(sigmoid(x).reshape(1, -1).T)[:, 0], log_expit(X), expit(-X)),
    (lambda x: T.log(sigmoid(x)[EVERY]), log_expit(X), expit(-X)),
    (lambda x: T.log(1 - sigmoid(x)), log_expit(-X), -expit(X)),
    (lambda x: T.log((1.0 - sigmoid(x)[::-1])[::-1]), log_expit(-X), -expit(X)),
    (lambda x: T.log1p(-sigmoid(x)), log_expit(-X), -expit(X)),
    (lambda x: T.log(1 + T.exp(x)), -log_expit(-X), expit(X)),
    (lambda x: T.log(T.exp(x) + 1), -log_expit(-X), expit(X)),
    (lambda x: T.log1p(T.exp(x)[EVERY]), -log_expit(-X), expit(X)),
]


def test_values_and_gradients(backend):
    def formula(x):
        return [y for f, _, _ in FORMS for y in (f(x), mg.grad(f(x).sum(), x))]

    expected = [y for _, value, slope in FORMS for y in (value, slope)]
    np.testing.assert_allclose(run(formula, X), expected, rtol=1e-6, atol=1e-30)


def test_without_the_rewrites_they_would_not_be_finite():
    mg.config.disabled_passes = {"rewrite"}
    assert not any(np.isfinite(run(f, X)).all() for f, _, _ in FORMS)


def test_second_derivatives(backend):
    found = run(lambda x: mg.grad(mg.grad(T.log(sigmoid(x)).sum(), x).sum(), x), X)
    assert_same(found, -expit(X) * expit(-X))


def test_the_papers_loss_with_a_certain_and_wrong_discriminator(backend):
    def loss(real, fake):
        value = T.mean(T.log(sigmoid(real)) + T.log(1 - sigmoid(fake)))
        return [value, *mg.grad(value, [real, fake])]

    assert run(loss, np.float32([[-200]]), np.float32([[300]])) == [-500, 1, -1]


@pytest.mark.parametrize("log_first", [True, False])
def test_a_saturated_softmaxs_cross_entropy(backend, log_first):
    def formula(x, y):
        p, rows = T.nnet.softmax(x), T.arange(y.shape[0])
        cost = -(T.log(p)[rows, y] if log_first else T.log(p[rows, y])).sum()
        return [cost, mg.grad(cost, x)]

    x, y = np.float32([[1000, 0, -1000], [1, 2, 3]]), np.array([2, 0])
    expected = [-log_softmax(x, 1)[[0, 1], y].sum(), softmax(x, 1) - np.eye(3, dtype="float32")[y]]
    assert_same(run(formula, x, y), expected, tolerance=1e-6)


def test_near_misses_are_left_alone():
    x = np.array([-1.0, 2.0])
    found = run(lambda x: [T.log(2 - sigmoid(x)), T.log(2 + T.exp(x)), T.log1p(sigmoid(x))], x)
    assert_same(found, [np.log(2 - expit(x)), np.log(2 + np.exp(x)), np.log1p(expit(x))])
