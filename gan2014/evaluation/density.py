"""The Parzen window estimate: the log of a mean of Gaussians centred on the samples.

With |x - s|^2 / 2 = |x|^2 / 2 - (x.s - |s|^2 / 2), all the work is one matrix product, which every
sigma shares, and a log-sum-exp.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import minigrad as mg
import minigrad.tensor as T
import numpy as np

from gan2014.data.images import as_rows, full_scale

IMAGE_BLOCK = 1000
SAMPLE_BLOCK = 2500
# exp of less than this cannot change a sum that holds a 1, and would be a slow subnormal.
NEGLIGIBLE = -60.0


def log_densities(
    samples: np.ndarray, images: np.ndarray, sigmas: Sequence[float], backend: str
) -> np.ndarray:
    """Each image's log density under each sigma: float64, of shape (sigmas, images)."""
    precisions = 1 / np.square(np.asarray(sigmas, np.float64))[:, None]
    # Distances do not depend on the origin, and float32 loses least when it is amid the data.
    origin = samples[:SAMPLE_BLOCK].mean(axis=0, dtype=np.float64).ravel() / full_scale(samples)
    x, half_x = _centred(images, origin)
    kernel_sums = _compile(len(sigmas), backend)
    totals = np.full((len(sigmas), len(x)), -np.inf)
    with _true_float32():
        for first in range(0, len(samples), SAMPLE_BLOCK):
            s, half_s = _centred(samples[first : first + SAMPLE_BLOCK], origin)
            for start in range(0, len(x), IMAGE_BLOCK):
                block = slice(start, start + IMAGE_BLOCK)
                peak, *sums = kernel_sums(x[block], s, half_s, *precisions[:, 0])
                nearest = np.maximum(half_x[block] - peak, 0)
                part = np.log(sums, dtype=np.float64) - precisions * nearest
                totals[:, block] = np.logaddexp(totals[:, block], part)
    return totals - math.log(len(samples)) + x.shape[1] / 2 * np.log(precisions / (2 * math.pi))


def _centred(pixels: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Float32 rows measured from `origin`, and half of each one's squared length."""
    rows = as_rows(pixels)
    rows -= origin.astype(np.float32)
    return rows, np.einsum("ij,ij->i", rows, rows, dtype=np.float64) / 2


@cache
def _compile(sigma_count: int, backend: str) -> mg.Function:
    """Per image: its largest closeness to a sample, and each sigma's sum relative to that."""
    x, s = T.matrix("images", dtype="float32"), T.matrix("samples", dtype="float32")
    half_s = T.vector("half_squared_lengths", dtype="float32")
    precisions = [T.scalar(f"precision{i}", dtype="float32") for i in range(sigma_count)]
    closeness = T.dot(x, s.T) - half_s
    peak = closeness.max(axis=1)
    gap = closeness - peak.dimshuffle(0, "x")
    sums = [T.exp(T.maximum(gap * p, NEGLIGIBLE)).sum(axis=1) for p in precisions]
    return mg.function([x, s, half_s, *precisions], [peak, *sums], backend=backend)


@contextmanager
def _true_float32() -> Iterator[None]:
    """TF32 may train a model, but its three digits are too few to score one."""
    allowed, mg.config.cuda_tf32 = mg.config.cuda_tf32, False
    try:
        yield
    finally:
        mg.config.cuda_tf32 = allowed
