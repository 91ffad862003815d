"""The one training loop: epochs, validation, checkpoints and pictures."""

import gc
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

import minigrad as mg
from gan2014.data.datasets import Dataset
from gan2014.data.images import check_alike, load_images
from gan2014.errors import Diverged, RunError, require_integer
from gan2014.evaluation.protocol import SAMPLES, VALIDATION_IMAGES, score_on_validation
from gan2014.evaluation.sampler import Sampler
from gan2014.files import PathLike
from gan2014.models.catalogue import find_recipe
from gan2014.models.model import Training
from gan2014.models.preprocessing import preprocessed
from gan2014.provenance import environment
from gan2014.run.checkpoint import OnDemand, left_on_disk
from gan2014.run.folder import claim_run, write_logs, write_pictures
from gan2014.run.progress import Progress, duration
from gan2014.run.record import CHECKPOINT, Run, load_run
from gan2014.training.crosscheck import check_against_numpy
from gan2014.training.trainer import Trainer, get_values, stored_generator

# These go by the clock, since they cannot change a result. Validation, which can, goes by epoch.
CHECKPOINT_SECONDS = 30.0
PICTURE_SECONDS = 300.0
LONG_RUN_EPOCHS = 50  # A longer run starts by estimating its time.
FIRST_STAGE = "stage1"

# Scores what a sampler draws from a seed, as "validation": the higher, the better.
Judge = Callable[[Sampler, int], dict[str, float]]


def train(
    dataset: Dataset,
    out: PathLike,
    *,
    epochs: int,
    recipe: Training | str = "paper",
    seed: int = 0,
    backend: str = "auto",
    progress: bool = True,
    validate_every: int = 10,
) -> Run:
    """Start, resume or extend the run in `out` until it has `epochs`. Scores no test image.

    A run keeps the `validate_every` that it started with.
    """
    require_integer("epochs", epochs, 1)
    require_integer("validate_every", validate_every, 1)
    backend = mg.resolve_backend(backend)
    check_alike(
        load_images(dataset.train, "the training images"),
        load_images(dataset.valid, "the validation images"),
    )
    with claim_run(out, find_recipe(recipe), seed, dataset) as run:
        if not run.epochs:
            run.validate_every = validate_every
        advance(run, dataset, epochs, backend, Progress(progress))
    return run


def advance(
    run: Run,
    dataset: Dataset,
    epochs: int,
    backend: str,
    progress: Progress,
    judge: Judge | None = None,
) -> None:
    """Bring a claimed run up to `epochs`, and its folder up to date. `judge` replaces Parzen."""
    if epochs < run.epochs:
        raise RunError(
            f"{run.folder} already holds {run.epochs} epochs, more than the {epochs} asked for; "
            "ask for at least as many, or choose another folder"
        )
    checkpoint = run.folder / CHECKPOINT
    run.state = left_on_disk(checkpoint, "state", run.state)
    if epochs not in run.curve or epochs > run.epochs:
        if run.recipe.first_stage_epochs and not run.epochs:
            first, stage_epochs = run.recipe.first_stage(), run.recipe.first_stage_epochs
            with claim_run(run.folder / FIRST_STAGE, first, run.seed, dataset) as stage:
                if not stage.epochs:
                    stage.validate_every = run.validate_every
                advance(stage, dataset, stage_epochs, backend, progress, judge)
            del stage  # Its weights need not stay in memory.
        verb = f"Resuming after epoch {run.epochs}" if run.epochs else "Training"
        progress.say(f"{verb} in {run.folder}, on the {backend} back end.")
        judge = judge or _parzen_judge(dataset, run.recipe, backend)
        try:
            _Loop(run, dataset, backend, progress, judge).train_until(epochs)
        except Diverged as error:
            kept = load_run(run.folder).epochs if checkpoint.exists() else None
            outcome = f"the checkpoint of epoch {kept} is kept" if kept else "nothing was saved"
            raise Diverged(f"{error}; {outcome}") from None
        run.state = left_on_disk(checkpoint, "state", run.state)
        gc.collect()  # Frees the trainer, whose weights hang on a reference cycle.
    write_logs(run)
    write_pictures(run, backend)
    run.state = dict(run.state)


def _parzen_judge(dataset: Dataset, recipe: Training, backend: str) -> Judge:
    valid = preprocessed(dataset.valid[:VALIDATION_IMAGES], recipe.preprocessing)
    dataset = replace(dataset, valid=valid)

    def judge(sampler: Sampler, seed: int) -> dict[str, float]:
        samples = sampler(SAMPLES, seed)
        if not np.isfinite(samples).all():
            return {"validation": math.nan}
        score, sigma = score_on_validation(samples, dataset, backend)
        return {"validation": score, "sigma": sigma}

    return judge


