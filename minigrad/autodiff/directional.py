"""The Jacobian times a vector, from either side. Both come from the one reverse sweep."""

from collections.abc import Iterable
from typing import Any

from minigrad.autodiff.gradient import Variables, backpropagate, checked_wrt, like, listed
from minigrad.graph import Variable
from minigrad.ops.shapes import ones_like


def Lop(
    f: Variables,
    wrt: Variables,
    eval_points: Any,
    consider_constant: Variables | None = None,
    disconnected_inputs: str = "raise",
) -> Any:
    """`eval_points` times the Jacobian of `f`, from the left. The result is shaped like `wrt`."""
    seeds = _paired(f, eval_points)
    variables, constants = checked_wrt(wrt, seeds, consider_constant, disconnected_inputs)
    return _shaped_like(wrt, backpropagate(seeds, variables, constants))


def Rop(f: Variables, wrt: Variables, eval_points: Any, disconnected_outputs: str = "raise") -> Any:
    """The Jacobian of `f` times `eval_points`, from the right. The result is shaped like `f`.

    u J is linear in u. Its own gradient with respect to u, weighted by v, is therefore J v.
    """
    outputs, directions = listed(f), _paired(wrt, eval_points)
    checked_wrt(directions, outputs, None, disconnected_outputs)
    weights = {y: like(y, ones_like(y)) for y in outputs}
    pulled_back = backpropagate(weights, list(directions))
    seeds = _summed(zip(pulled_back, directions.values(), strict=True))
    return _shaped_like(f, backpropagate(seeds, [weights[y] for y in outputs]))


def _paired(variables: Variables, changes: Any) -> dict[Variable, Variable]:
    xs = listed(variables)
    lone = isinstance(variables, Variable) and not isinstance(changes, list | tuple)
    changes = [changes] if lone else listed(changes)
    if len(xs) != len(changes):
        raise ValueError(f"{len(xs)} variables need as many eval_points, not {len(changes)}")
    return _summed((x, like(x, change)) for x, change in zip(xs, changes, strict=True))


def _summed(pairs: Iterable[tuple[Variable, Variable]]) -> dict[Variable, Variable]:
    totals: dict[Variable, Variable] = {}
    for x, change in pairs:
        totals[x] = totals[x] + change if x in totals else change
    return totals


def _shaped_like(given: Variables, results: list[Variable]) -> Any:
    return results[0] if isinstance(given, Variable) else results
