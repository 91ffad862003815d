"""`grad`: the reverse sweep, with its arguments checked."""

import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from functools import cache
from typing import Any, overload

from minigrad.autodiff.shortcuts import Detours, Shortcut, involved_in
from minigrad.autodiff.sweep import reverse_sweep
from minigrad.errors import DisconnectedInputError
from minigrad.graph import Variable, constant
from minigrad.ops.elementwise import cast
from minigrad.ops.shapes import broadcast_to, zeros_like

Variables = Variable | Iterable[Variable]


@overload
def grad(cost: Variable | None, wrt: Variable, *more: Any, **options: Any) -> Variable: ...  # type: ignore[overload-overlap]
@overload
def grad(
    cost: Variable | None, wrt: Iterable[Variable], *more: Any, **options: Any
) -> list[Variable]: ...
def grad(  # type: ignore[misc]
    cost: Variable | None,
    wrt: Variables,
    consider_constant: Variables | None = None,
    disconnected_inputs: str = "raise",
    *,
    known_grads: Mapping[Variable, Any] | None = None,
) -> Variable | list[Variable]:
    """The gradient of the scalar `cost` with respect to a variable, or to each of several.

    None flows back through those in `consider_constant`. `known_grads` gives the gradients of some
    variables outright; the cost may then be None.
    """
    known = {x: like(x, g) for x, g in (known_grads or {}).items()}
    seeds = dict(known)
    if cost is not None or not known:
        if not isinstance(cost, Variable) or cost.ndim or not cost.is_float:
            given = cost.type if isinstance(cost, Variable) else type(cost).__name__
            raise TypeError(f"the cost must be a symbolic float scalar, not {given}")
        seeds.setdefault(cost, constant(1, dtype=cost.dtype))
    variables, constants = checked_wrt(wrt, seeds, consider_constant, disconnected_inputs)
    gradients = backpropagate(seeds, variables, constants, known)
    return gradients[0] if isinstance(wrt, Variable) else gradients


def listed(variables: Any) -> list[Any]:
    return [variables] if isinstance(variables, Variable) else list(variables)


def like(x: Variable, change: Any) -> Variable:
    """A user's gradient or direction for `x`, with its dtype and held to its shape."""
    if not isinstance(x, Variable) or not x.is_float:
        raise TypeError(f"only a float variable has a gradient, and {x!r} is not one")
    change = cast(change, x.dtype)
    if change.ndim != x.ndim:
        raise TypeError(f"{x!r} has {x.ndim} axes, but what is given for it has {change.ndim}")
    return broadcast_to(change, x.shape)


def checked_wrt(
    wrt: Variables, roots: Iterable[Variable], consider_constant: Any, disconnected_inputs: str
) -> tuple[list[Variable], frozenset[Variable]]:
    """The variables of `wrt`, and those to consider constant."""
    if disconnected_inputs not in ("raise", "warn", "ignore"):
        raise ValueError(
            f"disconnected_inputs is 'raise', 'warn' or 'ignore', not {disconnected_inputs!r}"
        )
    variables = listed(wrt)
    constants = [] if consider_constant is None else listed(consider_constant)
    if not all(isinstance(x, Variable) for x in constants):
        raise TypeError("consider_constant takes a list of variables")
    involved = involved_in(roots, frozenset(constants))
    for x in variables:
        if not isinstance(x, Variable) or not x.is_float:
            raise TypeError(f"a gradient is taken with respect to float variables, not {x!r}")
        if x not in involved and disconnected_inputs != "ignore":
            message = f"the cost does not involve {x!r}, built at {x.origin}"
            if disconnected_inputs == "raise":
                raise DisconnectedInputError(message)
            warnings.warn(message, stacklevel=3)
    return variables, frozenset(constants)


def backpropagate(
    seeds: Mapping[Variable, Variable],
    wrt: Sequence[Variable],
    constants: Set[Variable] = frozenset(),
    known: Collection[Variable] = (),
) -> list[Variable]:
    """The gradients of `wrt`, given those of `seeds`. Each has the shape and dtype of its node."""

    @cache
    def take(named: frozenset[Variable]) -> list[Variable]:
        detours = Detours(named, constants)
        found = reverse_sweep(seeds, wrt, detours.of, known)
        gradients = [found[x] if x in found else zeros_like(x) for x in wrt]
        if bypassed := frozenset(detours.bypassed):
            return [Shortcut(bypassed, retake(named, at))(g) for at, g in enumerate(gradients)]
        return gradients

    def retake(named: frozenset[Variable], at: int) -> Callable[[frozenset[Variable]], Variable]:
        return lambda more: take(named | more)[at]

    return list(take(frozenset([*wrt, *seeds])))