class _Timer:
    """Due at once, and then whenever `seconds` have passed."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.last = -math.inf

    def due(self) -> bool:
        if time.monotonic() - self.last < self.seconds:
            return False
        self.last = time.monotonic()
        return True


class _Loop:
    def __init__(
        self, run: Run, dataset: Dataset, backend: str, progress: Progress, judge: Judge
    ) -> None:
        self.run, self.backend, self.progress, self.judge = run, backend, progress, judge
        self.trainer = Trainer(
            run.recipe,
            dataset.train,
            seed=run.seed,
            backend=backend,
            labels=dataset.train_labels,
            conditions=dataset.conditions,
        )
        self.sampler = Sampler(self.trainer.sampling_model, backend)
        state = self.trainer.state
        if run.epochs:
            run.restore(state, run.state)
        elif run.recipe.first_stage_epochs:
            self._inherit(load_run(run.folder / FIRST_STAGE))
        run.state = OnDemand(state, lambda name: state[name].get_value())
        if backend == "cuda":
            check_against_numpy(self.trainer)

    def train_until(self, epochs: int) -> None:
        run, steps = self.run, len(self.trainer.batch_sizes)
        if epochs > run.epochs:
            self._prepare(epochs)
        checkpoints, pictures = _Timer(CHECKPOINT_SECONDS), _Timer(PICTURE_SECONDS)
        with self.progress.bar(run.epochs * steps, epochs * steps) as bar:
            for epoch in range(run.epochs + 1, epochs + 1):
                bar.set_description_str(f"epoch {epoch}/{epochs}", refresh=False)
                start, cpu_start = time.perf_counter(), time.process_time()
                losses = self.trainer.run_epoch(epoch, bar.update)
                times = {
                    "seconds": round(time.perf_counter() - start, 3),
                    "cpu_seconds": round(time.process_time() - cpu_start, 3),
                }
                run.history.append({"epoch": epoch, **losses, **times})
                if run.is_scheduled(epoch):
                    self._validate(epochs)
                if epoch < epochs and checkpoints.due():
                    self._save()
                    write_logs(run)
                    if pictures.due():
                        write_pictures(run, self.backend)
        if epochs not in run.curve:
            self._validate(epochs)
        self._save()

    def _inherit(self, stage: Run) -> None:
        for model in {self.trainer.model, self.trainer.sampling_model}:
            model.inherit(stage.state)
        self.run.first_stage = stage.history

    def _prepare(self, epochs: int) -> None:
        run = self.run
        if run.epochs and not run.is_scheduled(run.epochs):
            # That epoch was validated only for being the last. Forgetting it makes an extended
            # run select what an unbroken one would.
            run.history[-1].pop("validation", None)
            run.history[-1].pop("sigma", None)
        current = environment(self.backend)
        if not run.environments or not current.items() <= run.environments[-1].items():
            run.environments.append({"first_epoch": run.epochs + 1, **current})
        left = epochs - run.epochs
        if self.progress.shown and left > LONG_RUN_EPOCHS:
            estimate = duration(left * self.trainer.seconds_per_epoch())
            self.progress.say(
                f"{left:,} epochs will take about {estimate} on this machine. "
                "Stop at any time: the same command resumes."
            )

    def _validate(self, epochs: int) -> None:
        run = self.run
        verdict = self.judge(self.sampler, run.seed)
        self._require_finite([np.asarray(verdict["validation"])])
        run.history[-1] |= verdict
        if run.is_scheduled(run.epochs) and run.selected_epoch == run.epochs:
            run.best = {}  # Never two copies at once.
            run.best = get_values(stored_generator(self.trainer.sampling_model))
        line = f"epoch {run.epochs}/{epochs}: validation score {verdict['validation']:.4g}"
        if "sigma" in verdict:
            line += f" at sigma {verdict['sigma']:.3f}"
        if 1 < run.epochs < epochs:  # The first epoch's time includes compiling.
            line += f", {duration((epochs - run.epochs) * run.history[-1]['seconds'])} left"
        self.progress.say(line)

    def _save(self) -> None:
        self._require_finite(self.run.state.values())
        self.run.save()

    def _require_finite(self, arrays: Iterable[np.ndarray]) -> None:
        """An epoch's last update can ruin the weights after its loss has been counted."""
        if not all(np.isfinite(array).all() for array in arrays):
            step = int(self.trainer.steps.get_value())
            raise Diverged(f"training diverged by step {step:,}, in epoch {self.run.epochs}")
