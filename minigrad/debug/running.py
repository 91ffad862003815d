"""Running a graph in order to look at it: slowly, or without leaving a trace."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from minigrad.backends import Backend
from minigrad.graph import Constant, Program, Variable, toposort
from minigrad.graph.evaluate import evaluate
from minigrad.graph.leaves import to_host
from minigrad.graph.types import Array
from minigrad.settings import config


def leaf_values(program: Program, arguments: Sequence[Any]) -> dict[Variable, Array]:
    stored = [variable.storage for variable in program.shared.values()]
    leaves = [*program.inputs, *program.shared]
    return dict(zip(leaves, map(to_host, [*arguments, *stored]), strict=True))


def in_order(roots: Sequence[Variable]) -> list[Variable]:
    return toposort(roots, attrgetter("operands"))


def step_through(order: Sequence[Variable], values: dict[Variable, Array]) -> Iterator[Variable]:
    """Compute specialised nodes in NumPy, yielding each op's once it is in `values`."""
    for node in order:
        if isinstance(node, Constant):
            values[node] = node.value
        elif node not in values:
            values[node] = evaluate(node, [values[x] for x in node.operands])
            yield node


def computed(roots: Sequence[Variable], values: dict[Variable, Array]) -> dict[Variable, Array]:
    """`values` of the leaves, extended to all that `roots` need."""
    for _ in step_through(in_order(roots), values):
        pass
    return values


@contextmanager
def updates_undone(program: Program) -> Iterator[None]:
    saved = {program.shared[leaf]: program.shared[leaf].get_value() for leaf in program.updates}
    try:
        yield
    finally:
        for variable, value in saved.items():
            variable.set_value(value)


def another(backend: Backend, *without: str) -> Backend:
    """A back end like `backend` with memory of its own, which leaves out some more passes."""
    before, config.disabled_passes = config.disabled_passes, backend.disabled.union(without)
    try:
        return type(backend)()
    finally:
        config.disabled_passes = before


def describe(node: Variable) -> str:
    if node.op is None:
        return repr(node)
    return f"{node.op}({', '.join(x.describe_type() for x in node.operands)})"
