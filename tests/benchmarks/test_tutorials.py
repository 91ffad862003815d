"""The tutorial programs at toy size, against their costs written out in NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, log_softmax

from benchmarks.tutorials import fixed_uniform, load
from benchmarks.tutorials.data import digits

PIXELS, BATCH = 6, 9
X, Y = digits(3 * BATCH, PIXELS)


def misfit(scores, y):
    return -log_softmax(scores, 1)[np.arange(len(y)), y].mean()


def softmax_regression(x, y, w, b):
    return misfit(x[:6] @ w + b, y[:6])  # The last batch is short.


def mlp(x, y, w1, b1, w2, b2):
    decay = sum(1e-5 * abs(w).sum() + 1e-4 * (w**2).sum() for w in (w1, w2))
    return misfit(np.tanh(x @ w1 + b1) @ w2 + b2, y) + decay


def autoencoder(x, y, w, b, c):
    damaged = x * (fixed_uniform(np.arange, x.shape, 0) < 0.7)
    z = expit(expit(damaged @ w + b) @ w.T + c)
    return -(x * np.log(z) + (1 - x) * np.log(1 - z)).sum(1).mean()


def gradient_penalty(x, y, w, b, v):
    fake = x[:, np.random.default_rng(0).permutation(PIXELS)]
    share = fixed_uniform(np.arange, (BATCH,), 0)[:, None]
    slopes = (1 - np.tanh((share * x + (1 - share) * fake) @ w + b) ** 2) * v @ w.T
    gap = ((np.tanh(fake @ w + b) - np.tanh(x @ w + b)) @ v).mean()
    return gap + 10 * ((np.linalg.norm(slopes, axis=1) - 1) ** 2).mean()


@pytest.mark.parametrize("cost", [softmax_regression, mlp, autoencoder, gradient_penalty])
def test_a_step_descends_the_cost(cost, rng):
    program = load(cost.__name__, fixed_draws=True)
    hidden = {} if cost is softmax_regression else {"hidden": 4}
    step, state = program.build(pixels=PIXELS, batch=BATCH, **hidden)
    step(0)
    before = {name: x.get_value().astype(float) for name, x in state.items()}
    x, y = X[2 * BATCH :], Y[2 * BATCH :]
    assert x.any() and step(2) == pytest.approx(cost(x, y, **before), rel=1e-5)
    for name, start in before.items():
        nudge = 1e-6 * rng.normal(size=start.shape)
        above, below = (cost(x, y, **before | {name: start + s * nudge}) for s in (1, -1))
        gradient = (start - state[name].get_value()) / program.RATE
        assert (gradient * nudge).sum() == pytest.approx((above - below) / 2, rel=5e-3), name


def lenet(x, y, w1, b1, w2, b2, w3, b3, w4, b4):
    for w, b in (w1, b1), (w2, b2):
        patches = sliding_window_view(x, (5, 5), (2, 3))
        x = np.einsum("ncyxij,ocij->noyx", patches, w[..., ::-1, ::-1])
        pooled = sliding_window_view(x, (2, 2), (2, 3))[:, :, ::2, ::2].max((4, 5))
        x = np.tanh(pooled + b[:, None, None])
    return misfit(np.tanh(x.reshape(len(x), -1) @ w3 + b3) @ w4 + b4, y)


def test_lenet_descends_its_cost(rng):
    program = load("lenet")
    step, state = program.build(filters=(2, 3), hidden=4, batch=BATCH)
    before = {name: x.get_value().astype(float) for name, x in state.items()}
    x, y = (array[BATCH : 2 * BATCH] for array in program.data(BATCH))
    assert step(1) == pytest.approx(lenet(x, y, **before), rel=1e-5)
    for name, start in before.items():
        nudge = 1e-8 * rng.normal(size=start.shape)
        above, below = (lenet(x, y, **before | {name: start + s * nudge}) for s in (1, -1))
        gradient = (start - state[name].get_value()) / program.RATE
        assert (gradient * nudge).sum() == pytest.approx((above - below) / 2, 5e-3, 0), name
