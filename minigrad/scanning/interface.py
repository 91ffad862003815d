"""`scan` and its relatives, with Theano's arguments and results."""

from collections.abc import Callable, Mapping
from functools import reduce as fold
from typing import Any

import numpy as np

from minigrad.autodiff.shortcuts import substitute
from minigrad.graph import SharedVariable, TensorType, Variable
from minigrad.graph.origin import current_origin
from minigrad.ops.elementwise import as_variable, cast, plain_number
from minigrad.ops.random import iterations
from minigrad.ops.scalars import minimum
from minigrad.ops.shapes import as_size, positions
from minigrad.scanning.body import placeholder
from minigrad.scanning.symbolic import make_scan


class Updates(dict[Variable, Variable]):
    """A dictionary that can be joined with more updates by ``+``, as Theano's could."""

    def __add__(self, other: Any) -> "Updates":
        more = dict(other)
        if twice := [x for x in more if self.get(x, more[x]) is not more[x]]:
            raise ValueError(f"{twice[0]!r} has more than one update")
        return Updates(self | more)

    __radd__ = __add__


def scan(
    fn: Callable[..., Any],
    sequences: Any = None,
    outputs_info: Any = None,
    non_sequences: Any = None,
    n_steps: Any = None,
    truncate_gradient: int = -1,
    go_backwards: bool = False,
    mode: Any = None,
    name: str | None = None,
    profile: bool = False,
    allow_gc: bool | None = None,
    strict: bool = False,
    return_list: bool = False,
) -> tuple[Any, Updates]:
    """Repeat ``fn(*rows, *states, *non_sequences)``. Gives each output's history, and updates.

    `outputs_info` has an entry for each output of `fn`: its initial value if it is passed on to the
    next step as a state, or else None. The arguments from `mode` to `strict` change nothing.
    """
    if truncate_gradient != -1:
        raise _absent("truncate_gradient", "scan a shorter stretch, and carry its last state over")
    histories, _, updates = _scan(fn, sequences, outputs_info, non_sequences, n_steps, go_backwards)
    return histories if return_list else _unlisted(histories), updates


def map(
    fn: Callable[..., Any], sequences: Any, non_sequences: Any = None, **options: Any
) -> tuple[Any, Updates]:
    """A scan with no states."""
    return scan(fn, sequences, None, non_sequences, **options)


def reduce(
    fn: Callable[..., Any],
    sequences: Any,
    outputs_info: Any,
    non_sequences: Any = None,
    go_backwards: bool = False,
    mode: Any = None,
    name: str | None = None,
) -> tuple[Any, Updates]:
    """A scan that gives only each output's last value."""
    _, last, updates = _scan(fn, sequences, outputs_info, non_sequences, None, go_backwards)
    return _unlisted(last), updates


def foldl(
    fn: Callable[..., Any], sequences: Any, outputs_info: Any, non_sequences: Any = None
) -> tuple[Any, Updates]:
    return reduce(fn, sequences, outputs_info, non_sequences)


def foldr(
    fn: Callable[..., Any], sequences: Any, outputs_info: Any, non_sequences: Any = None
) -> tuple[Any, Updates]:
    return reduce(fn, sequences, outputs_info, non_sequences, go_backwards=True)


