import numpy as np

import gan2014
import minigrad as mg
import minigrad.tensor as T
from gan2014 import Dense, Recipe

RECIPE = Recipe(
    generator=(Dense(14, "relu", 0.3), Dense(12, "relu", 0.3), Dense(49, "sigmoid", 0.3)),
    discriminator=(
        Dense(16, "maxout", 0.2, pieces=5, keep=0.8),
        Dense(7, "maxout", 0.2, pieces=5, keep=0.5),
        Dense(1, "sigmoid", 0.2, keep=0.5),
    ),
    noise_size=8,
    batch_size=20,
)
IMAGES = np.random.default_rng(0).integers(256, size=(100, 7, 7), dtype="uint8")


def small_trainer(backend="cuda"):
    return gan2014.Trainer(RECIPE, IMAGES, backend=backend)


def compile_like(formula, *arrays, backend="cuda"):
    inputs = [T.tensor(a.ndim, dtype=a.dtype) for a in arrays]
    return mg.function(inputs, formula(*inputs), backend=backend)


def assert_agrees(formula, *arrays, reference="numpy", rtol=1e-5):
    """`formula` gives a list. Of two calls, the second is a replay."""
    expected = compile_like(formula, *arrays, backend=reference)(*arrays)
    on_cuda = compile_like(formula, *arrays)
    for _ in range(2):
        for at, (got, wanted) in enumerate(zip(on_cuda(*arrays), expected, strict=True)):
            if wanted.dtype.kind == "f":
                np.testing.assert_allclose(got, wanted, rtol, rtol, err_msg=f"{at}", strict=True)
            else:
                np.testing.assert_array_equal(got, wanted, err_msg=f"{at}", strict=True)
