"""The Parzen window estimate: the log of a mean of Gaussians centred on the samples.

Since -|x - s|^2 / 2 = x.s - |x|^2 / 2 - |s|^2 / 2, all the work is one matrix product, which every
sigma shares, and a log-sum-exp.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from gan2014.data.images import as_rows
from gan2014.threads import one_blas_thread

IMAGE_BLOCK = 1000
SAMPLE_BLOCK = 2500
GROUP = 56  # Pixels per completed square: see _operand.
# exp of less than this cannot change a sum that holds a 1, and would be a slow subnormal.
NEGLIGIBLE = -60.0


@one_blas_thread()
def log_densities(
    samples: np.ndarray, images: np.ndarray, sigmas: Sequence[float], backend: str
) -> np.ndarray:
    """Each image's log density under each sigma: float64, of shape (sigmas, images)."""
    precisions = 1 / np.square(np.asarray(sigmas, np.float64))[:, None]
    # Distances do not depend on the origin, and float32 loses least when it is amid the data.
    origin = as_rows(samples[:100]).mean(axis=0)
    blocks = [slice(start, start + IMAGE_BLOCK) for start in range(0, len(images), IMAGE_BLOCK)]
    lefts = [_operand(images[block], origin, left=True) for block in blocks]
    kernel_sums = _compile(len(sigmas), backend)
    totals = np.full((len(sigmas), len(images)), -np.inf)
    with _true_float32():
        for start in range(0, len(samples), SAMPLE_BLOCK):
            right = _operand(samples[start : start + SAMPLE_BLOCK], origin, left=False)
            for block, left in zip(blocks, lefts, strict=True):
                peak, *sums = kernel_sums(left, right, *precisions[:, 0])
                part = np.log(sums, dtype=np.float64) + precisions * np.minimum(peak, 0)
                totals[:, block] = np.logaddexp(totals[:, block], part)
    return totals - math.log(len(samples)) + len(origin) / 2 * np.log(precisions / (2 * math.pi))


def nearest_distances(candidates: np.ndarray, images: np.ndarray, backend: str) -> np.ndarray:
    """Each image's Euclidean distance to the nearest of the candidates."""
    origin = as_rows(candidates[:100]).mean(axis=0)
    left = _operand(images, origin, left=True)
    blocks = np.array_split(candidates, math.ceil(len(candidates) / SAMPLE_BLOCK))
    with _true_float32():
        peaks = [_compile(0, backend)(left, _operand(b, origin, left=False))[0] for b in blocks]
    return np.sqrt(np.maximum(-2 * np.max(peaks, axis=0), 0))


def _operand(pixels: np.ndarray, origin: np.ndarray, *, left: bool) -> np.ndarray:
    """Float32 rows such that a left row times a right row is -|x - s|^2 / 2.

    Each group of pixels is followed by two columns that complete its square: (-|x|^2 / 2, 1) on
    the left and (1, -|s|^2 / 2) on the right. Subtracting the squares once, at the end, would let
    the running sum grow far larger than the distance, and float32 would round it accordingly.
    """
    rows = as_rows(pixels)
    rows -= origin
    groups = np.array_split(rows, math.ceil(rows.shape[1] / GROUP), axis=1)
    ones = np.ones((len(rows), 1), np.float32)
    columns: list[np.ndarray] = []
    for group in groups:
        square = -0.5 * np.vecdot(group, group)[:, None]
        columns += [group, square, ones] if left else [group, ones, square]
    return np.hstack(columns)


@cache
def _compile(sigma_count: int, backend: str) -> mg.Function:
    """Per image: the exponent of its nearest sample, and each sigma's sum relative to that one."""
    x, s = T.matrix("images", dtype="float32"), T.matrix("samples", dtype="float32")
    precisions = [T.scalar(f"precision{i}", dtype="float32") for i in range(sigma_count)]
    exponents = T.dot(x, s.T)
    peak = exponents.max(axis=1)
    gap = exponents - peak.dimshuffle(0, "x")
    sums = [T.exp(T.maximum(gap * p, NEGLIGIBLE)).sum(axis=1) for p in precisions]
    return mg.function([x, s, *precisions], [peak, *sums], backend=backend)


@contextmanager
def _true_float32() -> Iterator[None]:
    """TF32 may train a model, but its three digits are too few to score one."""
    allowed, mg.config.cuda_tf32 = mg.config.cuda_tf32, False
    try:
        yield
    finally:
        mg.config.cuda_tf32 = allowed
