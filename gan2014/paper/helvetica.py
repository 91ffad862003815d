"""The "Helvetica scenario": a G that moves too often between D's moves forgets its variety.

A game forks. One copy stays in balance, and in the other G takes ten steps for each of D's. MNIST
forks soon after G first draws every digit, and the ring at the start: a G that has long been
settled on its modes keeps them even when greedy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gan2014.data.datasets import load_mnist
from gan2014.data.images import as_rows
from gan2014.evaluation.classifier import Classifier
from gan2014.evaluation.sampler import Sampler
from gan2014.figures.collapse import draw_collapse, show_digits, show_points
from gan2014.files import PathLike
from gan2014.models.game import Recipe
from gan2014.models.layers import Dense
from gan2014.paper.toy import Report, Toy
from gan2014.seeds import Purpose, derive
from gan2014.training.trainer import Trainer, get_values, set_values

GREEDY_STEPS = 10
SAMPLES = 1000  # At each count of the modes.
LEAST_SHARE = 0.2  # A mode is covered if it gets this much of an equal share of the samples.

RING_CENTRES = 2 * np.array([(np.cos(a), np.sin(a)) for a in np.arange(8) * np.pi / 4])
RING_DEVIATION = 0.1
RING_REACH = 3 * RING_DEVIATION  # A point further than this from every centre is in no mode.
RING_POINTS = 25_600

_balanced = partial(Recipe, optimiser="adam", final_momentum=0.5, updates="alternating")
RING_RECIPE = _balanced(
    generator=(Dense(64, "relu", 0.3), Dense(64, "relu", 0.2), Dense(2, "linear", 0.2)),
    discriminator=(
        Dense(32, "maxout", 0.5, pieces=4),
        Dense(32, "maxout", 0.2, pieces=4),
        Dense(1, "sigmoid", 0.2),
    ),
    noise="normal",
    noise_size=4,
    batch_size=128,
    learning_rate=0.002,
)
MNIST_RECIPE = _balanced(
    generator=(
        Dense(200, "relu", 0.15),
        Dense(200, "relu", 0.12),
        Dense(784, "sigmoid", 0.08, init_bias="marginals"),
    ),
    discriminator=(
        Dense(100, "maxout", 0.03, pieces=2, keep=0.8),
        Dense(100, "maxout", 0.08, pieces=2, keep=0.5),
        Dense(1, "sigmoid", 0.08, keep=0.5),
    ),
    learning_rate=0.001,
)


@dataclass(frozen=True)
class Arena:
    """Data with known modes, and a balanced game on them."""

    title: str
    recipe: Recipe
    data: np.ndarray
    shares: Callable[[np.ndarray], list[float]]  # Of some samples, the share in each mode.
    shared_epochs: int
    forked_epochs: int


def helvetica(
    out: PathLike | None = None,
    *,
    quick: bool = False,
    seed: int = 0,
    backend: str = "auto",
    progress: bool = True,
) -> Report:
    """Play both forks, draw ring.png and mnist.png, and return helvetica.json's contents."""
    toy = Toy("helvetica", out, quick, seed, backend, progress)
    mnist = load_mnist()
    assert mnist.train_labels is not None
    judge = Classifier(mnist.train, mnist.train_labels, toy.backend)
    title = "MNIST, narrow networks, model-labelled digits"
    digits = Arena(title, MNIST_RECIPE, mnist.train, judge.shares, 12, 3 if quick else 4)
    points = ring(toy.seed, epochs=12 if quick else 20)
    show_ring = partial(show_points, centres=RING_CENTRES, radius=RING_REACH)

    results, pictures = {}, {}
    for name, arena, show in ("ring", points, show_ring), ("mnist", digits, show_digits):
        toy.progress.say(f"{arena.title}.")
        results[name], samples = fork(arena, toy)
        pictures[name] = draw_collapse(results[name], samples, show)
    accuracy = np.mean(judge(mnist.valid) == mnist.valid_labels)
    results["mnist"]["classifier_accuracy"] = float(accuracy)
    return toy.save(results, pictures)


def ring(seed: int, epochs: int) -> Arena:
    rng = np.random.default_rng(derive(seed, Purpose.SHUFFLING))
    points = rng.normal(rng.choice(RING_CENTRES, RING_POINTS), RING_DEVIATION)
    return Arena("A ring of eight Gaussians", RING_RECIPE, points, ring_shares, 0, epochs)


def ring_shares(points: np.ndarray) -> list[float]:
    distances = np.linalg.norm(points[:, None] - RING_CENTRES, axis=2)
    return (distances < RING_REACH).mean(axis=0).tolist()


def count_modes(shares: list[float]) -> int:
    return sum(share >= LEAST_SHARE / len(shares) for share in shares)


def fork(arena: Arena, toy: Toy) -> tuple[Report, dict[str, list[np.ndarray]]]:
    """The counts at each epoch, from 0, and each branch's samples from the fork onwards."""
    data_spread = _spread(as_rows(arena.data[:SAMPLES]))

    def play(trainer: Trainer, name: str, epochs: range) -> tuple[list[Report], list[np.ndarray]]:
        sampler, counts, samples = Sampler(trainer.model, toy.backend), [], []
        for epoch in epochs:
            if epoch > 0:
                trainer.run_epoch(epoch)
            samples.append(sampler(SAMPLES, toy.seed))
            shares, spread = arena.shares(samples[-1]), _spread(samples[-1]) / data_spread
            modes = count_modes(shares)
            counts.append({"epoch": epoch, "modes": modes, "spread": spread, "shares": shares})
            toy.progress.say(f"{name}, epoch {epoch}: {modes} of {len(shares)} modes")
        return counts, samples

    new_trainer = partial(Trainer, images=arena.data, seed=toy.seed, backend=toy.backend)
    trunk, first = new_trainer(arena.recipe), arena.shared_epochs + 1
    shared, before = play(trunk, "before the fork", range(first))
    branches, samples = {}, {}
    for name, steps in ("balanced", 1), ("greedy", GREEDY_STEPS):
        trainer = new_trainer(replace(arena.recipe, generator_steps=steps))
        set_values(trainer.state, get_values(trunk.state))
        counts, after = play(trainer, name, range(first, first + arena.forked_epochs))
        branches[name] = {"generator_steps": steps, "epochs": counts}
        samples[name] = [before[-1], *after]
    report = {"title": arena.title, "shared": shared, "branches": branches}
    return report | {"recipe_settings": arena.recipe.to_dict()}, samples


def _spread(rows: np.ndarray) -> float:
    """The root mean square distance from their mean. It needs no classifier."""
    return float(np.sqrt(rows.var(axis=0, dtype=np.float64).sum()))


def format_helvetica(report: Report) -> str:
    lines = []
    for results in report["ring"], report["mnist"]:
        lines += [
            results["title"],
            "  G's steps per D step   Spread   Modes, from the fork onwards",
        ]
        for branch in results["branches"].values():
            counts = [results["shared"][-1], *branch["epochs"]]
            modes = "".join(f"{count['modes']:3}" for count in counts)
            lines.append(f"{branch['generator_steps']:22}{counts[-1]['spread']:9.2f}  {modes}")
        lines.append("")
    lines.append("Spread is the last samples' scatter about their mean, over the data's.")
    accuracy = report["mnist"]["classifier_accuracy"]
    lines.append(f"The classifier gets {accuracy:.1%} of the validation images right.")
    return "\n".join(lines + ["This is a shortened run."] * report["shortened"])
