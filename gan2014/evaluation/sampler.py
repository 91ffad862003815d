"""Drawing any number of samples from a model, a block at a time."""

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from gan2014.errors import InputError, require_integer
from gan2014.models.chain import ChainModel
from gan2014.models.model import Model
from gan2014.seeds import Purpose, derive
from gan2014.threads import one_blas_thread

MAX_SAMPLES = 1_000_000
BLOCK_ROWS = 1000  # Part of what a seed means: each block is one step of the random stream.
CHAIN_BLOCK_ROWS = 10_000  # Markov chains start afresh in each block, and the table takes one.


class Sampler:
    """Samples from the model's weights as they are at each call, on a random stream of its own."""

    def __init__(self, model: Model, backend: str) -> None:
        self._model = model
        self._random = mg.RandomStreams(0)
        rows = T.lscalar("n")
        conditions = T.matrix("conditions", dtype=model.dtype) if model.conditions else None
        samples = model.generate(rows, self._random, conditions=conditions)
        inputs = [rows] if conditions is None else [rows, conditions]
        self._block = mg.function(inputs, samples, backend=backend)

    @one_blas_thread()
    def __call__(self, count: int, seed: int, conditions: np.ndarray | None = None) -> np.ndarray:
        """The samples cycle through the rows of `conditions`: by default, through the classes."""
        count = require_integer("the number of samples", count, 1, MAX_SAMPLES)
        if conditions is None and self._model.conditions:
            conditions = np.eye(self._model.conditions)
        elif conditions is not None and not self._model.conditions:
            raise InputError("this model is not conditional")
        self._random.seed(derive(seed, Purpose.SAMPLING))
        samples = np.empty((count, self._model.pixels), self._model.dtype)
        block_rows = CHAIN_BLOCK_ROWS if isinstance(self._model, ChainModel) else BLOCK_ROWS
        for start in range(0, count, block_rows):
            rows = np.arange(start, min(start + block_rows, count))
            given = [] if conditions is None else [conditions[rows % len(conditions)]]
            samples[rows] = self._block(len(rows), *given)
        return samples
