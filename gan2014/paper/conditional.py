"""Conditional MNIST (Mirza and Osindero, 2014): its row of Table 1, and a row for each digit."""

from pathlib import Path
from typing import Any

import numpy as np

import minigrad as mg
from gan2014.data.datasets import MNIST_FOLDER, load_mnist
from gan2014.data.formats import read_array
from gan2014.errors import InputError, require_integer
from gan2014.evaluation.classifier import Classifier
from gan2014.evaluation.protocol import SAMPLES
from gan2014.figures.sheet import save_sheet
from gan2014.files import PathLike, save_json
from gan2014.models.catalogue import find_recipe
from gan2014.models.conditional import ConditionalRecipe
from gan2014.models.model import Training
from gan2014.paper.report import default_folder, provenance
from gan2014.paper.rows import trained_row
from gan2014.paper.table_text import format_table1
from gan2014.run.progress import Progress
from gan2014.run.record import load_run
from gan2014.threads import one_blas_thread

REPORT, DIGITS = "conditional.json", "digits.png"
CLASSES, COLUMNS = 10, 20


@one_blas_thread()
def conditional(
    out: PathLike | None = None,
    *,
    quick: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    recipe: Training | str = "conditional",
    backend: str = "auto",
    validation_only: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Start, resume or extend the experiment, and return what it writes to conditional.json.

    With `validation_only`, no test image is scored and conditional.json is not written.
    """
    recipe, backend = find_recipe(recipe), mg.resolve_backend(backend)
    if not isinstance(recipe, ConditionalRecipe) or recipe.conditions != CLASSES:
        raise InputError(f"this experiment needs a conditional recipe for {CLASSES} classes")
    if epochs is None:
        epochs = recipe.quick_epochs if quick else recipe.full_epochs
    epochs = require_integer("epochs", epochs, 1)
    folder = Path(out or default_folder(recipe.label, seed=seed, quick=quick))
    row = trained_row(folder, recipe, epochs, seed, backend, validation_only, progress)

    samples = load_run(folder).sample(SAMPLES, seed=seed, backend=backend)  # 0, 1, ... 9, 0, ...
    by_digit = samples.reshape(-1, CLASSES, *samples.shape[1:]).swapaxes(0, 1)
    save_sheet(folder / DIGITS, np.concatenate(by_digit[:, :COLUMNS]), COLUMNS)
    report = {
        "results": row.report["results"],
        "labels": _agreement(by_digit, validation_only, backend),
        **provenance("conditional", backend, epochs=epochs, seed=seed),
    }
    if recipe.label == "custom":
        report["command"] = None
    if not validation_only:
        save_json(folder / REPORT, report)
    Progress(progress).say(f"The results, and a row for each digit in {DIGITS}, are in {folder}.")
    return report


def _agreement(by_digit: np.ndarray, validation_only: bool, backend: str) -> dict[str, Any]:
    """How often a classifier sees the digit that was asked for, and how good a classifier it is."""
    mnist = load_mnist()
    assert mnist.train_labels is not None
    judge = Classifier(mnist.train, mnist.train_labels, backend)
    shares = [float(np.mean(judge(images) == digit)) for digit, images in enumerate(by_digit)]
    images, labels = mnist.valid, mnist.valid_labels
    if not validation_only:
        images, labels = mnist.test, read_array(MNIST_FOLDER / "t10k-labels-idx1-ubyte.gz")
    return {
        "agreement": float(np.mean(shares)),
        "agreement_by_digit": shares,
        "classifier_accuracy": float(np.mean(judge(images) == labels)),
        "classifier_split": "validation" if validation_only else "test",
    }


def format_conditional(report: dict[str, Any]) -> str:
    labels = report["labels"]
    lines = [
        f"{'Digit asked for':17}" + "".join(f"{digit:6}" for digit in range(CLASSES)),
        f"{'Seen as such, %':17}"
        + "".join(f"{100 * s:6.1f}" for s in labels["agreement_by_digit"]),
        f"A classifier sees the digit asked for in {labels['agreement']:.1%} of the samples.",
        f"It gets {labels['classifier_accuracy']:.1%} of the {labels['classifier_split']} images "
        "right.",
    ]
    return "\n".join([format_table1(report), "", *lines])
