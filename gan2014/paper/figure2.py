"""Figure 2: samples from each model, beside the nearest training images."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import minigrad as mg
from gan2014.data.datasets import Dataset, load_dataset, load_mnist
from gan2014.data.images import as_rows
from gan2014.errors import InputError, require_integer
from gan2014.figures.panels import save_panels
from gan2014.files import PathLike, save_json
from gan2014.models.catalogue import RECIPES
from gan2014.models.preprocessing import preprocessed, viewable
from gan2014.paper.large import (
    FULL_EPOCHS,
    NARROW_WIDTHS,
    narrow_recipe,
    quick_subset,
)
from gan2014.paper.report import default_folder, provenance
from gan2014.paper.tfd import STAND_IN, as_faces
from gan2014.run.loop import train
from gan2014.run.pretrained import load_pretrained
from gan2014.run.progress import Progress
from gan2014.run.record import Entry, Run

ROWS, COLUMNS = 4, 5
BLOCK_ROWS = 2000
GET_TFD = "TFD's keepers give out TFD_48x48.mat on request; name it with --data"
GET_CIFAR = "--data cifar10 downloads CIFAR-10, and --data PATH reads your copy"
CAPTION = (
    "Figure 2. The first 20 samples of each model, none hand-picked. In the frame: the training "
    "image nearest to the sample on its left"
)


class Plan(NamedTuple):
    title: str
    image_shape: tuple[int, ...]
    narrow_epochs: int
    quick_epochs: int
    advice: str


PLANS = {
    "tfd": Plan("(b) TFD model", (48, 48), 22, 10, GET_TFD),
    "cifar-dense": Plan("(c) CIFAR-10 dense model", (32, 32, 3), 35, 15, GET_CIFAR),
    "cifar-conv": Plan("(d) CIFAR-10 convolutional model", (32, 32, 3), 16, 6, GET_CIFAR),
}


def figure2(
    out: PathLike | None = None,
    *,
    data: PathLike | Sequence[PathLike] = (),
    quick: bool = False,
    narrow: bool = False,
    epochs: int | None = None,
    shareable: bool = False,
    seed: int = 0,
    backend: str = "auto",
    progress: bool = True,
) -> dict[str, Any]:
    """Train a model for each panel that has data, and draw figure2.png. Returns figure2.json.

    `data` names TFD, CIFAR-10 or both. MNIST's panel comes from the shipped generator.
    `shareable` leaves out every real image but MNIST's.
    """
    backend = mg.resolve_backend(backend)
    if epochs is not None:
        require_integer("epochs", epochs, 1)
    sources = [data] if isinstance(data, str | os.PathLike) else data
    datasets = _by_shape(sources, progress)
    folder = Path(out or default_folder("figure2", "narrow" * narrow, seed=seed, quick=quick))

    shipped = load_pretrained()
    samples = shipped.sample(ROWS * COLUMNS, seed=seed, backend=backend)
    grid, distances = _beside_neighbours(samples, load_mnist(), None, show_real=True)
    title = f"(a) MNIST\nthe shipped generator: {shipped.recipe.label} recipe"
    panels = [{"title": f"{title}, epoch {shipped.selected_epoch:,}", **distances}]
    grids, left_out = [grid], []
    for name, plan in PLANS.items():
        if plan.image_shape not in datasets:
            left_out.append(f"{plan.title} is left out: {plan.advice}.")
            continue
        dataset = quick_subset(datasets[plan.image_shape]) if quick else datasets[plan.image_shape]
        usual = plan.quick_epochs if quick else plan.narrow_epochs if narrow else FULL_EPOCHS[name]
        run = train(
            dataset,
            folder / name,
            epochs=epochs or usual,
            recipe=narrow_recipe(name) if narrow or quick else RECIPES[name],
            seed=seed,
            backend=backend,
            progress=progress,
        )
        samples = run.sample(ROWS * COLUMNS, seed=seed, backend=backend, last=True)
        grid, distances = _beside_neighbours(
            samples, dataset, run.recipe.preprocessing, show_real=not shareable
        )
        panels.append(_describe(name, run, dataset, narrow or quick) | distances)
        grids.append(grid)
        del run  # At full width, two models' weights would not fit in 3 GB.

    options = {"quick": quick, "narrow": narrow, "epochs": epochs, "shareable": shareable}
    paths = " ".join(["PATH"] * len(sources)) or None
    report = {"panels": panels, "left_out": left_out, "seed": seed}
    report |= provenance("figure2", backend, data=paths, **options, seed=seed)
    caption = CAPTION + (", blank where it is not ours to share." if shareable else ".")
    titled = [(panel["title"], grid) for panel, grid in zip(panels, grids, strict=True)]
    save_panels(
        folder / "figure2.png", titled, "\n".join([caption, *left_out]), frame_last_column=True
    )
    save_json(folder / "figure2.json", report)
    Progress(progress).say(f"The figure and its record are in {folder}.")
    return report


def nearest(
    queries: np.ndarray, images: np.ndarray, preprocessing: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the index of the nearest image once preprocessed, and the distance to it."""
    rows, squares = as_rows(queries), []
    for start in range(0, len(images), BLOCK_ROWS):
        block = as_rows(preprocessed(images[start : start + BLOCK_ROWS], preprocessing))
        squares.append(np.vecdot(block, block) - 2 * rows @ block.T)
    places = np.hstack(squares).argmin(axis=1)
    found = as_rows(preprocessed(images[places], preprocessing))
    return places, np.linalg.norm(rows - found, axis=1)


