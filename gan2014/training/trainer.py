"""The training step, compiled once, and the epoch that repeats it."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from gan2014.data.images import full_scale, load_images
from gan2014.errors import Diverged, InputError
from gan2014.models.catalogue import find_recipe
from gan2014.models.model import Batch, Model, Training
from gan2014.models.preprocessing import model_values
from gan2014.seeds import Purpose, derive
from gan2014.threads import one_blas_thread
from gan2014.training import average
from gan2014.training.adagrad import Adagrad
from gan2014.training.adam import Adam
from gan2014.training.sgd import MomentumSGD, Updates
from gan2014.training.turns import Turns

Arrays = dict[str, np.ndarray]
OPTIMISERS = {"sgd": MomentumSGD, "adam": Adam, "adagrad": Adagrad}


def by_name(variables: Iterable[mg.SharedVariable]) -> dict[str, mg.SharedVariable]:
    return {str(variable.name): variable for variable in variables}


def get_values(variables: Mapping[str, mg.SharedVariable]) -> Arrays:
    return {name: variable.get_value() for name, variable in variables.items()}


def set_values(
    variables: Mapping[str, mg.SharedVariable], values: Mapping[str, np.ndarray]
) -> None:
    for name, variable in variables.items():
        variable.set_value(values[name])


def stored_generator(model: Model) -> dict[str, mg.SharedVariable]:
    """The variables of the generator that gives samples, under their names in a trainer's state."""
    suffix = "_average" if model.recipe.average_steps else ""
    return {f"{p.name}{suffix}": p for p in model.sampling_parameters}


