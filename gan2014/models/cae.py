"""The stacked contractive autoencoder, and its sampler (Rifai et al., 2011 and 2012).

The penalty leaves the code sensitive only to the directions in which the data vary. So noise that
has passed through the encoder's Jacobian moves an image along the data, and not away from them.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from gan2014.errors import require_non_negative
from gan2014.models.chain import State, glorot_uniform
from gan2014.models.model import Batch, Objective, Values
from gan2014.models.stack import Stack, StackRecipe, logit


@dataclass(frozen=True, kw_only=True)
class CAERecipe(StackRecipe):
    model: ClassVar[str] = "cae"
    full_epochs: ClassVar[int] = 5
    quick_epochs: ClassVar[int] = 2

    contraction: float  # The weight of the squared Frobenius norm of the top layer's Jacobian.
    jitter: float  # The deviation of the sampler's noise.

    def __post_init__(self) -> None:
        super().__post_init__()
        require_non_negative(self, "contraction", "jitter")

    def build(self, dtype: str = "float32") -> "CAE":
        return CAE(self, dtype)


class CAE(Stack):
    """A state is an image."""

    recipe: CAERecipe

    def initialise(self, rng: np.random.Generator, pixel_means: np.ndarray) -> None:
        glorot_uniform(self.weights[-1], rng)
        self.down_biases[0].set_value(logit(pixel_means))

    def objectives(
        self, batch: Batch, random: mg.RandomStreams, values: Values
    ) -> dict[str, Objective]:
        x = self.encode(batch.images, self.top)
        code = self.up(x, self.top)
        error = T.nnet.binary_crossentropy(self.down(code, self.top), x).sum(axis=1).mean()
        # Row j of the Jacobian is unit j's weights times its slope, so it need never be formed.
        slopes = code * (1 - code)
        penalty = (T.sqr(slopes).mean(axis=0) * T.sqr(self.weights[-1]).sum(axis=0)).sum()
        return {
            "loss": Objective(error + self.recipe.contraction * penalty, self.top_parameters),
            "jacobian_penalty": Objective(penalty, []),
        }

    def start(self, chains: int, random: mg.RandomStreams) -> State:
        return [random.uniform((chains, self.pixels), dtype=self.dtype)]

    def transition(self, state: State, random: mg.RandomStreams) -> State:
        """Add J J' noise to the code, where J is the Jacobian of the whole encoder."""
        [x], layers = state, len(self.weights)
        code = self.encode(x, layers)
        noise = random.normal(code.shape, 0.0, self.recipe.jitter, dtype=self.dtype)
        moved = code + mg.Rop(code, x, mg.Lop(code, x, noise))
        for layer in reversed(range(layers)):
            moved = self.down(moved, layer)
        return [moved]


_MNIST = CAERecipe(
    hidden=(1000, 1000),
    first_stage_epochs=3,
    optimiser="adam",
    learning_rate=3e-3,
    rate_decay=1.0,
    momentum=0.9,
    final_momentum=0.9,
    average_steps=250,
    contraction=1.5,
    jitter=3.0,
    chains=100,
    burn_in=50,
)
RECIPES = {"cae": _MNIST, "cae-tfd": replace(_MNIST, pixels=48 * 48, learning_rate=1e-3)}
