"""What moves the Parzen score: short runs that each change one thing in the paper's recipe.

    python -m experiments.score_study measure paper normal-noise norm-limit alternating
    python -m experiments.score_study plot

With --start, each variant carries on from a stored run of the paper's recipe. That separates its
effect on a game in progress from its effect on the first epochs, which are fragile.

Every score is on the 1,000 validation images. One trajectory is scored with several averages of
its weights and many sigmas, so those two questions need no runs of their own.
"""

import json
import sys
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import gan2014
import minigrad as mg
from gan2014.evaluation.density import log_densities
from gan2014.evaluation.protocol import SAMPLES, VALIDATION_IMAGES
from gan2014.evaluation.sampler import Sampler
from gan2014.files import save_text
from gan2014.provenance import environment
from gan2014.training.average import INTERVAL, Average

RESULTS = Path(__file__).parent / "results" / "score-study"
VARIANTS: dict[str, dict[str, Any]] = {
    "paper": {},
    "normal-noise": {"noise": "normal"},
    "norm-limit": {"max_column_norm": 1.9365},
    "alternating": {"updates": "alternating"},
}
EPOCHS, SCORED_EVERY, SEED = 30, 5, 0
HORIZONS = 500, 2500
# Every fourth of these is on the paper's grid, starting with the first.
SIGMAS = np.logspace(-1, 0, 37)[4:19]
Record = dict[str, Any]


def measure(name: str, epochs: int, folder: Path, start: Path | None) -> None:
    """Train one variant, rewriting its JSON file at each scoring."""
    backend, mnist = mg.resolve_backend("auto"), gan2014.load_mnist()
    recipe = replace(gan2014.RECIPES["paper"], **VARIANTS[name])
    trainer = gan2014.Trainer(recipe, mnist.train, seed=SEED, backend=backend)
    done = 0
    if start:
        run = gan2014.load_run(start)
        run.restore(trainer.state, run.state)
        trainer.optimiser.limit_initial_weights()
        done = run.epochs
    averages = {h: Average(trainer.model, h, trainer.steps, backend) for h in HORIZONS}
    models = {0: trainer.model} | {h: average.model for h, average in averages.items()}
    samplers = {horizon: Sampler(model, backend) for horizon, model in models.items()}
    record: Record = {"changes": VARIANTS[name], "seed": SEED, "first_epoch": done + 1}
    record |= {"data_checksum": mnist.checksum, "environment": environment(backend)}
    record |= {"sigmas": SIGMAS.tolist(), "rows": []}

    def update_averages() -> None:
        if trainer.steps.get_value() % INTERVAL == 0:
            for average in averages.values():
                average.update()

    for epoch in range(done + 1, done + epochs + 1):
        losses = trainer.run_epoch(epoch, update_averages)
        if epoch % SCORED_EVERY and epoch < done + epochs:
            continue
        for horizon, sampler in samplers.items():
            samples, valid = sampler(SAMPLES, SEED), mnist.valid[:VALIDATION_IMAGES]
            means = log_densities(samples, valid, SIGMAS.tolist(), backend).mean(axis=1)
            row = {"epoch": epoch, "average_steps": horizon, "scores": means.round(2).tolist()}
            record["rows"].append(row | losses)
            print(f"{name}, epoch {epoch}, {_weights(horizon)}: {score(row):.1f}", file=sys.stderr)
        save_text(folder / f"{name}.json", json.dumps(record) + "\n")


def score(row: Record) -> float:
    """By the paper's protocol: the best of its own sigmas."""
    return max(row["scores"][::4])


def plot(folder: Path) -> None:
    paths = {name: folder / f"{name}.json" for name in VARIANTS}
    rows = {name: json.loads(p.read_text())["rows"] for name, p in paths.items() if p.exists()}
    figure = Figure(figsize=(12, 4), layout="constrained")
    latest, averaged, widths = figure.subplots(1, 3)
    for axes, horizon in (latest, 0), (averaged, HORIZONS[-1]):
        for name in rows:
            chosen = [row for row in rows[name] if row["average_steps"] == horizon]
            axes.plot([row["epoch"] for row in chosen], list(map(score, chosen)), ".-", label=name)
        axes.set(title=_weights(horizon).capitalize(), xlabel="epoch", ylim=(-320, 225))
    last = rows["paper"][-1 - len(HORIZONS) :]
    for row, style in zip(last, (":", "--", "-"), strict=True):
        label = _weights(row["average_steps"])
        widths.plot(SIGMAS, row["scores"], f"o{style}C0", markevery=4, label=label)
    widths.set(title=f"Paper recipe, epoch {last[0]['epoch']}", xlim=(0.15, 0.3), ylim=(50, 200))
    widths.set(xlabel="sigma (dots: the paper's grid)")
    latest.set(ylabel="Parzen log-likelihood on validation images")
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    figure.savefig(folder / "study.png", dpi=100)


def _weights(horizon: int) -> str:
    return f"averaged over {horizon:,} steps" if horizon else "latest weights"


def main(argv: list[str] | None = None) -> None:
    parser = ArgumentParser(description="Measure what moves the Parzen score, and plot it.")
    parser.add_argument("--out", type=Path, default=RESULTS, help="the folder of results")
    commands = parser.add_subparsers(dest="command", required=True)
    measuring = commands.add_parser("measure", help="train variants, replacing their records")
    measuring.add_argument("variants", nargs="+", choices=list(VARIANTS))
    measuring.add_argument("--epochs", type=int, default=EPOCHS)
    measuring.add_argument("--start", type=Path, metavar="RUN_DIR", help="carry on from this run")
    commands.add_parser("plot", help="draw study.png from the records")
    arguments = parser.parse_args(argv)
    if arguments.command == "plot":
        plot(arguments.out)
    else:
        for name in arguments.variants:
            measure(name, arguments.epochs, arguments.out, arguments.start)


if __name__ == "__main__":
    main()
