"""A run: what was trained, how it went, and the weights to carry on or sample from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import minigrad as mg
from gan2014.data.datasets import load_split
from gan2014.data.images import Source
from gan2014.data.sizing import SizeLike
from gan2014.errors import InputError, RunError
from gan2014.evaluation.protocol import SAMPLES, Score, parzen
from gan2014.evaluation.sampler import Sampler
from gan2014.files import PathLike
from gan2014.models.catalogue import stored_recipe
from gan2014.models.model import Model, Training
from gan2014.models.preprocessing import preprocessed
from gan2014.run.checkpoint import damaged, newer, read_checkpoint, write_checkpoint
from gan2014.training.trainer import Arrays, stored_generator

CHECKPOINT = "checkpoint.npz"
Entry = dict[str, Any]


@dataclass(repr=False, eq=False)
class Run:
    """The contents of a run folder's checkpoint. docs/usage.rst describes each field."""

    folder: Path
    recipe: Training
    seed: int
    dataset: Entry  # name, checksum, image_shape
    history: list[Entry] = field(default_factory=list)  # One entry per epoch.
    environments: list[Entry] = field(default_factory=list)  # One per change of set-up.
    tests: list[Entry] = field(default_factory=list)  # One per scoring of the test set.
    state: Mapping[str, np.ndarray] = field(default_factory=dict)  # After the last epoch.
    best: Arrays = field(default_factory=dict)  # G's, from the best scheduled validation.
    scores: Arrays = field(default_factory=dict)  # Per image, from the last of `tests`.
    first_stage: list[Entry] = field(default_factory=list)  # Its history, if there was one.
    validate_every: int = 10  # Epochs.

    @property
    def epochs(self) -> int:
        return len(self.history)

    @property
    def curve(self) -> dict[int, float]:
        """The validation score of each epoch that has one."""
        return {e["epoch"]: e["validation"] for e in self.history if "validation" in e}

    @property
    def selected_epoch(self) -> int:
        """The epoch with the best validation score."""
        curve = self.curve
        return max(curve, key=curve.__getitem__)

    def is_scheduled(self, epoch: int) -> bool:
        """Whether an epoch is validated even when it is not the last."""
        return epoch in (1, 2, 5) or epoch % self.validate_every == 0

    def selected_model(self, *, last: bool = False) -> Model:
        """The model, ready to sample with the weights of the selected epoch, or of the last."""
        model = self.recipe.build()
        weights = self.state if last or self.selected_epoch == self.epochs else self.best
        self.restore(stored_generator(model), weights)
        return model

    def sample(
        self,
        count: int = 100,
        *,
        seed: int = 0,
        backend: str = "auto",
        label: int | str | None = None,
        last: bool = False,
    ) -> np.ndarray:
        """Float32 images from the selected epoch, or the last. Classes are taken in turn."""
        if self.dataset.get("own_conditions"):
            raise InputError(
                f"the run in {self.folder} is conditioned on features, and not on classes; "
                "to tag a photo with it, use `tags --photo`"
            )
        model = self.selected_model(last=last)
        conditions = None if label is None else self._one_hot(label, model.conditions)
        samples = Sampler(model, mg.resolve_backend(backend))(count, seed, conditions)
        return samples.reshape(-1, *self.dataset["image_shape"])

    def score(self, test: Source, *, size: SizeLike | None = None, backend: str = "auto") -> Score:
        """The Parzen score of test images, at the sigma that validation chose."""
        images = load_split(test, "test", "the test images", size).pixels
        return parzen(
            self.sample(SAMPLES, seed=self.seed, backend=backend),
            test=preprocessed(images, self.recipe.preprocessing),
            sigma=self.history[self.selected_epoch - 1]["sigma"],
            backend=backend,
        )

    def _one_hot(self, label: int | str, classes: int) -> np.ndarray:
        if not classes:
            raise InputError("only a run of a conditional recipe can draw a chosen label")
        names = self.dataset.get("classes") or [str(number) for number in range(classes)]
        if str(label) not in names:
            raise InputError(f"there is no label {label!r}; choose from {', '.join(names)}")
        return np.eye(classes)[[names.index(str(label))]]

    def restore(
        self, variables: Mapping[str, mg.SharedVariable], stored: Mapping[str, np.ndarray]
    ) -> None:
        """Set variables from stored arrays, which must be all there and of the right shapes."""
        for name, variable in variables.items():
            shape, value = variable.get_value().shape, stored.get(name)
            if value is None or value.shape != shape:
                raise damaged(self.folder / CHECKPOINT, f"{name} is missing or misshapen")
            variable.set_value(value)

    def settings(self) -> Entry:
        """What identifies the run, and what it ran on."""
        return {
            "model": self.recipe.model,
            "recipe": self.recipe.to_dict(),
            "seed": self.seed,
            "dataset": self.dataset,
            "environments": self.environments,
        }

    def save(self, folder: PathLike | None = None) -> None:
        """Write the checkpoint, or a copy of it in a new folder, which `load_run` then opens."""
        target = Path(self.folder if folder is None else folder)
        if folder is not None and target.exists() and (target.is_file() or any(target.iterdir())):
            raise RunError(f"{folder} is in use; save the run in a new or empty folder")
        header = self.settings() | {"history": self.history, "tests": self.tests}
        header |= {"first_stage": self.first_stage, "validate_every": self.validate_every}
        groups: dict[str, Mapping[str, np.ndarray]] = {
            "state": self.state,
            "best": self.best,
            "scores": self.scores,
        }
        write_checkpoint(target / CHECKPOINT, header, groups)

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self.recipe.label}, seed {self.seed}, {self.epochs} epochs>"


def load_run(folder: PathLike) -> Run:
    """Open a run folder, finished or not, for reading."""
    path = Path(folder, CHECKPOINT)
    if not path.is_file():
        raise RunError(f"{folder} is not a run folder: it holds no {CHECKPOINT}")
    header, groups = read_checkpoint(path)
    try:
        recipe = stored_recipe(header["model"], header["recipe"])
        names = "seed", "dataset", "history", "environments", "tests"
        fields = {name: header[name] for name in names}
        fields |= {name: header[name] for name in header.keys() & {"first_stage", "validate_every"}}
        fields |= {name: groups.get(name, {}) for name in ("state", "best", "scores")}
    except KeyError as error:
        raise damaged(path, f"it has no {error}") from None
    except (TypeError, ValueError):  # The recipe has a field or a value that we do not know.
        raise newer(path, header) from None
    return Run(Path(folder), recipe, **fields)
