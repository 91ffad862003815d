"""The tutorial programs that use scan, at toy size, against the same steps written in NumPy."""

import numpy as np
from scipy.special import expit, softmax

from benchmarks.tutorials import fixed_uniform, load
from benchmarks.tutorials.data import digits


def values_of(state):
    return {name: x.get_value().astype("float64") for name, x in state.items()}


def assert_state_is(state, expected):
    for name, value in values_of(state).items():
        np.testing.assert_allclose(value, expected[name], atol=1e-6, err_msg=name)


def test_the_elman_network_learns_as_backpropagation_through_time_says():
    program, lengths = load("elman"), (5, 1, 9)
    step, state = program.build(vocabulary=7, width=3, hidden=4, lengths=lengths)
    v = values_of(state)
    for i, length in enumerate(lengths):
        words, tags = program.sentence(length, 7, i)
        x, h = v["table"][words], [v["h0"]]
        for x_t in x:
            h.append(np.tanh(x_t @ v["wx"] + h[-1] @ v["wh"] + v["bh"]))
        h = np.array(h)
        p = softmax(h[1:] @ v["wy"] + v["by"], axis=1)
        np.testing.assert_allclose(step(i), -np.log(p[range(length), tags]).mean(), rtol=1e-5)

        d_out, d_in, d_h = (p - np.eye(10)[tags]) / length, np.zeros((length, 4)), 0
        for t in reversed(range(length)):
            d_in[t] = (d_h + v["wy"] @ d_out[t]) * (1 - h[t + 1] ** 2)
            d_h = v["wh"] @ d_in[t]
        d = {"wy": h[1:].T @ d_out, "by": d_out.sum(0), "wh": h[:-1].T @ d_in, "bh": d_in.sum(0)}
        d |= {"wx": x.T @ d_in, "table": np.eye(7)[words].T @ d_in @ v["wx"].T, "h0": d_h}
        v = {name: v[name] - program.RATE * d[name] for name in v}
        assert_state_is(state, v)


def test_the_rbm_learns_by_persistent_contrastive_divergence():
    program = load("rbm", fixed_draws=True)
    step, state = program.build(pixels=28, hidden=5, batch=4, gibbs_steps=3)
    w, b, c, h = values_of(state).values()
    for i, x in enumerate(digits(12, 28)[0].round().reshape(3, 4, 28)):
        for _ in range(3):
            v = 1.0 * (fixed_uniform(np.arange, (4, 28), 0) < expit(h @ w.T + b))
            h = 1.0 * (fixed_uniform(np.arange, (4, 5), 1) < expit(v @ w + c))
        energy = [(-y @ b - np.logaddexp(0, y @ w + c).sum(1)).mean() for y in (x, v)]
        np.testing.assert_allclose(step(i), energy[0] - energy[1], atol=1e-5)

        real, fantasy, rate = expit(x @ w + c), expit(v @ w + c), program.RATE / 4
        w = w + rate * (x.T @ real - v.T @ fantasy)
        b, c = b + rate * (x - v).sum(0), c + rate * (real - fantasy).sum(0)
        assert_state_is(state, {"w": w, "b": b, "c": c, "chain": h})
