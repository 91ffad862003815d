"""The recipe's options beyond the released code, each against a plain NumPy account of it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import minigrad as mg
import minigrad.tensor as T
from gan2014 import Dense, Recipe, Trainer, load_run
from gan2014.training.trainer import get_values

# G is z W + b and D is sigmoid(x W + b), so their gradients fit on a line.
LINEAR = Recipe((Dense(3, "linear", 0.5),), (Dense(1, "sigmoid", 0.5),), noise_size=2, batch_size=4)
DATA = np.random.default_rng(0).random((10, 3))
NAMES = "g_W0", "g_b0", "d_W0", "d_b0"


def noise(draw):
    return np.random.default_rng(draw).normal(size=(4, 2))


class NumberedDraws:
    """Stands in for RandomStreams: a step's n-th batch of noise is noise(n)."""

    def __init__(self, seed):
        self.state, self.draws = mg.shared(np.zeros((), "int64")), 0

    def uniform(self, *_, dtype):
        self.draws += 1
        return T.constant(noise(self.draws - 1))


@pytest.fixture
def start(monkeypatch, backend):
    def start(**changes):
        monkeypatch.setattr(mg, "RandomStreams", NumberedDraws)
        trainer = Trainer(replace(LINEAR, **changes), DATA, backend=backend, dtype="float64")
        return trainer, {name: trainer.state[name].get_value() for name in NAMES}

    return start


def d_gradients(p, x, z):
    rows = np.vstack([x, z @ p["g_W0"] + p["g_b0"]])
    error = (expit(rows @ p["d_W0"] + p["d_b0"]) - np.repeat([[1], [0]], 4, axis=0)) / 8
    return {"d_W0": rows.T @ error, "d_b0": error.sum(axis=0)}


def g_gradients(p, z, minimax=False):
    verdict = expit((z @ p["g_W0"] + p["g_b0"]) @ p["d_W0"] + p["d_b0"])
    error = (-verdict if minimax else verdict - 1) @ p["d_W0"].T / 4
    return {"g_W0": z.T @ error, "g_b0": error.sum(axis=0)}


def assert_reached(trainer, expected):
    for name in NAMES:
        np.testing.assert_allclose(trainer.state[name].get_value(), expected[name], atol=1e-12)


@pytest.mark.parametrize(("k", "loss"), [(1, "non-saturating"), (3, "minimax")])
def test_alternating_updates_are_algorithm_1(start, k, loss):
    trainer, p = start(
        updates="alternating", discriminator_steps=k, generator_loss=loss, discriminator_rate=2.0
    )
    velocity, taken = dict.fromkeys(NAMES, 0), 0

    def descend(gradients, rate):
        for name, gradient in gradients.items():
            velocity[name] = 0.5 * velocity[name] - rate * gradient
            p[name] = p[name] + velocity[name]

    for step in range(2):
        rate = 0.1 / 1.000004**step
        for turn in range(k):
            x = DATA.take(range(taken, taken + 4), axis=0, mode="wrap")
            descend(d_gradients(p, x, noise(turn)), 2 * rate)
            taken += 4
        descend(g_gradients(p, noise(k), loss == "minimax"), rate)
        trainer.step(4)
    assert_reached(trainer, p)


def test_weight_decay_shrinks_only_the_generators_weights(start):
    trainer, p = start(generator_decay=0.3)
    p["g_b0"] += 1
    trainer.state["g_b0"].set_value(p["g_b0"])
    gradients = d_gradients(p, DATA[:4], noise(0)) | g_gradients(p, noise(0))
    gradients["g_W0"] += 0.3 * p["g_W0"]
    trainer.step(4)
    assert_reached(trainer, {name: p[name] - 0.1 * gradients[name] for name in NAMES})


def test_adam(start):
    trainer, p = start(optimiser="adam", learning_rate=0.01, rate_decay=1)
    mean, square = dict.fromkeys(NAMES, 0), dict.fromkeys(NAMES, 0)
    for step in 1, 2:
        x, z = DATA[4 * step - 4 : 4 * step], noise(0)
        for name, gradient in (d_gradients(p, x, z) | g_gradients(p, z)).items():
            mean[name] = 0.5 * mean[name] + 0.5 * gradient
            square[name] = 0.999 * square[name] + 0.001 * gradient**2
            rate = 0.01 * np.sqrt(1 - 0.999**step)
            p[name] = p[name] - rate * mean[name] / (np.sqrt(square[name]) + 1e-8)
        trainer.step(4)
    assert_reached(trainer, p)


def test_the_average_trails_the_generator_and_leaves_training_alone(recipe, small, cpu_backend):
    plain = Trainer(recipe, small.train, backend=cpu_backend)
    trainer = Trainer(replace(recipe, average_steps=16), small.train, backend=cpu_backend)
    expected = 0
    shares = {10: 1, 20: 1, 30: 1, 40: 1, 50: 10 / 12.5, 60: 10 / 15, 70: 10 / 16, 80: 10 / 16}
    for epoch in range(1, 17):
        plain.run_epoch(epoch), trainer.run_epoch(epoch)
        expected += shares.get(5 * epoch, 0) * (plain.state["g_W1"].get_value() - expected)
    state = get_values(trainer.state)
    np.testing.assert_allclose(state["g_W1_average"], expected, atol=1e-6)
    assert abs(state["g_W1_average"] - state["g_W1"]).max() > 1e-4
    np.testing.assert_equal({name: state[name] for name in plain.state}, get_values(plain.state))


def test_a_run_with_every_option_resumes_and_samples_its_average(train, recipe, tmp_path):
    changes = {"optimiser": "adam", "learning_rate": 1e-3, "average_steps": 50}
    recipe = replace(recipe, updates="alternating", discriminator_steps=2, **changes)
    train(tmp_path / "broken", 11, recipe=recipe)
    train(tmp_path / "broken", 13, recipe=recipe)
    whole, run = train(tmp_path / "whole", 13, recipe=recipe), load_run(tmp_path / "broken")
    np.testing.assert_equal(run.state, whole.state)

    for weights in run.state, run.best:
        weights["g_W2_average"][:], weights["g_b2_average"][:] = 0, 0
    assert (run.sample(3, backend="numpy") == 0.5).all()