def _by_shape(sources: Sequence[PathLike], progress: bool) -> dict[tuple[int, ...], Dataset]:
    found = {}
    for source in sources:
        dataset = load_dataset(source, progress=progress)
        shape = dataset.train.shape[1:]
        if shape not in (plan.image_shape for plan in PLANS.values()):
            raise InputError(
                f"{source}: figure 2 takes 48 x 48 grey faces and 32 x 32 colour images, not "
                f"images of shape {shape}"
            )
        if shape in found:
            raise InputError(f"{source}: an earlier data set has images of this size; give one")
        found[shape] = as_faces(dataset) if shape == PLANS["tfd"].image_shape else dataset
    return found


def _beside_neighbours(
    samples: np.ndarray, dataset: Dataset, preprocessing: str | None, *, show_real: bool
) -> tuple[np.ndarray, Entry]:
    """The panel's images, and how near samples and unseen real images lie to the training set."""
    unseen = as_rows(preprocessed(dataset.valid[: len(samples)], preprocessing))
    queries = np.vstack([as_rows(samples), unseen])
    places, distances = nearest(queries, dataset.train, preprocessing)
    shown = places[COLUMNS - 1 : len(samples) : COLUMNS]
    real = as_rows(preprocessed(dataset.train[shown], preprocessing))
    if preprocessing:  # On the samples' scale.
        real = np.clip(0.5 + 0.5 * real / np.abs(samples).max(), 0, 1)
    shape = samples.shape[1:]
    last = (real if show_real else np.ones_like(real)).reshape(ROWS, 1, *shape)
    grid = np.hstack([viewable(samples, preprocessing).reshape(ROWS, COLUMNS, *shape), last])
    return grid, {
        "nearest_training_images": shown.tolist(),
        "nearest_distance": {
            "samples": float(distances[: len(samples)].mean()),
            "validation_images": float(distances[len(samples) :].mean()),
        },
    }


def _describe(name: str, run: Run, dataset: Dataset, is_narrow: bool) -> Entry:
    width = NARROW_WIDTHS[name] if is_narrow else 1
    shortened = is_narrow or run.epochs < FULL_EPOCHS[name]
    source = dataset.name.replace(STAND_IN, "a stand-in for TFD")
    stages = " + ".join(str(n) for n in (len(run.first_stage), run.epochs) if n)
    facts = [f"width 1/{1 / width:g}" if is_narrow else "full width", f"{stages} epochs"]
    if run.recipe.learning_rate != RECIPES[name].learning_rate:
        facts.append("our training settings")
    title = f"{PLANS[name].title}, on {len(dataset.train):,} images from {source}\n"
    return {
        "title": title + "shortened: " * shortened + ", ".join(facts),
        "recipe": name,
        "dataset": dataset.name,
        "training_images": len(dataset.train),
        "width": width,
        "epochs": run.epochs,
        "shortened": shortened,
        "training_cpu_seconds": round(sum(e["cpu_seconds"] for e in run.first_stage + run.history)),
        "recipe_settings": run.recipe.to_dict(),
    }
