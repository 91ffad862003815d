"""Recipes: every choice that defines an experiment, as plain data.

Checkpoints store a recipe field by field. A new field therefore needs a default that means what
the code did without it.
"""

import math
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal, get_args, get_origin

from gan2014.errors import InputError, require_integer

MAX_DISCRIMINATOR_STEPS = 10  # All of them are compiled into one training step.


@dataclass(frozen=True)
class Dense:
    """Dropout on the input, an affine map, then an activation."""

    units: int
    activation: Literal["relu", "sigmoid", "linear", "maxout"]
    init_range: float  # Weights start uniform on [-init_range, init_range].
    init_bias: float | Literal["marginals"] = 0.0  # "marginals": the logit of each pixel's mean.
    pieces: int = 1  # Per maxout unit.
    keep: float = 1.0  # The chance that dropout keeps an input.

    def __post_init__(self) -> None:
        require_integer("units", self.units, 1)
        require_integer("pieces", self.pieces, 1, None if self.activation == "maxout" else 1)
        if self.activation not in ("relu", "sigmoid", "linear", "maxout"):
            raise InputError(f"there is no activation called {self.activation!r}")
        if not 0 < self.keep <= 1:
            raise InputError(f"keep must be above 0 and at most 1, not {self.keep}")


@dataclass(frozen=True)
class Recipe:
    """Two networks, and how to train them against each other."""

    generator: tuple[Dense, ...]
    discriminator: tuple[Dense, ...]
    noise: Literal["uniform", "normal"] = "uniform"  # Either has unit variance.
    noise_size: int = 100
    batch_size: int = 100
    learning_rate: float = 0.1
    rate_decay: float = 1.000004  # Each update divides the rate by this...
    min_learning_rate: float = 1e-6  # ...down to this.
    momentum: float = 0.5  # In the first epoch, rising linearly...
    final_momentum: float = 0.7  # ...to this...
    final_momentum_epoch: int = 250  # ...in this epoch.
    max_column_norm: float | None = None
    optimiser: Literal["sgd", "adam"] = "sgd"  # For Adam, the momentum is its first decay rate.
    discriminator_rate: float = 1.0  # D's learning rate, as a multiple of G's.
    generator_decay: float = 0.0  # Each of G's weights, times this, is added to its gradient.
    average_steps: int | None = None  # Sample from G's weights averaged over about so many steps.
    # "alternating" is the paper's Algorithm 1: D takes its steps, then G answers the new D.
    updates: Literal["simultaneous", "alternating"] = "simultaneous"
    discriminator_steps: int = 1  # Algorithm 1's k.
    generator_loss: Literal["non-saturating", "minimax"] = "non-saturating"

    def __post_init__(self) -> None:
        require_integer("noise_size", self.noise_size, 1)
        require_integer("batch_size", self.batch_size, 1)
        require_integer("final_momentum_epoch", self.final_momentum_epoch, 2)
        require_integer("discriminator_steps", self.discriminator_steps, 1, MAX_DISCRIMINATOR_STEPS)
        if self.average_steps is not None:
            require_integer("average_steps", self.average_steps, 1)
        for field in fields(self):
            value, choices = getattr(self, field.name), get_args(field.type)
            if get_origin(field.type) is Literal and value not in choices:
                allowed = " or ".join(map(repr, choices))
                raise InputError(f"{field.name} must be {allowed}, not {value!r}")
        for name in "learning_rate", "discriminator_rate":
            if not 0 < getattr(self, name) < math.inf:
                raise InputError(f"{name} must be positive, not {getattr(self, name)}")
        if not 0 <= self.generator_decay < math.inf:
            raise InputError(f"generator_decay must be 0 or more, not {self.generator_decay}")
        if self.discriminator_steps > 1 and self.updates != "alternating":
            raise InputError("discriminator_steps above 1 needs updates='alternating'")
        if not self.generator or not self.discriminator:
            raise InputError("each network needs at least one layer")
        if any(d.init_bias == "marginals" for d in (*self.generator[:-1], *self.discriminator)):
            raise InputError("only the generator's last layer can take its bias from the marginals")
        verdict = self.discriminator[-1]
        if (verdict.units, verdict.activation) != (1, "sigmoid"):
            raise InputError("the discriminator must end in one sigmoid unit")

    @property
    def label(self) -> str:
        """Found by comparing, so that an altered recipe can never pass for the paper's."""
        named = (name for name, recipe in RECIPES.items() if recipe.to_dict() == self.to_dict())
        return next(named, "custom")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "generator": [asdict(layer) for layer in self.generator],
            "discriminator": [asdict(layer) for layer in self.discriminator],
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Recipe":
        networks: dict[str, Any] = {
            name: tuple(Dense(**layer) for layer in stored[name])
            for name in ("generator", "discriminator")
        }
        return cls(**stored | networks)


RECIPES = {
    # The MNIST configuration in the authors' released code.
    "paper": Recipe(
        generator=(
            Dense(1200, "relu", init_range=0.05),
            Dense(1200, "relu", init_range=0.05),
            Dense(784, "sigmoid", init_range=0.05, init_bias="marginals"),
        ),
        discriminator=(
            Dense(240, "maxout", init_range=0.005, pieces=5, keep=0.8),
            Dense(240, "maxout", init_range=0.005, pieces=5, keep=0.5),
            Dense(1, "sigmoid", init_range=0.005, keep=0.5),
        ),
    ),
}
# Ours: the same networks and losses, trained differently. docs/results.rst has the evidence.
RECIPES["tuned"] = replace(
    RECIPES["paper"],
    learning_rate=0.2,
    discriminator_rate=0.5,
    generator_decay=3e-4,
    average_steps=2500,
)


def find_recipe(recipe: Recipe | str) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if recipe not in RECIPES:
        raise InputError(f"there is no recipe called {recipe!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[recipe]
