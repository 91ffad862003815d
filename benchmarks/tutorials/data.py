"""What the programs train on: a few MNIST digits, and weights from a fixed seed."""

from functools import cache

import numpy as np

from gan2014.data.datasets import MNIST_FOLDER
from gan2014.data.formats import read_array

BATCHES = 3


def digits(count: int, pixels: int = 784) -> tuple[np.ndarray, np.ndarray]:
    """Rows of pixels between 0 and 1, and their labels. Fewer pixels are taken from the middle."""
    images, labels = (_mnist(part)[:count] for part in ("images-idx3", "labels-idx1"))
    start = min(400, 784 - pixels)
    return images.reshape(count, -1)[:, start : start + pixels].astype("float32") / 255, labels


@cache
def _mnist(part: str) -> np.ndarray:
    return read_array(MNIST_FOLDER / f"t10k-{part}-ubyte.gz")


def weights(*shape: int) -> np.ndarray:
    bound = np.sqrt(6 / sum(shape))
    return np.random.default_rng(shape).uniform(-bound, bound, shape).astype("float32")
