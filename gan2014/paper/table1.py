"""Table 1: which rows to measure, on what data and seeds, and where each is kept."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from pathlib import Path
from typing import Any

import minigrad as mg
from gan2014.errors import Diverged, InputError, require_integer
from gan2014.figures.comparison import save_comparison
from gan2014.files import PathLike, save_json
from gan2014.models.catalogue import find_recipe
from gan2014.models.model import Training
from gan2014.paper import TITLES, rows
from gan2014.paper.report import command, default_folder
from gan2014.paper.rows import REFERENCES, Row
from gan2014.paper.table_text import caption
from gan2014.paper.tfd import tfd_result
from gan2014.provenance import environment
from gan2014.run.folder import TABLE
from gan2014.run.jobs import run_jobs
from gan2014.run.progress import Progress
from gan2014.threads import one_blas_thread

MAX_SEEDS = 1000
MNIST_ONLY = "conditional", *REFERENCES
COMPARISON = "table1.png"
SHORTCUTS = (
    "This is the full experiment. For a look in about two minutes, use --quick. To score the "
    "shipped generator in seconds, use --pretrained. For a good score in minutes, by our recipe "
    "and not the paper's, use --recipe tuned."
)


def table1(
    out: PathLike | None = None,
    *,
    quick: bool = False,
    epochs: int | Mapping[str, int] | None = None,
    seed: int = 0,
    recipe: Training | str = "paper",
    backend: str = "auto",
    validation_only: bool = False,
    progress: bool = True,
    pretrained: bool = False,
    models: str | Sequence[str] | None = None,
    datasets: str | Sequence[str] | None = None,
    data: PathLike | None = None,
    width: float | None = None,
    seeds: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> dict[str, Any]:
    """Start, resume or extend the experiment, and return what it writes to table1.json.

    Given `models`, `datasets` or `seeds`, each run has a folder of its own inside `out`.
    With `validation_only`, the test set is not scored and table1.json is not written.
    """
    reporter = Progress(progress)
    several = any(option is not None for option in (models, datasets, seeds))
    if pretrained:
        if several or quick or validation_only or seed or epochs is not None or recipe != "paper":
            raise InputError(
                "the pretrained generator is trained already: give only out and backend"
            )
        folder = Path(out or default_folder("table1", "pretrained"))
        return rows.pretrained_row(folder, mg.resolve_backend(backend)).report

    names = _chosen("model", models, list(TITLES), "adversarial")
    sets = _chosen("data set", datasets, ["mnist", "tfd"], "mnist")
    if ("tfd" in sets) != (data is not None) or (width is not None and data is None):
        raise InputError(
            "TFD needs --datasets tfd and --data TFD_48x48.mat; --width applies to it alone"
        )
    if data is not None:
        data = Path(data).resolve(strict=True)  # Now, and not after hours on MNIST.
    if isinstance(epochs, Mapping):
        _chosen("model", list(epochs), names, "")
    count = require_integer("seeds", 1 if seeds is None else seeds, 1, MAX_SEEDS)
    require_integer("the seed", seed, 0)
    is_serial = scheduler is None and jobs == 1
    plan = [
        _Job(
            model,
            dataset,
            seed + i,
            _recipe(model, dataset, recipe),
            _epochs(epochs, model),
            quick,
            backend,
            validation_only,
            progress and (is_serial or not several),
            data,
            width,
        )
        for dataset, model, i in product(sets, names, range(count))
        if dataset == "mnist" or model not in MNIST_ONLY
    ]
    if not plan:
        raise InputError(f"{', '.join(MNIST_ONLY)} are measured on MNIST alone")
    if epochs is None and not quick and any(job.label == "paper" for job in plan):
        reporter.say(SHORTCUTS)

    folder = Path(out or Path("runs", "" if several else plan[0].name))
    if scheduler:  # Its workers have working folders of their own.
        folder = folder.absolute()
    if several:
        rows.refuse_run_folder(folder)
        plan = [replace(job, folder=folder / job.name) for job in plan]
        options = {"models": ",".join(names), "datasets": ",".join(sets), "data": data and "FILE"}
        repeat = command(
            "table1",
            **options,
            width=width,
            recipe=find_recipe(recipe).label,
            quick=quick,
            epochs=",".join(f"{m}={n}" for m, n in epochs.items())
            if isinstance(epochs, Mapping)
            else epochs,
            seed=seed,
            seeds=seeds,
            backend=backend,
            tf32=mg.config.cuda_tf32,
        )
        report = _gather(plan, folder, repeat, jobs, scheduler, reporter)
    else:
        [row] = run_jobs([replace(plan[0], folder=folder).measure], backend, jobs, scheduler)
        report = row.report
    reporter.say(f"The results, samples and curves are in {folder}.")
    return report


@dataclass(frozen=True)
class _Job:
    """One model, on one data set, from one seed. It may be sent to another machine."""

    model: str
    dataset: str
    seed: int
    recipe: Training | None
    epochs: int | None
    quick: bool
    backend: str
    validation_only: bool
    progress: bool
    data: Path | None
    width: float | None
    folder: Path = Path()

    @property
    def label(self) -> str:
        return self.recipe.label if self.recipe else self.model

    @property
    def name(self) -> str:
        label = self.label * (self.label != "paper")
        width = f"width{self.width:g}" if self.width and self.dataset == "tfd" else ""
        return default_folder("table1", label, width, seed=self.seed, quick=self.quick).name

    @one_blas_thread()
    def measure(self) -> Row:
        backend = mg.resolve_backend(self.backend)
        if self.recipe is None:
            return rows.reference_row(
                self.folder, self.model, self.seed, backend, self.validation_only
            )
        if self.dataset == "tfd":
            assert self.data
            result = tfd_result(
                self.data,
                self.folder,
                recipe=self.recipe,
                quick=self.quick,
                epochs=self.epochs,
                width=self.width,
                seed=self.seed,
                backend=backend,
                validation_only=self.validation_only,
                progress=self.progress,
            )
            return Row({"results": [result], **environment(backend)})
        usual = self.recipe.quick_epochs if self.quick else rows.full_epochs(self.recipe)
        return rows.trained_row(
            self.folder,
            rows.planned(self.recipe, self.quick),
            self.epochs or usual,
            self.seed,
            backend,
            self.validation_only,
            self.progress,
        )

    def attempt(self) -> Row:
        """One seed's divergence is a finding, and no reason to stop the others."""
        try:
            return self.measure()
        except Diverged as error:
            result = {"model": self.model, "dataset": self.dataset, "seed": self.seed}
            result |= {"recipe": self.label, "mean": None, "stderr": None, "diverged": str(error)}
            return Row({"results": [result], **environment(mg.resolve_backend(self.backend))})


