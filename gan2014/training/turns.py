"""Who moves when: both players at once, as the authors' code has it, or by Algorithm 1."""

import minigrad as mg
from gan2014.models.game import Game, Objective
from gan2014.models.layers import Values
from gan2014.training.sgd import MomentumSGD, Updates


class Turns:
    """Builds one training step. After `play`, `values` holds the step's updates."""

    def __init__(
        self, model: Game, optimiser: MomentumSGD, random: mg.RandomStreams, steps: mg.Variable
    ) -> None:
        self.model, self.optimiser, self.random, self.steps = model, optimiser, random, steps
        self.values = Values()
        self.losses: dict[str, mg.Variable] = {}  # From each player's last turn.
        self.gradients: Updates = []

    def play(self, batches: list[mg.Variable]) -> None:
        if self.model.recipe.updates == "simultaneous":
            self._move(self._objectives(batches[0]))
            return
        for x in batches:
            self._move({"d_loss": self._objectives(x)["d_loss"]})
        # The new D was computed from G's weights, but G must treat it as fixed. So G's gradient is
        # taken at copies of its weights, which the new D knows nothing of.
        self.values.update({p: p + 0 for p in self.model.generator.parameters})
        self._move({"g_loss": self._objectives(batches[0])["g_loss"]})

    def _objectives(self, x: mg.Variable) -> dict[str, Objective]:
        """With fresh noise and dropout masks, and the parameters as they now stand."""
        return self.model.objectives(x, self.random, self.values)

    def _move(self, objectives: dict[str, Objective]) -> None:
        gradients: Updates = []
        for name, (loss, parameters) in objectives.items():
            self.losses[name] = loss
            slopes = mg.grad(loss, [self.values[p] for p in parameters])
            gradients += zip(parameters, slopes, strict=True)
        self.optimiser.descend(gradients, self.steps, self.values)
        self.gradients += gradients
