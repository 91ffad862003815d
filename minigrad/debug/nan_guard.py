"""Finding the op that first makes a NaN."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.backends import Backend, Plan
from minigrad.debug.running import all_values, describe
from minigrad.errors import NanGuardError
from minigrad.functions.modes import Mode
from minigrad.graph import Constant, Variable, toposort
from minigrad.graph.program import Program
from minigrad.graph.types import Array
from minigrad.ops.elementwise import applies
from minigrad.ops.scalars import switch

BIG = 1e10


@dataclass(frozen=True)
class NanGuardMode(Mode):
    """Before each call, compute the rewritten graph node by node in NumPy, and look at each value.

    What only a `switch` reads, and does not select, is let through.
    """

    nan_is_error: bool = True
    inf_is_error: bool = True
    big_is_error: bool = True

    def plan(self, program: Program, backend: Backend) -> Plan:
        program = backend.optimized(program)
        plan = backend.plan(program)

        def guarded(arguments: Sequence[Any]) -> list[Any]:
            values = all_values(program, arguments, program.results)
            if (culprit := self._culprit(program.results, values)) is not None:
                raise NanGuardError(self._report(culprit, values))
            return plan(arguments)

        return guarded

    def _flagged(self, value: Array) -> Array:
        big = np.isfinite(value) & (np.abs(value) > BIG)
        nan, inf = np.isnan(value), np.isinf(value)
        return (nan & self.nan_is_error) | (inf & self.inf_is_error) | (big & self.big_is_error)

    def _culprit(
        self, results: list[Variable], values: Mapping[Variable, Array]
    ) -> Variable | None:
        bad = {
            node
            for node, value in values.items()
            if node.is_float and self._flagged(value).any() and not _is_written_out(node)
        }

        def sources(node: Variable) -> list[Variable]:
            """The bad operands, without a switch's branch that is bad only where not selected."""
            operands = node.operands
            if applies(node.op, switch):
                chosen = values[operands[0]]
                branches = zip(operands[1:], [chosen, ~chosen], strict=True)
                return [
                    x for x, on in branches if x in bad and np.any(self._flagged(values[x]) & on)
                ]
            return [x for x in operands if x in bad]

        # A bad value counts if it is a result, or if an op hides it, as a comparison would.
        hidden = [x for node in values if node not in bad for x in sources(node)]
        counted = set(toposort([*hidden, *bad.intersection(results)], sources))
        return next((node for node in values if node in counted), None)

    def _report(self, node: Variable, values: Mapping[Variable, Array]) -> str:
        value = values[node]
        at = tuple(map(int, np.argwhere(self._flagged(value))[0]))
        verb = "makes" if node.op else "holds"
        lines = [f"{describe(node)} {verb} {value[at]:.6g} at element {at}"]
        for number, x in enumerate(node.operands):
            if node.op and node.op.broadcasts:
                there = np.broadcast_to(values[x], value.shape)[at]
                lines.append(f"operand {number} is {there:.6g} there")
            elif x.count:
                lines.append(
                    f"operand {number} is from {values[x].min():.6g} to {values[x].max():.6g}"
                )
        return "\n  ".join([*lines, f"built at {node.origin}"])


def _is_written_out(node: Variable) -> bool:
    """The infinity in ``maximum(x, -np.inf)`` is meant."""
    return isinstance(node, Constant) and node.ndim == 0 and not np.isnan(node.value)