class Trainer:
    """A recipe's model, freshly initialised, and its step on `images`.

    Everything that a step reads or writes is a shared variable: the images, their order, the
    counters and the running losses. So `step(n)`, which trains on the next n images, takes no
    array and returns none, and on a GPU it moves nothing.

    A conditional model needs `labels`: for each image, its row of `conditions`, which by default
    are one-hot.
    """

    def __init__(
        self,
        recipe: Training | str,
        images: np.ndarray,
        *,
        seed: int = 0,
        backend: str = "auto",
        dtype: str = "float32",
        labels: np.ndarray | None = None,
        conditions: np.ndarray | None = None,
    ) -> None:
        self.recipe = find_recipe(recipe)
        self.seed = seed
        self.backend = backend
        self.model = self.recipe.build(dtype)
        self.optimiser = OPTIMISERS[self.recipe.optimiser](self.model, self.recipe)
        self.random = mg.RandomStreams(derive(seed, Purpose.TRAINING))

        rows = self._checked_rows(images)
        pixel_means = rows.mean(axis=0, dtype=np.float64) / full_scale(rows)
        self.model.initialise(np.random.default_rng(derive(seed, Purpose.WEIGHTS)), pixel_means)
        self.optimiser.limit_initial_weights()

        self.size = len(rows)
        whole, rest = divmod(self.size, self.recipe.batch_size)
        self.batch_sizes = [self.recipe.batch_size] * whole + [rest] * (rest > 0)
        self.order = mg.shared(np.arange(self.size, dtype=np.int64), name="order")
        self.position = mg.shared(np.zeros((), np.int64), name="position")
        self.steps = mg.shared(np.zeros((), np.int64), name="steps")
        self.finite_steps = mg.shared(np.zeros((), np.int64), name="finite_steps")

        self._count = T.lscalar("n")
        turns = Turns(self.model, self.optimiser, self.random, self.steps)
        turns.play(self._batches(rows, labels, conditions))
        self.losses, self.gradients = turns.losses, turns.gradients
        self.loss_sums = by_name(mg.shared(np.zeros(()), name=name) for name in self.losses)
        self._updates = [*turns.values.items(), *self._bookkeeping()]
        self.step = self.compile(backend)

        self.average = None
        if horizon := self.recipe.average_steps:
            self.average = average.Average(self.model, horizon, self.steps, backend)
        self.sampling_model = self.average.model if self.average else self.model

        # Between epochs this is all that there is to save: start_epoch sets the rest.
        self.state = by_name([*self.model.parameters, *self.model.state, *self.optimiser.state])
        self.state |= {"steps": self.steps, "random": self.random.state}
        if self.average:
            self.state |= stored_generator(self.sampling_model)
        self.epoch_state = self.loss_sums | by_name(
            [self.order, self.position, self.finite_steps, self.optimiser.momentum]
        )

    def compile(self, backend: str) -> mg.Function:
        """The step on any back end. All such functions share this trainer's variables."""
        return mg.function([self._count], [], updates=self._updates, backend=backend)

    def start_epoch(self, epoch: int) -> None:
        """Shuffle, rewind and set the momentum. Epochs count from 1."""
        rng = np.random.default_rng(derive(self.seed, Purpose.SHUFFLING, epoch))
        self.order.set_value(rng.permutation(self.size))
        self.optimiser.start_epoch(epoch)
        for counter in self.position, self.finite_steps, *self.loss_sums.values():
            counter.set_value(np.zeros((), counter.dtype))

    @one_blas_thread()
    def run_epoch(self, epoch: int, tick: Callable[[], object] = lambda: None) -> dict[str, float]:
        """Train on every image once, calling `tick` after each step. Returns the mean losses."""
        self.start_epoch(epoch)
        first = int(self.steps.get_value()) + 1
        for step, count in enumerate(self.batch_sizes, first):
            self.step(count)
            # Also before the first interval is up, or a very short run would sample untrained.
            if self.average and (step % average.INTERVAL == 0 or step < average.INTERVAL):
                self.average.update()
            tick()
        lost = len(self.batch_sizes) - int(self.finite_steps.get_value())
        if lost:
            step = int(self.steps.get_value()) - lost + 1
            raise Diverged(f"training diverged at step {step:,}, in epoch {epoch}")
        sums = get_values(self.loss_sums)
        return {name: float(total) / len(self.batch_sizes) for name, total in sums.items()}

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Undo, on leaving, whatever steps were taken inside."""
        variables = self.state | self.epoch_state
        saved = get_values(variables)
        try:
            yield
        finally:
            set_values(variables, saved)

    def seconds_per_epoch(self, steps: int = 20) -> float:
        """Estimate an epoch's time from a few steps, which are then undone."""
        timed = self.batch_sizes[:steps]
        with self.rehearsal():
            for _ in range(2):  # The first round compiles.
                self.start_epoch(1)
                start = time.perf_counter()
                for count in timed:
                    self.step(count)
                self.steps.get_value()  # Waits for a GPU to finish.
                seconds = time.perf_counter() - start
        return seconds / len(timed) * len(self.batch_sizes)

    def _checked_rows(self, images: np.ndarray) -> np.ndarray:
        pixels = load_images(images, "the training images", self.model.dtype).pixels
        if pixels[0].size != self.model.pixels:
            raise InputError(
                f"the recipe generates {self.model.pixels} values per image, "
                f"but the training images have shape {pixels.shape[1:]}"
            )
        return pixels.reshape(len(pixels), -1)

    def _batches(
        self, rows: np.ndarray, labels: np.ndarray | None, conditions: np.ndarray | None
    ) -> list[Batch]:
        """A real batch for each of D's k steps. An epoch goes k times through its order."""
        images, k = mg.shared(rows, name="images"), self.recipe.turns.count("d_loss")
        places = [self.position + T.arange(self._count)]
        if k > 1:
            start = k * self.position + T.arange(self._count)
            places = [(start + turn * self._count) % self.size for turn in range(k)]
        condition = self._conditioning(labels, conditions)
        scaling = full_scale(rows), self.recipe.preprocessing, self.model.dtype
        chosen = [self.order[place] for place in places]
        return [Batch(model_values(images[i], *scaling), condition(i)) for i in chosen]

    def _conditioning(
        self, labels: np.ndarray | None, conditions: np.ndarray | None
    ) -> Callable[[mg.Variable], mg.Variable | None]:
        """From images' numbers to their conditions."""
        width = self.model.conditions
        if not width:
            return lambda chosen: None
        if labels is None:
            raise InputError("this recipe needs labelled images, such as a subfolder per class")
        table = np.eye(width) if conditions is None else conditions
        if table.shape[1:] != (width,):
            raise InputError(
                f"the recipe takes {width} values as a condition, not {table.shape[1:]}"
            )
        if labels.shape != (self.size,) or not np.isin(labels, np.arange(len(table))).all():
            raise InputError(f"each image needs one label, from 0 to {len(table) - 1}")
        rows = mg.shared(table.astype(self.model.dtype), name="conditions")
        index = mg.shared(labels.astype(np.int64), name="labels")
        return lambda chosen: rows[index[chosen]]

    def _bookkeeping(self) -> Updates:
        sums = [
            (total, total + T.cast(self.losses[name], "float64"))
            for name, total in self.loss_sums.items()
        ]
        # A sum that turns NaN or infinite stays so, and the count stops at the step that did it.
        finite = T.sqr(sum(total for _, total in sums)) < math.inf
        return sums + [
            (self.finite_steps, self.finite_steps + T.cast(finite, "int64")),
            (self.position, self.position + self._count),
            (self.steps, self.steps + 1),
        ]
