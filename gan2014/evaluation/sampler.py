"""Drawing any number of samples from a model, a block at a time."""

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from gan2014.errors import require_integer
from gan2014.models.game import Game
from gan2014.seeds import Purpose, derive

MAX_SAMPLES = 1_000_000
BLOCK_ROWS = 1000  # Part of what a seed means: each block is one step of the random stream.


class Sampler:
    """Samples from the model's weights as they are at each call, on a random stream of its own."""

    def __init__(self, model: Game, backend: str) -> None:
        self._model = model
        self._random = mg.RandomStreams(0)
        rows = T.lscalar("n")
        self._block = mg.function([rows], model.generate(rows, self._random), backend=backend)

    def __call__(self, count: int, seed: int) -> np.ndarray:
        count = require_integer("the number of samples", count, 1, MAX_SAMPLES)
        self._random.seed(derive(seed, Purpose.SAMPLING))
        samples = np.empty((count, self._model.pixels), self._model.dtype)
        for start in range(0, count, BLOCK_ROWS):
            block = samples[start : start + BLOCK_ROWS]
            block[:] = self._block(len(block))
        return samples
