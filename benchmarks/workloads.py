"""What is timed: each workload's starting arrays and draws, the same for every runner."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gan2014
import minigrad as mg
from benchmarks.runners import Problem
from gan2014.seeds import Purpose, derive
from gan2014.training.sgd import momentum
from gan2014.training.trainer import get_values

TRAINED_EPOCHS = 50
CHECKED_STEPS = 2  # The second is the first to use the momentum.
NOISE = math.sqrt(3)


def mnist(batch: int = 100, run: Path | None = None) -> Problem:
    """The paper's step, from fresh weights or from those in `run`, which is trained if absent."""
    recipe = replace(gan2014.RECIPES["paper"], batch_size=batch)
    dataset = gan2014.load_mnist()
    trainer = gan2014.Trainer(recipe, dataset.train, backend="numpy")
    epoch = 1
    if run is not None:
        if not run.exists():
            gan2014.train(dataset, run, epochs=TRAINED_EPOCHS)
        stored = gan2014.load_run(run)
        if (stored.recipe.label, stored.seed, stored.epochs) != ("paper", 0, TRAINED_EPOCHS):
            raise gan2014.RunError(
                f"expected the paper's recipe, seed 0, {TRAINED_EPOCHS} epochs, not {stored}"
            )
        stored.restore(trainer.state, stored.state)
        epoch += TRAINED_EPOCHS
    trainer.start_epoch(epoch)
    start = get_values(trainer.state)

    # The trainer's own draws, in its order, so that the step that is checked is the one timed.
    random = mg.RandomStreams()
    random.state.set_value(start["random"])
    layers = (784, 0.8), (240, 0.5), (240, 0.5)
    real = [random.binomial((batch, n), p=keep, dtype="bool") for n, keep in layers]
    z = random.uniform((batch, 100), -NOISE, NOISE)
    fake = [random.binomial((batch, n), p=keep, dtype="bool") for n, keep in layers]
    masks = [mg.tensor.concatenate(pair) for pair in zip(real, fake, strict=True)]
    draw = mg.function([], [z, *masks], backend="numpy")
    return {
        "kind": "gan",
        "batch": batch,
        "epoch": epoch,
        "momentum": momentum(recipe, epoch),
        "order": trainer.order.get_value(),
        "start": start,
        "draws": [draw() for _ in range(CHECKED_STEPS)],
        # Rounding can tip a ReLU or a maxout unit the other way, which reroutes a whole gradient.
        "tolerance": 0.02,
    }


def classifier(widths: tuple[int, ...], batch: int) -> Problem:
    """Tanh layers, a softmax's cross-entropy and momentum SGD, on one batch of dense noise."""
    rng = np.random.default_rng(0)
    start = {}
    for i, (inputs, outputs) in enumerate(pairwise(widths)):
        start[f"W{i}"] = rng.standard_normal((inputs, outputs), np.float32) / math.sqrt(inputs)
        start[f"b{i}"] = np.zeros(outputs, np.float32)
    return {
        "kind": "classifier",
        "start": start,
        "x": rng.standard_normal((batch, widths[0]), np.float32),
        "y": rng.integers(widths[-1], size=batch),
        "rate": 0.01,
        "momentum": 0.9,
        "steps": CHECKED_STEPS,
    }


def formula(name: str, inputs: int) -> Problem:
    """The function of this name in `formulas`, on matrices of noise."""
    arrays = np.random.default_rng(0).standard_normal((inputs, 2000, 2000), np.float32)
    return {"kind": "formula", "name": name, "inputs": list(arrays)}


def sampling() -> Problem:
    random = mg.RandomStreams(derive(0, Purpose.SAMPLING))
    z = mg.function([], random.uniform((1000, 100), -NOISE, NOISE), backend="numpy")()
    start = mnist()["start"]
    weights = {f"g_{kind}{i}": start[f"g_{kind}{i}"] for kind in "Wb" for i in range(3)}
    return {"kind": "sampling", "weights": weights, "z": z}


def parzen() -> Problem:
    dataset = gan2014.load_mnist()
    samples, images = (
        split[:10_000].reshape(-1, 784) / np.float32(255) for split in (dataset.train, dataset.test)
    )
    return {"kind": "parzen", "samples": samples, "images": images, "sigma": 0.17}


class Workload(NamedTuple):
    description: str
    problem: Callable[..., Problem]
    calls: int  # In each round.
    rounds: int = 7


WORKLOADS = {
    "mnist-trained": Workload("MNIST step, batch 100, seed 0 after epoch 50", mnist, 20),
    "mnist-fresh": Workload("MNIST step, batch 100, fresh weights", mnist, 20),
    "mnist-16": Workload("MNIST step, batch 16, fresh weights", partial(mnist, 16), 20),
    "mnist-512": Workload("MNIST step, batch 512, fresh weights", partial(mnist, 512), 4, 5),
    "tanh": Workload(
        "training step, 301-1021-517-263-11 tanh network, batch 97",
        partial(classifier, (301, 1021, 517, 263, 11), 97),
        20,
    ),
    "softmax": Workload(
        "training step, 784-10 softmax regression, batch 600",
        partial(classifier, (784, 10), 600),
        100,
    ),
    "tiny": Workload(
        "training step, 4-8-3 tanh network, batch 8", partial(classifier, (4, 8, 3), 8), 500
    ),
    "chain": Workload(
        "elementwise chain on two 2000 x 2000 matrices", partial(formula, "chain", 2), 3
    ),
    "reduce-0": Workload(
        "sum and max over axis 0 of 2000 x 2000", partial(formula, "reduce_0", 1), 30
    ),
    "reduce-1": Workload(
        "sum and max over axis 1 of 2000 x 2000", partial(formula, "reduce_1", 1), 30
    ),
    "sampling": Workload("1,000 samples from the generator, fresh weights", sampling, 3),
    "parzen": Workload("Parzen score, 10,000 samples and 10,000 images", parzen, 1, 3),
}
