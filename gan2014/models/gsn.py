"""The deep generative stochastic network (Bengio et al., 2014), as its released code has it.

A chain of noisy sweeps over three layers learns to lead a corrupted image back to the clean one.
Left to run on, it wanders among the images that it finds likely.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from gan2014.errors import require_integer, require_non_negative
from gan2014.models.chain import ChainModel, ChainRecipe, State, bernoulli, glorot_uniform
from gan2014.models.model import Batch, Objective, Values


@dataclass(frozen=True, kw_only=True)
class GSNRecipe(ChainRecipe):
    model: ClassVar[str] = "gsn"
    full_epochs: ClassVar[int] = 1000
    quick_epochs: ClassVar[int] = 1

    sweeps: int = 4  # From each training image.
    real_pixels: bool = False
    # The chance that a coin overwrites a binary pixel, or the deviation added to a real one.
    pixel_noise: float = 0.4
    hidden_noise: float = 2.0  # The deviation added to the top layer, before its tanh and after.

    def __post_init__(self) -> None:
        super().__post_init__()
        require_integer("a GSN's number of hidden layers", len(self.hidden), 2, 2)
        require_integer("sweeps", self.sweeps, 2)  # The top layer acts from the second on.
        require_non_negative(self, "pixel_noise", "hidden_noise")

    def build(self, dtype: str = "float32") -> "GSN":
        return GSN(self, dtype)


class GSN(ChainModel):
    """A state is the pixels' means, the corrupted pixels drawn from them, and the top layer."""

    recipe: GSNRecipe

    def __init__(self, recipe: GSNRecipe, dtype: str) -> None:
        super().__init__(recipe, dtype)
        self.biases = [self.zeros(f"b{i}", units) for i, units in enumerate(self.sizes)]
        self.parameters = self.sampling_parameters = self.weights + self.biases

    def initialise(self, rng: np.random.Generator, pixel_means: np.ndarray) -> None:
        for weight in self.weights:
            glorot_uniform(weight, rng)

    def objectives(
        self, batch: Batch, random: mg.RandomStreams, values: Values
    ) -> dict[str, Objective]:
        v, top, losses = self._corrupted(batch.images, random), None, []
        for _ in range(self.recipe.sweeps):
            means, v, top = self._sweep(v, top, random)
            losses.append(T.nnet.binary_crossentropy(means, batch.images).mean())
        return {
            "loss": Objective(sum(losses[1:], losses[0]), self.parameters),
            "last_sweep": Objective(losses[-1], []),  # Only logged, as the released code logs it.
        }

    def start(self, chains: int, random: mg.RandomStreams) -> State:
        """From a blank image, since noise is as near to the negatives of the digits as to them."""
        shade = 0.5 if self.recipe.real_pixels else 0.0
        blank = T.zeros((chains, self.pixels), self.dtype) + shade
        return [blank, self._corrupted(blank, random), T.zeros((chains, self.sizes[2]), self.dtype)]

    def transition(self, state: State, random: mg.RandomStreams) -> State:
        return self._sweep(state[1], state[2], random)

    def _sweep(self, v: mg.Variable, top: mg.Variable | None, random: mg.RandomStreams) -> State:
        """Update the middle layer, and then its two neighbours. A `top` of None is all zeros."""
        (lower, upper), (pixel_bias, middle_bias, top_bias) = self.weights, self.biases
        from_below = T.dot(v, lower) + middle_bias
        middle = T.tanh(from_below if top is None else from_below + T.dot(top, upper.T))
        means = T.nnet.sigmoid(T.dot(middle, lower.T) + pixel_bias)
        v = self._corrupted(means if self.recipe.real_pixels else bernoulli(means, random), random)
        drive = _noisy(T.dot(middle, upper) + top_bias, self.recipe.hidden_noise, random)
        return [means, v, _noisy(T.tanh(drive), self.recipe.hidden_noise, random)]

    def _corrupted(self, x: mg.Variable, random: mg.RandomStreams) -> mg.Variable:
        noise = self.recipe.pixel_noise
        if self.recipe.real_pixels:
            return _noisy(x, noise, random)
        # One draw serves twice: given that it is below `noise`, which half it is in is a fair coin.
        draw = random.uniform(x.shape, dtype=self.dtype)
        return T.switch(draw < noise, T.cast(draw < noise / 2, self.dtype), x)


def _noisy(x: mg.Variable, deviation: float, random: mg.RandomStreams) -> mg.Variable:
    return x + random.normal(x.shape, 0.0, deviation, dtype=x.dtype)


# The released code has m = 0.5 m + 0.5 gradient; p -= 0.25 m, which is our momentum at half the
# rate. It multiplies the rate by 0.995 after each epoch; we spread that over an epoch's 500 steps.
_MNIST = GSNRecipe(
    hidden=(1500, 1500),
    learning_rate=0.125,
    rate_decay=1.000010025,
    momentum=0.5,
    final_momentum=0.5,
    burn_in=100,
)
RECIPES = {"gsn": _MNIST, "gsn-tfd": replace(_MNIST, pixels=48 * 48, real_pixels=True)}
