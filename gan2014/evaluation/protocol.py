"""How the paper turns Parzen densities into a score: the samples, the splits and sigma."""

import math
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

import minigrad as mg
from gan2014.data.datasets import Dataset, load_mnist, load_split
from gan2014.data.images import Images, Source, check_alike
from gan2014.data.layout import unflattened
from gan2014.data.sizing import SizeLike
from gan2014.errors import InputError
from gan2014.evaluation.density import log_densities

SAMPLES = 10_000
VALIDATION_IMAGES = 1_000
SIGMAS = np.logspace(-1, 0, 10)
TABLE_DATASETS = "mnist", "tfd"  # Scored on that grid alone, edges included, as in the paper.
MIN_SIGMA, MAX_SIGMA = 1e-3, 1e6  # Below, float32's error in a distance swamps the score.
OTHER_DATA = "the test images and sigma were not set by the table's protocol"


def estimate(scores: np.ndarray | list[float]) -> dict[str, float]:
    """The mean and its standard error."""
    return {
        "mean": float(np.mean(scores)),
        "stderr": float(np.std(scores)) / math.sqrt(len(scores)),
    }


@dataclass(frozen=True, eq=False)
class Score:
    """A Parzen score. `caveat` says why it cannot stand beside Table 1, if it cannot."""

    per_image: np.ndarray = field(repr=False)
    sigma: float
    samples: int
    caveat: str | None

    @property
    def mean(self) -> float:
        return float(self.per_image.mean())

    @property
    def stderr(self) -> float:
        return estimate(self.per_image)["stderr"]

    @property
    def comparable(self) -> bool:
        return self.caveat is None

    def to_dict(self) -> dict[str, Any]:
        names = "mean", "stderr", "sigma", "samples", "comparable", "caveat"
        return {name: getattr(self, name) for name in names} | {"images": len(self.per_image)}

    def __str__(self) -> str:
        verdict = "Comparable with Table 1."
        if not self.comparable:
            verdict = f"Not comparable with Table 1: {self.caveat}."
        return (
            f"{self.mean:.2f} ± {self.stderr:.2f} (sigma {self.sigma:.4g}, {self.samples:,} "
            f"samples, {len(self.per_image):,} test images)\n{verdict}"
        )


def parzen(
    samples: Source,
    *,
    protocol: str | None = None,
    test: Source | None = None,
    valid: Source | None = None,
    sigma: float | None = None,
    size: SizeLike | None = None,
    backend: str = "auto",
) -> Score:
    """Score samples: by `protocol="mnist"`, or on `test` with either `valid` or `sigma`.

    Each set is whatever `load_dataset` reads. One that has splits gives its training images as
    `samples`, and its own as `test` or `valid`. `size` resizes all three.
    """
    given = tuple(option is not None for option in (protocol, test, valid, sigma))
    if given not in ((1, 0, 0, 0), (0, 1, 1, 0), (0, 1, 0, 1)):
        raise InputError("give either protocol alone, or test with one of valid and sigma")
    if protocol not in (None, "mnist"):
        raise InputError(f"there is no protocol called {protocol!r}; the only one is 'mnist'")
    if protocol and size is not None:
        raise InputError("the protocol scores images as they are, so it takes no size")
    if sigma is not None and not MIN_SIGMA <= sigma <= MAX_SIGMA:
        raise InputError(f"sigma must be from {MIN_SIGMA:g} to {MAX_SIGMA:g}, not {sigma}")
    backend = mg.resolve_backend(backend)
    centres = load_split(samples, "train", "the samples", size)
    if test is None:
        mnist = load_mnist()
        check_alike(centres, Images("MNIST", mnist.test))
        return score_on_test(centres.pixels, mnist, backend)

    sets = [centres, load_split(test, "test", "the test images", size)]
    if valid is not None:
        sets.append(load_split(valid, "valid", "the validation images", size))
    kernels, images, *held_out = _in_one_layout(sets)
    if sigma is None:
        _, sigma = search_sigma(kernels, held_out[0], backend)
    [per_image] = log_densities(kernels, images, [sigma], backend)
    return Score(per_image, float(sigma), len(kernels), OTHER_DATA)


def score_on_validation(samples: np.ndarray, dataset: Dataset, backend: str) -> tuple[float, float]:
    """The best mean on the first validation images, and its sigma."""
    valid = dataset.valid[:VALIDATION_IMAGES]
    return choose_sigma(samples, valid, dataset.name, backend)


def choose_sigma(
    samples: np.ndarray, valid: np.ndarray, dataset_name: str, backend: str
) -> tuple[float, float]:
    """The best mean on all of `valid`, and its sigma."""
    if dataset_name not in TABLE_DATASETS:
        return search_sigma(samples, valid, backend)
    means = log_densities(samples, valid, SIGMAS.tolist(), backend).mean(axis=1)
    return float(means.max()), float(SIGMAS[means.argmax()])


def score_on_test(samples: np.ndarray, dataset: Dataset, backend: str) -> Score:
    """Table 1's score: sigma from the validation images, then the whole test set."""
    _, sigma = score_on_validation(samples, dataset, backend)
    [per_image] = log_densities(samples, dataset.test, [sigma], backend)
    caveat = f"it uses {SAMPLES:,} samples, not {len(samples):,}, and the count moves the score"
    if dataset.name not in TABLE_DATASETS:
        return Score(per_image, sigma, len(samples), OTHER_DATA)
    return Score(per_image, sigma, len(samples), None if len(samples) == SAMPLES else caveat)


def search_sigma(samples: np.ndarray, valid: np.ndarray, backend: str) -> tuple[float, float]:
    """The best mean and its sigma. The paper's grid is continued until that is not at an edge."""
    means: dict[float, float] = {}
    sigmas = SIGMAS
    while sigmas[0] >= MIN_SIGMA * 0.99 and sigmas[-1] <= MAX_SIGMA:
        scores = log_densities(samples, valid, sigmas.tolist(), backend).mean(axis=1)
        means |= zip(sigmas.tolist(), scores.tolist(), strict=True)
        best = max(means, key=means.__getitem__)
        if min(means) * 1.01 < best < max(means) * 0.99:
            return means[best], best
        sigmas = sigmas / 10 if best < SIGMAS[1] else sigmas * 10
    raise InputError(
        f"no sigma from {MIN_SIGMA:g} to {MAX_SIGMA:g} is best: the validation images may be "
        "among the samples, or their values may need scaling to 0..1"
    )


def _in_one_layout(sets: list[Images]) -> list[np.ndarray]:
    """Check that the sets go together. Flat rows are given the shape of any set that has one."""
    for first, second in combinations(sets, 2):
        check_alike(first, second)
    arrays = [images.pixels for images in sets]
    size = next(((a.shape[2], a.shape[1]) for a in arrays if a.ndim > 2), None)
    return [unflattened(a, size) if size and a.ndim == 2 else a for a in arrays]