def _chosen(
    kind: str, given: str | Sequence[str] | None, known: list[str], default: str
) -> list[str]:
    """The names asked for, in the table's order."""
    names = [default] if given is None else given.split(",") if isinstance(given, str) else given
    names = [name.strip() for name in names]
    for name in names:
        if name not in (*known, "all"):
            raise InputError(
                f"there is no {kind} called {name!r} here; choose from {', '.join(known)}"
            )
    return [name for name in known if name in names or "all" in names]


def _recipe(model: str, dataset: str, adversarial: Training | str) -> Training | None:
    if model in REFERENCES:
        return None
    if model == "adversarial":
        return find_recipe(adversarial if dataset == "mnist" else "tfd")
    return find_recipe(model if dataset == "mnist" else f"{model}-tfd")


def _epochs(epochs: int | Mapping[str, int] | None, model: str) -> int | None:
    wanted = epochs.get(model) if isinstance(epochs, Mapping) else epochs
    return None if wanted is None else require_integer("epochs", wanted, 1)


def _gather(
    plan: list[_Job],
    folder: Path,
    repeat: str,
    processes: int,
    scheduler: str | None,
    reporter: Progress,
) -> dict[str, Any]:
    if not plan[0].progress:
        reporter.say(
            f"Starting {len(plan)} runs. Each keeps a log.jsonl in its folder in {folder}."
        )
    measured = []
    for row in run_jobs([job.attempt for job in plan], plan[0].backend, processes, scheduler):
        measured.append(row)
        reporter.say(f"Finished {plan[len(measured) - 1].name}: {len(measured)} of {len(plan)}.")
    results = [row.report["results"][0] for row in measured]
    report = {"results": results, "spread": _spread(results), "command": repeat}
    report |= {name: measured[0].report[name] for name in ("commit", "versions", "hardware")}
    if not plan[0].validation_only:
        save_json(folder / TABLE, report)
        shown = [
            (caption(result), row.preview)
            for result, row in zip(results, measured, strict=True)
            if row.preview is not None and result["seed"] == plan[0].seed
        ]
        if shown:
            save_comparison(folder / COMPARISON, shown)
    return report


def _spread(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each row that has several scores, their mean and their standard deviation."""
    spread = []
    scored = [result for result in results if result["mean"] is not None]
    for (model, dataset), group in groupby(scored, lambda r: (r["model"], r["dataset"])):
        means = {result["seed"]: result["mean"] for result in group}
        if len(means) > 1:
            spread.append(
                {
                    "model": model,
                    "dataset": dataset,
                    "seeds": list(means),
                    "mean": statistics.mean(means.values()),
                    "deviation": statistics.stdev(means.values()),
                }
            )
    return spread
