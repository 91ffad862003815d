"""A whole function as a graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from minigrad.graph.leaves import SharedVariable
from minigrad.graph.variable import Variable


@dataclass(frozen=True, eq=False)
class Program:
    inputs: list[Variable]
    outputs: list[Variable]
    updates: dict[Variable, Variable]
    """A leaf of `shared`, and its value after the call. All are computed from the old values."""
    shared: dict[Variable, SharedVariable]
    """The leaf that stands for each shared variable's value before the call."""

    @property
    def results(self) -> list[Variable]:
        return [*self.outputs, *self.updates.values()]

    def with_results(self, results: Sequence[Variable]) -> Program:
        outputs, updates = results[: len(self.outputs)], results[len(self.outputs) :]
        return replace(
            self, outputs=list(outputs), updates=dict(zip(self.updates, updates, strict=True))
        )
