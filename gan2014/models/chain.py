"""Models that draw their samples by running a Markov chain."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

import minigrad as mg
from gan2014.errors import InputError, require_integer
from gan2014.models.model import Model, Training, Values

State = list[mg.Variable]  # Matrices with a row for each chain.


@dataclass(frozen=True, kw_only=True)
class ChainRecipe(Training):
    """Layers of units above the pixels, and how long to run the chains that sample them."""

    pixels: int = 784
    hidden: tuple[int, ...]
    chains: int = 1  # They run side by side, and take turns to give a sample.
    burn_in: int  # Transitions to discard at the start.
    thinning: int = 1  # Transitions from one sample of a chain to its next.

    def __post_init__(self) -> None:
        super().__post_init__()
        require_integer("the number of hidden layers", len(self.hidden), 1)
        for units in self.pixels, *self.hidden:
            require_integer("a layer's size", units, 1)
        require_integer("chains", self.chains, 1)
        require_integer("burn_in", self.burn_in, 1)
        require_integer("thinning", self.thinning, 1)
        if self.preprocessing:
            raise InputError("this model needs pixels from 0 to 1, so it takes no preprocessing")

    def sized(self, image_shape: Sequence[int], conditions: int = 0) -> Self:
        return replace(self, pixels=math.prod(image_shape))


class ChainModel(Model):
    """A subclass gives the chain's start and its transition. No chain starts from a real image."""

    recipe: ChainRecipe

    def __init__(self, recipe: ChainRecipe, dtype: str) -> None:
        super().__init__(recipe, dtype, recipe.pixels)
        self.sizes = recipe.pixels, *recipe.hidden
        self.weights = [
            self.zeros(f"W{i}", self.sizes[i], units) for i, units in enumerate(recipe.hidden)
        ]

    @abstractmethod
    def start(self, chains: int, random: mg.RandomStreams) -> State: ...

    @abstractmethod
    def transition(self, state: State, random: mg.RandomStreams) -> State: ...

    def images(self, first_part: mg.Variable, random: mg.RandomStreams) -> mg.Variable:
        """The pixels that the first matrix of a state stands for."""
        return first_part

    def generate(
        self,
        count: mg.Variable,
        random: mg.RandomStreams,
        values: Values | None = None,
        conditions: mg.Variable | None = None,
    ) -> mg.Variable:
        chains, thinning = self.recipe.chains, self.recipe.thinning
        settled = self._after(self.recipe.burn_in, self.start(chains, random), random)
        rounds = (count + chains - 1) // chains
        kept = _histories(lambda state: self._after(thinning, state, random), settled, rounds)[0]
        return self.images(kept.reshape((-1, kept.shape[2]))[:count], random)

    def zeros(self, name: str, *shape: int) -> mg.SharedVariable:
        return mg.shared(np.zeros(shape, self.dtype), name=name)

    def _after(self, steps: int, state: State, random: mg.RandomStreams) -> State:
        step = partial(self.transition, random=random)
        return step(state) if steps == 1 else [h[-1] for h in _histories(step, state, steps)]


def _histories(step: Callable[[State], State], first: State, steps: int | mg.Variable) -> State:
    """Each matrix of the state, with a new first axis along the steps."""
    return mg.scan(lambda *s: step(list(s)), outputs_info=first, n_steps=steps, return_list=True)[0]


def bernoulli(p: mg.Variable, random: mg.RandomStreams) -> mg.Variable:
    return random.binomial(p.shape, p=p, dtype=p.dtype)


def glorot_uniform(weight: mg.SharedVariable, rng: np.random.Generator) -> None:
    shape = weight.get_value().shape
    weight.set_value(rng.uniform(-1, 1, shape) * math.sqrt(6 / sum(shape)))
