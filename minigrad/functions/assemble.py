"""Checking what the user asked for, and gathering it into one symbolic program."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from minigrad.autodiff.shortcuts import substitute
from minigrad.errors import MissingInputError, UnusedInputError
from minigrad.graph import Constant, Program, SharedVariable, Variable, toposort
from minigrad.graph.types import convert
from minigrad.ops.elementwise import Cast, as_variable, plain_number

Pairs = Mapping[Any, Any] | Iterable[tuple[Any, Any]] | None


class In(NamedTuple):
    """An input with another name, or with a `value` to use when a call leaves it out."""

    variable: Variable
    name: str | None = None
    value: Any = None
    borrow: bool = False


def Out(variable: Variable, borrow: bool = False) -> Variable:
    """For Theano's sake. An output is always a new array."""
    return variable


def assemble(
    inputs: Sequence[Variable],
    outputs: Sequence[Any],
    updates: Pairs,
    givens: Pairs,
    on_unused_input: str,
    no_default_updates: bool = False,
) -> Program:
    new_values = _typed_pairs(updates, "update")
    replacements = _typed_pairs(givens, "replacement")
    for target in new_values:
        if not isinstance(target, SharedVariable):
            raise TypeError(f"only a shared variable can be updated, and {target!r} is not one")
    _check_inputs(inputs, replacements)

    roots = [*map(as_variable, outputs), *new_values.values()]
    # An input may be any node. What computes it is cut off, in the replacements too.
    leaves = {x: Variable(x.type, x.name, origin=x.origin) for x in inputs if x.op}
    given = substitute(list(replacements.values()), leaves)
    replacements = dict(zip(replacements, given, strict=True)) | leaves
    results = substitute(roots, replacements)
    outputs, values = results[: len(outputs)], results[len(outputs) :]
    new_values = dict(zip(new_values, values, strict=True))

    # One default update may read another's variable.
    while not no_default_updates and (defaults := _default_updates(results, new_values)):
        results = substitute(list(defaults.values()), replacements)
        new_values.update(zip(defaults, results, strict=True))
    nodes = toposort([*outputs, *new_values.values(), *new_values])
    inputs = [leaves.get(x, x) for x in inputs]
    _check_leaves(inputs, nodes, on_unused_input)
    shared: dict[Variable, SharedVariable] = {x: x for x in nodes if isinstance(x, SharedVariable)}
    return Program(inputs, list(outputs), new_values, shared)


def clone(output: Any, replace: Pairs = None) -> Any:
    """A variable, or a list of them, with replacements made as `givens` makes them."""
    single = isinstance(output, Variable)
    copies = substitute([output] if single else list(output), _typed_pairs(replace, "replacement"))
    return copies[0] if single else copies


def _typed_pairs(pairs: Pairs, role: str) -> dict[Variable, Variable]:
    typed: dict[Variable, Variable] = {}
    for old, new in pairs.items() if isinstance(pairs, Mapping) else pairs or ():
        if not isinstance(old, Variable) or isinstance(old, Constant):
            raise TypeError(f"{old!r} cannot have a {role}: it is a fixed value")
        if old in typed:
            raise ValueError(f"{old!r} has more than one {role}")
        if isinstance(new, Variable) and (number := plain_number(new)) is not None:
            new = number
        if not isinstance(new, Variable):
            new = Constant(convert(new, old.type, f"the {role} of {old!r}"))
        if new.type != old.type:
            raise TypeError(
                f"{old!r} is {old.type}, but its {role} is {new.type}"
                f"\n  which it became at {_first_cast_from(old.dtype, new).origin}"
            )
        typed[old] = new
    return typed


def _default_updates(
    roots: Sequence[Variable], updated: Mapping[Variable, Variable]
) -> dict[Variable, Variable]:
    read = [x for x in toposort(roots) if isinstance(x, SharedVariable) and x not in updated]
    return _typed_pairs(
        {x: x.default_update for x in read if x.default_update is not None}, "update"
    )


def _first_cast_from(dtype: str, node: Variable) -> Variable:
    """Where `node`'s ancestors first left `dtype`. Later casts only follow suit."""
    lineage = toposort([node], lambda n: [x for x in n.inputs if x.dtype == node.dtype])
    casts = (x for n in lineage for x in n.inputs if x.op == Cast(node.dtype))
    return next((x for x in casts if x.inputs[0].dtype == dtype), node)


def _check_inputs(inputs: Sequence[Variable], replacements: Mapping[Variable, Variable]) -> None:
    for x in inputs:
        if not isinstance(x, Variable) or isinstance(x, Constant | SharedVariable):
            raise TypeError(f"{x!r} has a value already, so it cannot be an input; see givens=")
        if x in replacements:
            raise ValueError(f"{x!r} is both an input and replaced through givens")
    if len(set(inputs)) < len(inputs):
        raise ValueError("a variable appears twice among the inputs")


def _check_leaves(inputs: Sequence[Variable], nodes: Sequence[Variable], on_unused: str) -> None:
    if on_unused not in ("raise", "warn", "ignore"):
        raise ValueError(f"on_unused_input is 'raise', 'warn' or 'ignore', not {on_unused!r}")
    needed = [x for x in nodes if x.op is None and not isinstance(x, Constant | SharedVariable)]
    given, used = set(inputs), set(needed)
    for x in needed:
        if x not in given:
            raise MissingInputError(f"{x!r} is needed but is not an input\n  built at {x.origin}")
    for x in inputs:
        if x not in used and on_unused != "ignore":
            message = f"the input {x!r} is not used; on_unused_input='ignore' allows that"
            if on_unused == "raise":
                raise UnusedInputError(message)
            warnings.warn(message, stacklevel=4)
