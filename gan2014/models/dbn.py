"""The deep belief network (Hinton, Osindero and Teh, 2006): a stack of RBMs.

Each is trained by persistent contrastive divergence (Tieleman, 2008). A sample comes from Gibbs
sampling in the top one, and a pass down through the others.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from gan2014.errors import InputError, require_non_negative
from gan2014.models.chain import State, bernoulli
from gan2014.models.model import Batch, Objective, Values
from gan2014.models.stack import Stack, StackRecipe, logit

GREY = 0.5  # Real pixels are measured from here, in deviations.


@dataclass(frozen=True, kw_only=True)
class DBNRecipe(StackRecipe):
    model: ClassVar[str] = "dbn"
    full_epochs: ClassVar[int] = 20
    quick_epochs: ClassVar[int] = 2

    pixel_deviation: float | None = None  # If given, the pixels are Gaussian and not binary.
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_non_negative(self, "weight_decay")
        if self.pixel_deviation is not None and not 0 < self.pixel_deviation < math.inf:
            raise InputError(f"pixel_deviation must be positive, not {self.pixel_deviation}")

    def build(self, dtype: str = "float32") -> "DBN":
        return DBN(self, dtype)


class DBN(Stack):
    """A state is the top RBM's visible means, and the hidden units drawn next."""

    recipe: DBNRecipe

    def __init__(self, recipe: DBNRecipe, dtype: str) -> None:
        super().__init__(recipe, dtype)
        self.gaussian_top = recipe.pixel_deviation is not None and self.top == 0
        # The hidden units of the chains that training keeps running. They never meet an image.
        self.particles = self.zeros("particles", recipe.batch_size, self.sizes[-1])
        self.state = [self.particles]
        self.sampling_parameters = [*self.parameters, self.particles]
        self.decays = {self.weights[-1]: recipe.weight_decay}

    def initialise(self, rng: np.random.Generator, pixel_means: np.ndarray) -> None:
        self.weights[-1].set_value(rng.normal(0, 0.01, self.sizes[-2:]))
        deviation = self.recipe.pixel_deviation
        bias = (pixel_means - GREY) / deviation if deviation else logit(pixel_means)
        self.down_biases[0].set_value(bias)

    def objectives(
        self, batch: Batch, random: mg.RandomStreams, values: Values
    ) -> dict[str, Objective]:
        """The gap's gradient estimates that of the top RBM's negative log-likelihood."""
        deviation = self.recipe.pixel_deviation
        x = (batch.images - GREY) / deviation if deviation else batch.images
        _, fantasy, values[self.particles] = self._gibbs(self.particles, random)
        gap = self._free_energy(self.encode(x, self.top)) - self._free_energy(fantasy)
        return {"free_energy_gap": Objective(gap, self.top_parameters)}

    def start(self, chains: int, random: mg.RandomStreams) -> State:
        """From the particles, averaged if the weights are. From noise, chains stick in a blur."""
        hidden = bernoulli(self.particles[T.arange(chains) % self.recipe.batch_size], random)
        return [self.down(hidden, self.top), hidden]

    def transition(self, state: State, random: mg.RandomStreams) -> State:
        means, _, hidden = self._gibbs(state[1], random)
        return [means, hidden]

    def images(self, first_part: mg.Variable, random: mg.RandomStreams) -> mg.Variable:
        means, deviation = first_part, self.recipe.pixel_deviation
        for layer in reversed(range(self.top)):
            means = self.down(bernoulli(means, random), layer)
        return T.clip(means * deviation + GREY, 0, 1) if deviation else means

    def down(self, above: mg.Variable, layer: int) -> mg.Variable:
        linear = layer == 0 and self.recipe.pixel_deviation is not None
        return self.downward_input(above, layer) if linear else super().down(above, layer)

    def _gibbs(self, hidden: mg.Variable, random: mg.RandomStreams) -> State:
        """The visible means, a draw of the visible units, and from that one of the hidden units."""
        means = mg.disconnected_grad(self.down(hidden, self.top))
        if self.gaussian_top:
            visible = means + random.normal(means.shape, dtype=self.dtype)
        else:
            visible = bernoulli(means, random)
        return [means, visible, bernoulli(self.up(visible, self.top), random)]

    def _free_energy(self, visible: mg.Variable) -> mg.Variable:
        """The mean over rows of -log p(visible), up to the partition function."""
        weight, hidden_bias, bias = self.top_parameters
        own = 0.5 * T.sqr(visible - bias) if self.gaussian_top else -visible * bias
        summed_out = T.nnet.softplus(T.dot(visible, weight) + hidden_bias)
        return (own.sum(axis=1) - summed_out.sum(axis=1)).mean()


_MNIST = DBNRecipe(
    hidden=(1024, 1024),
    first_stage_epochs=5,
    optimiser="adam",
    learning_rate=6e-4,
    rate_decay=1.0,
    final_momentum=0.5,
    weight_decay=2e-4,
    average_steps=500,
    chains=100,
    burn_in=200,
    thinning=3,
)
RECIPES = {
    "dbn": _MNIST,
    "dbn-tfd": replace(_MNIST, pixels=48 * 48, pixel_deviation=0.15, learning_rate=3e-4),
}
