"""Table 1's TFD column: train one model, and score it on each of five folds."""

from dataclasses import replace

import numpy as np

import minigrad as mg
from gan2014.data.datasets import Dataset, load_dataset
from gan2014.errors import InputError, require_integer
from gan2014.evaluation.density import log_densities
from gan2014.evaluation.protocol import SAMPLES, choose_sigma, estimate
from gan2014.files import PathLike
from gan2014.models.catalogue import find_recipe
from gan2014.models.game import Recipe
from gan2014.models.model import Training
from gan2014.paper import PUBLISHED
from gan2014.paper.large import FULL_EPOCHS, NARROW_WIDTHS, quick_subset
from gan2014.paper.rows import planned
from gan2014.run.folder import claim_run
from gan2014.run.loop import advance
from gan2014.run.progress import Progress
from gan2014.run.record import Entry, Run

STAND_IN = "tfd-stand-in"
# We know no checksum for TFD. It has about 100,000 unlabelled faces, and its stand-ins far fewer.
FEWEST_FACES = 60_000


def as_faces(dataset: Dataset) -> Dataset:
    """Named "tfd" only with TFD's layout and size, whatever its file is called."""
    is_tfd = dataset.folds and dataset.train.shape[1:] == (48, 48)
    return replace(
        dataset, name="tfd" if is_tfd and len(dataset.train) >= FEWEST_FACES else STAND_IN
    )


def tfd_result(
    data: PathLike,
    out: PathLike,
    *,
    recipe: Training | str = "tfd",
    quick: bool = False,
    epochs: int | None = None,
    width: float | None = None,
    seed: int = 0,
    backend: str = "auto",
    validation_only: bool = False,
    progress: bool = True,
) -> Entry:
    """Start, resume or extend the run in `out`, and give its result for table1.json.

    The last epoch is scored. To select one on the first fold's validation faces would be to select
    on the other folds' test faces. `width` narrows an adversarial recipe.
    """
    full, backend = find_recipe(recipe), mg.resolve_backend(backend)
    full_epochs = FULL_EPOCHS.get(full.label, full.full_epochs)
    if epochs is None:
        epochs = full.quick_epochs if quick else full_epochs
    require_integer("epochs", epochs, 1)
    recipe = planned(full, quick)
    if isinstance(recipe, Recipe):
        width = (NARROW_WIDTHS["tfd"] if quick else 1) if width is None else width
        recipe = recipe.narrowed(width)
    else:
        width = 1
    faces = as_faces(load_dataset(data, progress=progress))
    if not len(faces.test):
        raise InputError(f"{data} has no test images; give TFD, or a .npz of train, valid and test")
    faces = quick_subset(faces) if quick else faces

    with claim_run(out, recipe.sized(faces.train.shape[1:]), seed, faces) as run:
        advance(run, faces, epochs, backend, Progress(progress))
        if not validation_only and (not run.tests or run.tests[-1]["epochs"] != epochs):
            samples = run.sample(SAMPLES, seed=seed, backend=backend, last=True)
            run.tests.append({"epochs": epochs, **score_folds(samples, faces, backend)})
            run.save()
    test = {"mean": None, "stderr": None} if validation_only else run.tests[-1]
    return (
        _describe(run, faces.name)
        | test
        | {
            "recipe": full.label,
            "width": width,
            "training_images": len(faces.train),
            "full_epochs": full_epochs,
            "shortened": quick or width < 1 or epochs < full_epochs,
        }
    )


def score_folds(samples: np.ndarray, faces: Dataset, backend: str) -> Entry:
    """Each fold has its own sigma, and the error is across folds. With one, it is across faces."""
    folds = []
    for valid, test in faces.folds or [(faces.valid, faces.test)]:
        _, sigma = choose_sigma(samples, valid, faces.name, backend)
        [scores] = log_densities(samples, test, [sigma], backend)
        folds.append({"sigma": sigma, **estimate(scores), "images": len(test)})
    overall = estimate([fold["mean"] for fold in folds] if faces.folds else scores)
    return {**overall, "sigma": folds[0]["sigma"], "folds": folds}


def tfd_notes(result: Entry) -> list[str]:
    """The lines under the table, which are the only place for a stand-in's score."""
    stages = [result["first_stage_epochs"], result["epochs"]]
    notes = [
        f"Trained with the {result['recipe']} recipe on {result['training_images']:,} faces for "
        f"{' + '.join(str(n) for n in stages if n)} epochs, seed {result['seed']}, on the "
        f"{result['backend']} back end."
    ]
    if result["shortened"]:
        notes.append(
            f"This is a shortened run: {result['epochs']} of {result['full_epochs']:,} epochs in "
            f"the last stage, at width {result['width']:g}. Its score is not the full experiment's."
        )
    if result["dataset"] == STAND_IN:
        notes.append(
            f"These faces are a stand-in: TFD has five folds and over {FEWEST_FACES:,} unlabelled "
            "48 x 48 images. Their score is not a TFD score, and is left out of the table."
        )
    if result["mean"] is None:
        return [*notes, "The test set was not scored. To score it, leave out --validation-only."]
    folds = ", ".join(f"{f['mean']:.1f} at sigma {f['sigma']:.3f}" for f in result["folds"])
    source = "TFD" if result["dataset"] == "tfd" else "the stand-in"
    notes.append(f"On {source}: {result['mean']:.1f} ± {result['stderr']:.1f}. By fold: {folds}.")
    if earlier := [str(entry["epochs"]) for entry in result["earlier_tests"]]:
        notes.append(f"The test set was scored earlier in this run, at epoch {', '.join(earlier)}.")
    return notes


def _describe(run: Run, name: str) -> Entry:
    model = run.recipe.model
    mean, stderr = PUBLISHED.get(model, {}).get(name, (None, None))
    return {
        "model": model,
        "dataset": name,
        "seed": run.seed,
        "first_stage_epochs": run.recipe.first_stage_epochs,
        "epochs": run.epochs,
        "selected_epoch": run.epochs,
        "validation_mean": run.history[-1]["validation"],
        "sigma": run.history[-1]["sigma"],
        "published_mean": mean,
        "published_stderr": stderr,
        "backend": run.environments[-1]["backend"],
        "training_seconds": round(sum(e["seconds"] for e in run.first_stage + run.history), 1),
        "data_checksum": run.dataset["checksum"],
        "earlier_tests": [entry for entry in run.tests if entry["epochs"] < run.epochs],
        "recipe_settings": run.recipe.to_dict(),
    }
