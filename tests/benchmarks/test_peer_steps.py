"""The hand-derived steps that the peers run must keep up with the models."""

from dataclasses import replace

import numpy as np
import pytest

import gan2014
from benchmarks.measure import check_agreement
from benchmarks.runners import build
from benchmarks.steps import training_step

torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def restore_subnormals():
    yield
    torch.set_flush_denormal(False)  # Importing the runner sets it, for every later test too.


def small(name):
    recipe = replace(gan2014.RECIPES[name], batch_size=8)
    if recipe.model == "adversarial":
        # With fewer channels, dropout would empty whole windows, whose maxout pieces then tie.
        recipe = recipe.first_stage().narrowed(0.125 if name == "cifar-conv" else 0.04)
        # From the published ±0.005, so narrow a D would have gradients that rounding swamps.
        layers = (replace(layer, init_range=0.1) for layer in recipe.discriminator)
        return replace(recipe, discriminator=tuple(layers))
    return replace(recipe, hidden=(12, 10)) if name in ("dbn", "cae", "gsn") else recipe


@pytest.mark.parametrize(
    "name", ["paper", "tfd", "cifar-dense", "cifar-conv", "conditional", "dbn", "cae", "gsn", "vae"]
)
def test_pytorch_takes_the_trainers_step(name):
    recipe, rng = small(name), np.random.default_rng(0)
    images = rng.integers(256, size=(16, recipe.build().pixels), dtype="uint8")
    labelled = rng.integers(10, size=16), np.eye(10, dtype="float32")
    problem = training_step(recipe, images, *labelled * (name == "conditional"))
    results = {runner: build(runner, problem).check() for runner in ("numpy", "torch")}
    assert check_agreement(results, problem)["torch"] < 5e-3
