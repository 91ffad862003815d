"""PyTensor, with static shapes, trusted inputs, and draws from NumPy's quickest generator."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt

import gan2014
from benchmarks import tutorials
from benchmarks.runners import Arrays, Job, Problem, formulas
from benchmarks.runners.formulas import DROPOUT, LAYERS, NOISE, PARZEN_BLOCK
from benchmarks.tutorials.pytensor_names import theano

pytensor.config.floatX = "float32"
XP = SimpleNamespace(
    **{name: getattr(pt, name) for name in ("tanh", "exp", "sqrt", "sigmoid", "softplus", "max")},
    relu=lambda x: pt.maximum(x, 0),
    logsumexp=pt.logsumexp,
    equal=pt.eq,
    concatenate=pt.concatenate,
    float32=lambda x: x.astype("float32"),
    affine=lambda x, w, b: pt.dot(x, w) + b,
    back=lambda d, w: pt.dot(d, w.T),
)
function = partial(pytensor.function, trust_input=True, mode="NUMBA")
RNG = np.random.Generator(np.random.SFC64(0))


def like(array: np.ndarray) -> Any:
    return pt.tensor(dtype=array.dtype.name, shape=array.shape)


def shared(arrays: Arrays) -> dict[str, Any]:
    return {name: pytensor.shared(array, shape=array.shape) for name, array in arrays.items()}


def noise(shape: tuple[int, ...]) -> np.ndarray:
    return (RNG.random(shape, np.float32) - 0.5) * (2 * NOISE)


def gan(problem: Problem) -> Job:
    n, momentum = problem["batch"], np.float32(problem["momentum"])
    images = gan2014.load_mnist().train.reshape(-1, 784)
    start = formulas.regroup(problem["start"], 240)
    start |= {name: np.zeros((), np.float32) for name in ("d_loss", "g_loss")}
    state = shared(start)
    pixels, rate, (z, *masks) = like(images[:n]), pt.fscalar(), map(like, problem["draws"][0])
    losses, pairs = formulas.game(XP, state, XP.float32(pixels) / 255, z, masks, n)
    updates = {"d_loss": state["d_loss"] + losses[0], "g_loss": state["g_loss"] + losses[1]}
    for (weight, bias), (a, d) in zip(LAYERS, pairs, strict=True):
        for name, gradient in (weight, pt.dot(a.T, d)), (bias, d.sum(0, acc_dtype="float32")):
            change = momentum * state[f"{name}_velocity"] - rate * gradient
            updates |= {f"{name}_velocity": change, name: state[name] + change}
    step = function([pixels, rate, z, *masks], updates=[(state[k], v) for k, v in updates.items()])
    taken = 0

    def draw() -> list[np.ndarray]:
        masks = [
            RNG.integers(2**16, size=(2 * n, w), dtype="u2") < round(k * 2**16) for w, k in DROPOUT
        ]
        return [noise((n, 100)), *masks]

    def call(draws: Any = None) -> None:
        nonlocal taken
        rate = formulas.learning_rate(int(problem["start"]["steps"]) + taken)
        rows = problem["order"][taken * n : (taken + 1) * n]
        step(images[rows], np.asarray(rate, np.float32), *(draws or draw()))
        taken += 1

    def reset() -> None:
        nonlocal taken
        taken = 0
        for name, array in start.items():
            state[name].set_value(array)

    def check() -> Arrays:
        for draws in problem["draws"]:
            call(draws)
        arrays = {name: variable.get_value() for name, variable in state.items()}
        return formulas.regroup(arrays, 5) | {name: arrays[name] for name in ("d_loss", "g_loss")}

    return Job(call, check, reset)


def classifier(problem: Problem) -> Job:
    named = shared(problem["start"])
    parameters = list(named.values())
    velocities = list(shared({name: 0 * w for name, w in problem["start"].items()}).values())
    inputs, labels = problem["x"], problem["y"]
    x, y = like(inputs), like(labels)
    logs = pt.special.log_softmax(formulas.logits(XP, parameters, x), axis=1)
    loss = -logs[np.arange(len(labels)), y].mean()
    updates = []
    for p, v, gradient in zip(parameters, velocities, pt.grad(loss, parameters), strict=True):
        change = problem["momentum"] * v - problem["rate"] * gradient
        updates += [(v, change), (p, p + change)]
    step = function([x, y], loss, updates=updates)

    def reset() -> None:
        for p, v, value in zip(parameters, velocities, problem["start"].values(), strict=True):
            p.set_value(value)
            v.set_value(0 * value)

    def check() -> Arrays:
        losses = formulas.numbered([step(inputs, labels) for _ in range(problem["steps"])])
        return {name: p.get_value() for name, p in named.items()} | losses

    return Job(lambda: step(inputs, labels), check, reset)


def formula(problem: Problem) -> Job:
    arrays = problem["inputs"]
    inputs = [like(array) for array in arrays]
    f = function(inputs, getattr(formulas, problem["name"])(XP, *inputs))
    return Job(lambda: f(*arrays), lambda: formulas.numbered(f(*arrays)))


def sampling(problem: Problem) -> Job:
    z = like(problem["z"])
    sample = function([z], formulas.generator(XP, shared(problem["weights"]), z)[-1])
    return Job(lambda: sample(noise(z.type.shape)), lambda: {"samples": sample(problem["z"])})


def parzen(problem: Problem) -> Job:
    images, samples = problem["images"], problem["samples"]
    inputs = [like(images[:PARZEN_BLOCK]), like(samples), like(samples[:, 0])]
    sums = function(inputs, formulas.parzen_sums(XP, *inputs, problem["sigma"]))

    def score() -> Arrays:
        half_lengths = np.einsum("ij,ij->i", samples, samples) / 2
        blocks = np.split(images, len(images) // PARZEN_BLOCK)
        return formulas.parzen_densities([sums(b, samples, half_lengths) for b in blocks], problem)

    return Job(score, score)


def tutorial(problem: Problem) -> Job:
    pytensor.config.mode = "NUMBA"
    return tutorials.job(problem, theano)
