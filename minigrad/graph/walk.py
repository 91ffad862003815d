"""The two walks that every pass is built on. Neither recurses, so depth is no limit."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import TypeVar

from minigrad.graph.variable import Variable

Node = TypeVar("Node", bound=Hashable)


def toposort(
    roots: Iterable[Node], inputs_of: Callable[[Node], Iterable[Node]] = attrgetter("inputs")
) -> list[Node]:
    """Everything that `roots` depend on, and they themselves, each after its inputs."""
    order: list[Node] = []
    seen: set[Node] = set()
    path: list[Node] = []
    unvisited = [iter(roots)]
    while unvisited:
        for node in unvisited[-1]:
            if node not in seen:
                seen.add(node)
                path.append(node)
                unvisited.append(iter(inputs_of(node)))
                break
        else:
            unvisited.pop()
            if path:
                order.append(path.pop())
    return order


def rebuild(
    roots: Sequence[Variable],
    replacements: Mapping[Variable, Variable],
    visit: Callable[[Variable], Variable] = lambda node: node,
    inputs_of: Callable[[Variable], Sequence[Variable]] = attrgetter("inputs"),
) -> list[Variable]:
    """A copy of the graph with `replacements` made, and each other node passed through `visit`."""
    new = dict(replacements)
    for node in toposort(roots, lambda node: () if node in replacements else inputs_of(node)):
        if node not in new:
            new[node] = visit(node.with_inputs([new[x] for x in inputs_of(node)]))
    return [new[root] for root in roots]
