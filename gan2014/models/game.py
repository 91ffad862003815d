"""The two-player game of the paper's section 3."""

import math
from typing import NamedTuple

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from gan2014.models.layers import Network, Values
from gan2014.models.recipes import Recipe


class Objective(NamedTuple):
    """A loss, and the parameters that descend it."""

    loss: mg.Variable
    parameters: list[mg.SharedVariable]


class Game:
    """A generator and a discriminator. Their parameters are zero until `initialise`."""

    def __init__(self, recipe: Recipe, dtype: str = "float32") -> None:
        self.recipe = recipe
        self.dtype = dtype
        self.pixels = recipe.generator[-1].units
        self.generator = Network("g", recipe.noise_size, recipe.generator, dtype)
        self.discriminator = Network("d", self.pixels, recipe.discriminator, dtype)
        self.weights = self.generator.weights + self.discriminator.weights
        self.parameters = self.generator.parameters + self.discriminator.parameters
        self.sampling_parameters = self.generator.parameters

    def initialise(self, rng: np.random.Generator, pixel_means: np.ndarray) -> None:
        self.generator.initialise(rng, pixel_means)
        self.discriminator.initialise(rng, pixel_means)

    def generate(
        self, count: mg.Variable, random: mg.RandomStreams, values: Values | None = None
    ) -> mg.Variable:
        """G(z), for `count` fresh rows of noise."""
        size = (count, self.recipe.noise_size)
        if self.recipe.noise == "uniform":
            z = random.uniform(size, -math.sqrt(3), math.sqrt(3), dtype=self.dtype)
        else:
            z = random.normal(size, 0.0, 1.0, dtype=self.dtype)
        return self.generator(z, random, values or Values())

    def objectives(
        self, x: mg.Variable, random: mg.RandomStreams, values: Values
    ) -> dict[str, Objective]:
        """Both players' losses on the real batch `x`, through one shared fake batch.

        These are the paper's formulas. minigrad rewrites each log of a sigmoid as a softplus, so
        they stay finite however sure D becomes.
        """
        real = self.discriminator(x, random, values)
        fake = self.discriminator(self.generate(x.shape[0], random, values), random, values)
        value = T.log(real).mean() + T.log(1 - fake).mean()
        # When G is losing, the minimax loss is flat, while -log D(G(z)) is steep.
        minimax = self.recipe.generator_loss == "minimax"
        g_loss = T.log(1 - fake).mean() if minimax else -T.log(fake).mean()
        return {
            "d_loss": Objective(-0.5 * value, self.discriminator.parameters),
            "g_loss": Objective(g_loss, self.generator.parameters),
        }
