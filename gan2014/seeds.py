"""One seed, split into independent streams, so that evaluating never disturbs training."""

from enum import IntEnum

import numpy as np

from gan2014.errors import require_integer


class Purpose(IntEnum):
    # Stored runs resume on these numbers: add new ones, never renumber.
    WEIGHTS = 0
    SHUFFLING = 1
    TRAINING = 2
    SAMPLING = 3


def derive(seed: int, purpose: Purpose, index: int = 0) -> int:
    """A 63-bit seed for one purpose."""
    entropy = require_integer("the seed", seed, 0)
    sequence = np.random.SeedSequence(entropy, spawn_key=(purpose, index))
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1
