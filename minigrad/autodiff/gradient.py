"""`grad`: the reverse sweep, with its arguments checked."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import overload

from minigrad.autodiff.shortcuts import Detours, Shortcut, involved_in
from minigrad.autodiff.sweep import reverse_sweep
from minigrad.errors import DisconnectedInputError
from minigrad.graph import Variable, constant
from minigrad.ops.shapes import zeros_like


@overload
def grad(cost: Variable, wrt: Variable) -> Variable: ...
@overload
def grad(cost: Variable, wrt: Sequence[Variable]) -> list[Variable]: ...
def grad(cost: Variable, wrt: Variable | Sequence[Variable]) -> Variable | list[Variable]:
    """The gradient of the scalar `cost` with respect to a variable, or to each of several."""
    if not isinstance(cost, Variable) or cost.ndim or not cost.is_float:
        given = cost.type if isinstance(cost, Variable) else type(cost).__name__
        raise TypeError(f"the cost must be a symbolic float scalar, not {given}")
    variables = [wrt] if isinstance(wrt, Variable) else list(wrt)
    involved = involved_in(cost)
    for x in variables:
        if not isinstance(x, Variable) or not x.is_float:
            raise TypeError(f"a gradient is taken with respect to float variables, not {x!r}")
        if x not in involved:
            raise DisconnectedInputError(f"the cost does not involve {x!r}, built at {x.origin}")
    gradients = backpropagate({cost: constant(1, dtype=cost.dtype)}, variables)
    return gradients[0] if isinstance(wrt, Variable) else gradients


def backpropagate(seeds: Mapping[Variable, Variable], wrt: Sequence[Variable]) -> list[Variable]:
    """The gradients of `wrt`, given those of `seeds`."""

    @cache
    def take(named: frozenset[Variable]) -> list[Variable]:
        detours = Detours(named)
        found = reverse_sweep(seeds, wrt, detours.of)
        gradients = [found[x] if x in found else zeros_like(x) for x in wrt]
        if bypassed := frozenset(detours.bypassed):
            return [Shortcut(bypassed, retake(named, at))(g) for at, g in enumerate(gradients)]
        return gradients

    def retake(named: frozenset[Variable], at: int) -> Callable[[frozenset[Variable]], Variable]:
        return lambda more: take(named | more)[at]

    return list(take(frozenset([*wrt, *seeds])))
