"""A run: what was trained, how it went, and the weights to carry on or sample from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import minigrad as mg
from gan2014.errors import RunError
from gan2014.evaluation.sampler import Sampler
from gan2014.files import PathLike
from gan2014.models.game import Game
from gan2014.models.recipes import Recipe
from gan2014.run.checkpoint import damaged, newer, read_checkpoint, write_checkpoint
from gan2014.training.trainer import Arrays, set_values, stored_generator

CHECKPOINT = "checkpoint.npz"
MODEL = "adversarial"
Entry = dict[str, Any]


@dataclass(repr=False, eq=False)
class Run:
    """The contents of a run folder's checkpoint. docs/usage.rst describes each field."""

    folder: Path
    recipe: Recipe
    seed: int
    dataset: Entry  # name, checksum, image_shape
    history: list[Entry] = field(default_factory=list)  # One entry per epoch.
    environments: list[Entry] = field(default_factory=list)  # One per change of set-up.
    tests: list[Entry] = field(default_factory=list)  # One per scoring of the test set.
    state: Arrays = field(default_factory=dict)  # The trainer's, after the last epoch.
    best: Arrays = field(default_factory=dict)  # G's, from the best scheduled validation.
    scores: Arrays = field(default_factory=dict)  # Per image, from the last of `tests`.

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

    def sample(self, count: int = 100, *, seed: int = 0, backend: str = "auto") -> np.ndarray:
        """Float32 images from the generator of the selected epoch."""
        model = Game(self.recipe)
        weights = self.state if self.selected_epoch == self.epochs else self.best
        self.restore(stored_generator(model), weights)
        samples = Sampler(model, mg.resolve_backend(backend))(count, seed)
        return samples.reshape(-1, *self.dataset["image_shape"])

    def restore(self, variables: Mapping[str, mg.SharedVariable], stored: Arrays) -> None:
        """Set variables from stored arrays, which must be all there and of the right shapes."""
        for name, variable in variables.items():
            if name not in stored or stored[name].shape != variable.get_value().shape:
                raise damaged(self.folder / CHECKPOINT, f"{name} is missing or misshapen")
        set_values(variables, stored)

    def settings(self) -> Entry:
        """What identifies the run, and what it ran on."""
        return {
            "model": MODEL,
            "recipe": self.recipe.to_dict(),
            "seed": self.seed,
            "dataset": self.dataset,
            "environments": self.environments,
        }

    def save(self) -> None:
        header = self.settings() | {"history": self.history, "tests": self.tests}
        groups = {"state": self.state, "best": self.best, "scores": self.scores}
        write_checkpoint(self.folder / CHECKPOINT, header, groups)

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self.recipe.label}, seed {self.seed}, {self.epochs} epochs>"


def load_run(folder: PathLike) -> Run:
    """Open a run folder, finished or not, for reading."""
    path = Path(folder, CHECKPOINT)
    if not path.is_file():
        raise RunError(f"{folder} is not a run folder: it holds no {CHECKPOINT}")
    header, groups = read_checkpoint(path)
    try:
        if header["model"] != MODEL:
            raise newer(path, header)
        recipe = Recipe.from_dict(header["recipe"])
        fields = [header[name] for name in ("seed", "dataset", "history", "environments", "tests")]
        arrays = [groups["state"], groups["best"], groups.get("scores", {})]
    except KeyError as error:
        raise damaged(path, f"it has no {error}") from None
    except (TypeError, ValueError):  # The recipe has a field or a value that we do not know.
        raise newer(path, header) from None
    return Run(Path(folder), recipe, *fields, *arrays)


def sample(run: PathLike, count: int = 100, *, seed: int = 0, backend: str = "auto") -> np.ndarray:
    """Float32 images from the selected generator in a run folder."""
    return load_run(run).sample(count, seed=seed, backend=backend)
