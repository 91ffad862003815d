"""What a back end must provide."""

from collections.abc import Callable, Sequence
from typing import Any

from minigrad.graph import Program, TensorType
from minigrad.graph.leaves import to_host
from minigrad.graph.types import convert
from minigrad.rewrite import Firing, optimize
from minigrad.settings import config

Plan = Callable[[Sequence[Any]], list[Any]]
"""Runs a program on arguments of the shapes it was made for: applies the updates, and returns the
outputs as new arrays. If it raises, no shared variable has changed."""


class Backend:
    """One function's way of running. It lives as long as the function, and may hold its memory."""

    def __init__(self) -> None:
        self.disabled = frozenset(config.disabled_passes)

    def require(self) -> None:
        """Raise BackendUnavailable unless `plan` can work here. The other methods always do."""

    def accept(self, value: Any, type: TensorType, what: str, allow_downcast: bool) -> Any:
        """An argument, as an array of the right dtype that a plan takes."""
        return convert(to_host(value), type, what, allow_downcast)

    def optimized(self, program: Program, log: list[Firing] | None = None) -> Program:
        return program if "rewrite" in self.disabled else optimize(program, log)

    def plan(self, program: Program) -> Plan:
        """Called once for each combination of shapes, with the optimized program."""
        raise NotImplementedError

    def source(self, program: Program) -> str:
        """The code that `plan` would run."""
        raise NotImplementedError(f"{type(self).__name__} prints no source")

    def schedule_text(self, program: Program) -> str:
        """The steps that `plan` would take."""
        return self.source(program)
