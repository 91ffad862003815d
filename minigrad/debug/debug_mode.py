"""Checking the engine against itself: each rewrite that fired, and then the back end."""

from collections.abc import Sequence
from functools import cache, wraps
from typing import Any, NamedTuple

import numpy as np

from minigrad.backends import Backend, Plan
from minigrad.debug.running import another, computed, describe, leaf_values, updates_undone
from minigrad.errors import DebugModeError
from minigrad.functions.modes import Mode
from minigrad.graph import Program, Variable
from minigrad.graph.leaves import to_host
from minigrad.graph.types import Array
from minigrad.rewrite import RULES, Rule, stability
from minigrad.rewrite.engine import rewrite
from minigrad.settings import PASSES

TOLERANCE = {"float32": 1e-4, "float64": 1e-9}
_TRUSTED_LOGARITHM = 5
"""Beyond this a plain form has lost its digits, and the stable one is meant to differ."""


class _Replacement(NamedTuple):
    rule: Rule
    old: Variable
    new: Variable


class DebugMode(Mode):
    """Before each call, compute both sides of every rewrite, and the whole function two ways."""

    def plan(self, program: Program, backend: Backend) -> Plan:
        replacements = [] if "rewrite" in backend.disabled else _replacements(program)
        sides = [x for replacement in replacements for x in replacement[1:]]
        program = backend.optimized(program)
        plan = backend.plan(program)
        without = cache(lambda name: another(backend, name))  # a plan needs its back end alive

        def checked(arguments: Sequence[Any]) -> list[Any]:
            values = computed([*sides, *program.results], leaf_values(program, arguments))
            for rule, old, new in replacements:
                _check_rewrite(rule, old, values[old], values[new])
            expected = [np.array(values[x]) for x in program.results]
            if problem := _wrong_result(plan, program, arguments, expected):
                cures = (
                    f"it is right without the pass {name!r}"
                    for name in reversed(PASSES)
                    if not _wrong_result(without(name).plan(program), program, arguments, expected)
                )
                raise DebugModeError(f"{problem}\n  {next(cures, 'no one pass is to blame')}")
            return plan(arguments)

        return checked


def _replacements(program: Program) -> list[_Replacement]:
    """Every firing, in order. So the first that is wrong was given the right inputs."""
    fired: list[_Replacement] = []

    def recorded(rule: Rule) -> Rule:
        @wraps(rule)
        def fire(node: Variable) -> Variable | None:
            if (new := rule(node)) is not None:
                fired.append(_Replacement(rule, node, new))
            return new

        return fire

    rewrite(program.results, [recorded(rule) for rule in RULES])
    settled = rewrite([replacement.new for replacement in fired], rules=[])
    return [replacement._replace(new=new) for replacement, new in zip(fired, settled, strict=True)]


def _check_rewrite(rule: Rule, old: Variable, before: Array, after: Array) -> None:
    if rule in stability.RULES:
        before = np.where(np.abs(before) < _TRUSTED_LOGARITHM, before, after)
    if (at := _first_difference(before, after)) is not None:
        raise DebugModeError(
            f"the rewrite {rule.__name__} changed {describe(old)} at element {at} "
            f"from {before[at]:.9g} to {after[at]:.9g}\n  built at {old.origin}"
        )


def _wrong_result(
    plan: Plan, program: Program, arguments: Sequence[Any], expected: Sequence[Array]
) -> str | None:
    updated = [program.shared[leaf] for leaf in program.updates]
    with updates_undone(program):
        found = [*map(to_host, plan(arguments)), *(variable.get_value() for variable in updated)]
    labels = [f"output {at}" for at in range(len(program.outputs))]
    labels += [f"the update of {variable!r}" for variable in updated]
    for label, node, right, value in zip(labels, program.results, expected, found, strict=True):
        if (at := _first_difference(right, value)) is not None:
            return (
                f"the back end gives {value[at]:.9g} for {label} at element {at}, "
                f"but NumPy gives {right[at]:.9g}\n  built at {node.origin}"
            )
    return None


def _first_difference(expected: Array, found: Array) -> tuple[int, ...] | None:
    if tolerance := TOLERANCE.get(expected.dtype.name):
        # Where terms cancel, rounding goes by the size of the terms, which the neighbours hint at.
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        agree = np.isclose(found, expected, tolerance, tolerance * scale / 10, equal_nan=True)
    else:
        agree = found == expected
    return None if np.all(agree) else tuple(map(int, np.argwhere(~agree)[0]))