def _scan(
    fn: Callable[..., Any],
    sequences: Any,
    outputs_info: Any,
    non_sequences: Any,
    n_steps: Any,
    go_backwards: bool,
) -> tuple[list[Variable], list[Variable], Updates]:
    """Each output's history and its last value, and the updates."""
    sequences = [as_variable(_untapped(x, "input", 0)) for x in _listed(sequences)]
    if any(x.ndim == 0 for x in sequences):
        raise TypeError(_here("a sequence needs an axis to run along; see non_sequences"))
    if n_steps is None and not sequences:
        raise ValueError(_here("scan needs n_steps, or a sequence to take its length from"))
    steps = as_size(fold(minimum, [x.shape[0] for x in sequences]) if n_steps is None else n_steps)
    rows = {}
    for x in sequences:
        x = x[::-1] if go_backwards else x
        whole = n_steps is None and len(sequences) == 1
        rows[Variable(TensorType(x.dtype, x.ndim - 1))] = x if whole else x[:steps]
    infos = [_untapped(x, "initial", -1) for x in _listed(outputs_info)]
    starts = {at: as_variable(x) for at, x in enumerate(infos) if x is not None}
    states = {at: placeholder(x) for at, x in starts.items()}
    others = [as_variable(x) for x in _listed(non_sequences)]

    counter = Variable(TensorType("int64", 0))
    token = iterations.set((*iterations.get(), counter))
    try:
        outputs, updates = _outputs_and_updates(fn(*rows, *states.values(), *others))
    finally:
        iterations.reset(token)
    if infos and len(infos) != len(outputs):
        counts = f"{len(outputs)} outputs, but outputs_info has {len(infos)} entries"
        raise ValueError(_here(f"the step gives {counts}; write None for one that is no state"))
    for at, state in states.items():
        outputs[at] = _as_state(outputs[at], state, f"output {at}")

    # A shared variable that the step updates is one more state.
    carried = {x: placeholder(x) for x in updates}
    results = [*outputs, *(_as_state(new, x, repr(x)) for x, new in updates.items())]
    if carried:
        results = substitute(results, {x: x for x in others} | carried)
    outputs, values = results[: len(outputs)], results[len(outputs) :]
    histories, finals = make_scan(
        rows | {counter: positions(steps)},
        {states[at]: starts[at] for at in states} | {state: x for x, state in carried.items()},
        {states[at]: outputs[at] for at in states}
        | dict(zip(carried.values(), values, strict=True)),
        outputs,
        steps,
    )
    last = [finals[states[at]] if at in states else x[-1] for at, x in enumerate(histories)]
    return histories, last, Updates({x: finals[state] for x, state in carried.items()})


def _listed(items: Any) -> list[Any]:
    return [] if items is None else list(items) if isinstance(items, list | tuple) else [items]


def _unlisted(items: list[Variable]) -> Any:
    return items[0] if len(items) == 1 else items or None


def _here(message: str) -> str:
    return f"{message}\n  built at {current_origin()}"


def _absent(feature: str, advice: str) -> NotImplementedError:
    return NotImplementedError(_here(f"minigrad's scan has no {feature}: {advice}"))


def _untapped(entry: Any, key: str, usual_tap: int) -> Any:
    if not isinstance(entry, Mapping):
        return entry
    if unknown := set(entry) - {key, "taps"}:
        raise TypeError(_here(f"this dictionary takes {key!r} and 'taps', not {unknown.pop()!r}"))
    if entry.get(key) is not None and _listed(entry.get("taps")) not in ([], [usual_tap]):
        raise _absent("taps", "pass shifted slices as sequences, or keep older values as states")
    return entry.get(key)


def _outputs_and_updates(returned: Any) -> tuple[list[Variable], dict[Variable, Any]]:
    """A step gives outputs, updates, or both in either order."""

    def is_updates(item: Any) -> bool:
        pairs = _listed(item)
        return isinstance(item, Mapping) or (
            isinstance(item, list | tuple)
            and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs)
            and all(isinstance(pair[0], SharedVariable) for pair in pairs)
        )

    parts = [returned] if is_updates(returned) else _listed(returned)
    outputs = [as_variable(x) for part in parts if not is_updates(part) for x in _listed(part)]
    updates = sum((part for part in parts if is_updates(part)), Updates())
    if not outputs and not updates:
        raise ValueError(_here("the step gives neither outputs nor updates"))
    for x in updates:
        if not isinstance(x, SharedVariable):
            raise TypeError(_here(f"only a shared variable can be updated, and {x!r} is not one"))
    return outputs, updates


def _as_state(value: Any, state: Variable, what: str) -> Variable:
    """A step's value in its state's dtype, if that loses nothing."""
    value = as_variable(value)
    fits = np.can_cast(value.dtype, state.dtype) or (state.is_float and not value.is_float)
    if value.ndim != state.ndim or not (
        fits or (state.is_float and plain_number(value) is not None)
    ):
        raise TypeError(
            _here(f"{what} starts as {state.type}, but the step makes it {value.type}")
            + f"\n  which it became at {value.origin}"
        )
    return cast(value, state.dtype)
