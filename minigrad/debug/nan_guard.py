"""Finding the op that first makes a NaN."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.backends import Backend, Plan
from minigrad.debug.running import computed, describe, leaf_values
from minigrad.errors import NanGuardError
from minigrad.functions.modes import Mode
from minigrad.graph import Constant, Program, Variable, toposort
from minigrad.graph.types import Array
from minigrad.ops.elementwise import applies
from minigrad.ops.kinds import Selection
from minigrad.ops.reductions import Extreme
from minigrad.ops.scalars import isinf, isnan, switch
from minigrad.scanning.concrete import Repetition, Result

BIG = 1e10
Values = Mapping[Variable, Array]


@dataclass(frozen=True)
class NanGuardMode(Mode):
    """Before each call, compute the rewritten graph in NumPy, and look at every node's value."""

    nan_is_error: bool = True
    inf_is_error: bool = True
    big_is_error: bool = True

    def plan(self, program: Program, backend: Backend) -> Plan:
        program = backend.optimized(program)
        plan = backend.plan(program)

        def guarded(arguments: Sequence[Any]) -> list[Any]:
            self._check(program.results, computed(program.results, leaf_values(program, arguments)))
            return plan(arguments)

        return guarded

    def _check(self, results: list[Variable], values: Values, where: str = "") -> None:
        if (culprit := self._culprit(results, values)) is None:
            return
        if isinstance(culprit.op, Result):
            self._replay_scan(culprit.inputs[0], values, where)
        raise NanGuardError(self._report(culprit, values) + where)

    def _replay_scan(self, node: Variable, values: Values, where: str) -> None:
        assert isinstance(node.op, Repetition)
        scan, step = node.op, node.op.program
        leaves = zip([*step.inputs, *step.shared], node.inputs, strict=True)
        given = {leaf: values[x] for leaf, x in leaves}
        sequences = {leaf: given[leaf] for leaf in step.inputs[: scan.sequences]}
        for t in range(scan.steps)[:: -1 if scan.backwards else 1]:
            inner = computed(step.results, given | {x: rows[t] for x, rows in sequences.items()})
            self._check(step.results, inner, f"\n  in step {t} of the scan at {node.origin}{where}")
            given |= {state: inner[new] for state, new in step.updates.items()}

    def _flagged(self, value: Array) -> Array:
        big = np.isfinite(value) & (np.abs(value) > BIG)
        nan, inf = np.isnan(value), np.isinf(value)
        return (nan & self.nan_is_error) | (inf & self.inf_is_error) | (big & self.big_is_error)

    def _culprit(self, results: list[Variable], values: Values) -> Variable | None:
        """The first bad value that reaches a result, or that an op hides, as a comparison would."""
        flags = {x: self._flagged(v) for x, v in values.items() if x.is_float and not _is_meant(x)}
        bad: set[Variable] = set()

        def sources(node: Variable) -> list[Variable]:
            if applies(node.op, isnan) or applies(node.op, isinf):
                return []
            if applies(node.op, switch):
                chosen = values[node.inputs[0]]
                branches = zip(node.inputs[1:], [chosen, ~chosen], strict=True)
                return [x for x, selected in branches if x in bad and np.any(flags[x] & selected)]
            return [x for x in node.operands if x in bad]

        for node, flagged in flags.items():
            # An op that only picks values makes none: its infinities are padding, or a mask.
            picks = isinstance(node.op, Selection | Extreme) or applies(node.op, switch)
            if flagged.any() and (sources(node) or not picks):
                bad.add(node)
        hidden = [x for node in values if node not in bad for x in sources(node)]
        counted = set(toposort([*hidden, *bad.intersection(results)], sources))
        return next((node for node in values if node in counted), None)

    def _report(self, node: Variable, values: Values) -> str:
        value = values[node]
        at = tuple(map(int, np.argwhere(self._flagged(value))[0]))
        verb = "makes" if node.op else "holds"
        lines = [f"{describe(node)} {verb} {value[at]:.6g} at element {at}"]
        for number, x in enumerate(values[operand] for operand in node.operands):
            if node.op and node.op.broadcasts:
                lines.append(f"operand {number} is {np.broadcast_to(x, value.shape)[at]:.6g} there")
            elif x.size:
                lines.append(f"operand {number} is from {x.min():.6g} to {x.max():.6g}")
        return "\n  ".join([*lines, f"built at {node.origin}"])


def _is_meant(node: Variable) -> bool:
    """Like the infinity in ``maximum(x, -np.inf)``."""
    return isinstance(node, Constant) and node.ndim == 0 and not np.isnan(node.value)
