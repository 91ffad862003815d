"""The two-player game of the paper's section 3."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from gan2014.errors import InputError, require_integer, require_non_negative
from gan2014.models import resizing
from gan2014.models.layers import Dense, Layer, Network, Shape, shapes_through, stored_layer
from gan2014.models.model import Batch, Model, Objective, Training, Values

MAX_TURNS = 10  # Per player. All of them are compiled into one training step.


@dataclass(frozen=True)
class Recipe(Training):
    """Two networks, and how to train them against each other."""

    model = "adversarial"
    full_epochs = 1700  # The released configuration has no stopping rule, so this is ours.
    quick_epochs = 10

    generator: tuple[Layer, ...]
    discriminator: tuple[Layer, ...]
    noise: Literal["uniform", "normal"] = "uniform"  # Either has unit variance.
    noise_size: int = 100
    _: KW_ONLY
    discriminator_rate: float = 1.0  # D's learning rate, as a multiple of G's.
    generator_decay: float = 0.0  # Each of G's weights, times this, is added to its gradient.
    # "alternating" is the paper's Algorithm 1: D takes its steps, then G answers the new D.
    updates: Literal["simultaneous", "alternating"] = "simultaneous"
    discriminator_steps: int = 1  # Algorithm 1's k.
    generator_steps: int = 1
    generator_loss: Literal["non-saturating", "minimax"] = "non-saturating"
    added_layers: int = 0  # How many of G's first layers a first stage goes without.

    def __post_init__(self) -> None:
        super().__post_init__()
        require_integer("noise_size", self.noise_size, 1)
        for name in "discriminator_steps", "generator_steps":
            steps = require_integer(name, getattr(self, name), 0, MAX_TURNS)
            if steps != 1 and self.updates != "alternating":
                raise InputError(f"{name} other than 1 needs updates='alternating'")
        if not self.discriminator_steps and not self.generator_steps:
            raise InputError("discriminator_steps and generator_steps cannot both be 0")
        if not 0 < self.discriminator_rate < math.inf:
            raise InputError(f"discriminator_rate must be positive, not {self.discriminator_rate}")
        require_non_negative(self, "generator_decay")
        if not self.generator or not self.discriminator:
            raise InputError("each network needs at least one layer")
        if any(d.init_bias == "marginals" for d in (*self.generator[:-1], *self.discriminator)):
            raise InputError("only the generator's last layer can take its bias from the marginals")
        verdict = self.discriminator[-1]
        if not isinstance(verdict, Dense) or (verdict.units, verdict.activation) != (1, "sigmoid"):
            raise InputError("the discriminator must end in one sigmoid unit")
        require_integer("added_layers", self.added_layers, 0, len(self.generator) - 1)
        shapes_through(self.discriminator, self.output_shape)  # Raises if the layers do not fit.

    @property
    def output_shape(self) -> Shape:
        return shapes_through(self.generator, (self.noise_size,))[-1].output

    def build(self, dtype: str = "float32") -> "Game":
        return Game(self, dtype)

    def sized(self, image_shape: Sequence[int], conditions: int = 0) -> Self:
        return replace(self, generator=resizing.with_output(self.generator, image_shape))

    def narrowed(self, width: float) -> Self:
        """This recipe with a share of its hidden units: at 0.125, an eighth of each layer's."""
        if not 0 < width <= 1:
            raise InputError(f"the width must be above 0 and at most 1, not {width}")
        # The added layers' output stands in for the first stage's noise, and keeps its size.
        added, rest = self.generator[: self.added_layers], self.generator[self.added_layers :]
        front = resizing.narrowed(added, (self.noise_size,), width) if added else ()
        return replace(
            self,
            generator=front + resizing.narrowed(rest, (self.first_stage().noise_size,), width),
            discriminator=resizing.narrowed(self.discriminator, self.output_shape, width),
        )

    def first_stage(self) -> Self:
        """The game without G's added layers, with noise in place of their output."""
        shapes = shapes_through(self.generator, (self.noise_size,))
        return replace(
            self,
            generator=self.generator[self.added_layers :],
            noise_size=math.prod(shapes[self.added_layers].input),
            added_layers=0,
            first_stage_epochs=0,
        )

    @property
    def turns(self) -> tuple[str, ...]:
        if self.updates == "simultaneous":
            return ()
        return ("d_loss",) * self.discriminator_steps + ("g_loss",) * self.generator_steps

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        networks = {
            name: tuple(stored_layer(layer) for layer in stored[name])
            for name in ("generator", "discriminator")
        }
        return super().from_dict({**stored, **networks})


class Game(Model):
    """A generator and a discriminator."""

    recipe: Recipe

    def __init__(self, recipe: Recipe, dtype: str = "float32") -> None:
        super().__init__(recipe, dtype, math.prod(recipe.output_shape))
        self.generator = Network("g", recipe.noise_size, recipe.generator, dtype)
        self.discriminator = Network("d", recipe.output_shape, recipe.discriminator, dtype)
        self.weights = self.generator.weights + self.discriminator.weights
        self.parameters = self.generator.parameters + self.discriminator.parameters
        self.sampling_parameters = self.generator.parameters
        self.rates = dict.fromkeys(self.discriminator.parameters, recipe.discriminator_rate)
        self.decays = dict.fromkeys(self.generator.weights, recipe.generator_decay)

    def initialise(self, rng: np.random.Generator, pixel_means: np.ndarray) -> None:
        self.generator.initialise(rng, pixel_means)
        self.discriminator.initialise(rng, pixel_means)

    def inherit(self, first_stage: Mapping[str, np.ndarray]) -> None:
        """G takes over the first stage's layers, behind the added ones. D starts afresh."""
        for letter, parameters in ("W", self.generator.weights), ("b", self.generator.biases):
            for i, parameter in enumerate(parameters[self.recipe.added_layers :]):
                parameter.set_value(first_stage[f"g_{letter}{i}"])

    def noise(self, count: mg.Variable | int, random: mg.RandomStreams) -> mg.Variable:
        size = (count, self.recipe.noise_size)
        if self.recipe.noise == "uniform":
            return random.uniform(size, -math.sqrt(3), math.sqrt(3), dtype=self.dtype)
        return random.normal(size, 0.0, 1.0, dtype=self.dtype)

    def generate(
        self,
        count: mg.Variable,
        random: mg.RandomStreams,
        values: Values | None = None,
        conditions: mg.Variable | None = None,
    ) -> mg.Variable:
        """G(z), for `count` fresh rows of noise."""
        return self.generator(self.noise(count, random), random, values or Values())

    def objectives(
        self, batch: Batch, random: mg.RandomStreams, values: Values
    ) -> dict[str, Objective]:
        """Both players' losses on a real batch, through one shared fake batch."""
        x = batch.images
        real = self.discriminator(x, random, values)
        fake = self.discriminator(self.generate(x.shape[0], random, values), random, values)
        return self._losses(real, fake)

    def _losses(self, real: mg.Variable, fake: mg.Variable) -> dict[str, Objective]:
        """From D's verdicts, by the paper's formulas.

        minigrad rewrites each log of a sigmoid as a softplus, so they stay finite however sure D
        becomes.
        """
        value = T.log(real).mean() + T.log(1 - fake).mean()
        # When G is losing, the minimax loss is flat, while -log D(G(z)) is steep.
        minimax = self.recipe.generator_loss == "minimax"
        g_loss = T.log(1 - fake).mean() if minimax else -T.log(fake).mean()
        return {
            "d_loss": Objective(-0.5 * value, self.discriminator.parameters),
            "g_loss": Objective(g_loss, self.generator.parameters),
        }
