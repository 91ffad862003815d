"""Evidence on whether a Parzen score was bought with blur, collapse or copying."""

from typing import Any

import numpy as np

from gan2014.data.datasets import Dataset
from gan2014.data.images import as_rows
from gan2014.evaluation.classifier import Classifier
from gan2014.evaluation.density import nearest_distances

NEIGHBOUR_QUERIES = 1000
GREY = 0.1, 0.9  # Blur moves pixels into this range.


def check_samples(
    samples: np.ndarray, dataset: Dataset, split: str, backend: str
) -> dict[str, Any]:
    """The same measures of the samples and of the real images in `split`, "valid" or "test"."""
    sets = {"samples": samples, "real": getattr(dataset, split)}
    checks: dict[str, Any] = {"real_split": split, "nearest_distance": {}, "grey_share": {}}
    for name, images in sets.items():
        spread = images[:: max(1, len(images) // NEIGHBOUR_QUERIES)]
        distances = nearest_distances(dataset.train, spread, backend)
        checks["nearest_distance"][name] = float(distances.mean())
        pixels = as_rows(images)
        checks["grey_share"][name] = float(np.mean((pixels > GREY[0]) & (pixels < GREY[1])))
    if dataset.train_labels is not None and dataset.valid_labels is not None:
        judge = Classifier(dataset.train, dataset.train_labels, backend)
        checks["model_labelled_shares"] = {name: judge.shares(sets[name]) for name in sets}
        checks["classifier_accuracy"] = float(np.mean(judge(dataset.valid) == dataset.valid_labels))
    return checks


def format_checks(checks: dict[str, Any]) -> list[str]:
    real = {"test": "Test images", "valid": "Validation images"}[checks["real_split"]]
    shares = checks.get("model_labelled_shares")
    rows = [f"{'':17}   Nearest training image   Grey pixels"]
    for name, title in ("samples", "Samples"), ("real", real):
        distance, grey = checks["nearest_distance"][name], checks["grey_share"][name]
        rows.append(f"{title:17}   {distance:22.2f}   {grey:11.1%}")
    if shares:
        rows += ["", f"{'Digit, %':17}" + "".join(f"{d:6}" for d in range(len(shares["real"])))]
        for name, title in ("samples", "Samples"), ("real", real):
            rows.append(f"{title:17}" + "".join(f"{100 * share:6.1f}" for share in shares[name]))
        rows.append(
            "Digits are model-labelled, by a classifier that gets "
            f"{checks['classifier_accuracy']:.1%} of the validation images right."
        )
    return rows
