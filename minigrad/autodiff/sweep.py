"""Backpropagation: one pass over the graph, from the results back to the leaves."""

from collections.abc import Callable, Collection, Mapping, Sequence

from minigrad.autodiff.branches import at_risk, guarded
from minigrad.graph import Variable, built_at, toposort
from minigrad.ops.reductions import sum_to

Detour = Callable[[Variable], Variable | None]
"""A node's equal, through which its gradient should flow instead; or None."""


def reverse_sweep(
    seeds: Mapping[Variable, Variable],
    wrt: Collection[Variable],
    detour: Detour,
    known: Collection[Variable] = (),
) -> dict[Variable, Variable]:
    """The gradient of each node between `wrt` and `seeds`, whose own gradients are given.

    A gradient has its node's shape and dtype. A node that none reaches is left out. Nothing is
    added to the seeds that are `known`.
    """

    def sources(node: Variable) -> Sequence[Variable]:
        equal = detour(node)
        return node.inputs if equal is None else [equal]

    order = toposort(seeds, sources)
    needed = set(wrt).difference(known)
    for node in order:
        if node.is_float and node not in known and not needed.isdisjoint(sources(node)):
            needed.add(node)

    gradients, risky = dict(seeds), at_risk(order, sources)
    for node in reversed(order):  # so every use of a node has contributed before its turn comes
        if node not in gradients or needed.isdisjoint(sources(node)):
            continue
        with built_at(node.origin._replace(gradient=True)):
            g = gradients[node]
            parts = _chain_rule(node, g, node in risky) if detour(node) is None else [g]
            for x, part in zip(sources(node), parts, strict=False):
                if part is not None and x in needed and x.is_float:
                    gradients[x] = gradients[x] + part if x in gradients else part
    return gradients


def _chain_rule(node: Variable, g: Variable, risky: bool) -> Sequence[Variable | None]:
    assert node.op is not None
    parts = node.op.grad(node, g)
    if risky:
        parts = [None if part is None else guarded(part, g) for part in parts]
    if not node.op.broadcasts:
        return parts
    return [
        sum_to(part, x.shape) if part is not None and _may_be_broadcast(x, node) else part
        for x, part in zip(node.inputs, parts, strict=False)
    ]


def _may_be_broadcast(x: Variable, node: Variable) -> bool:
    has_sizes = len(node.operands) < len(node.inputs)
    return has_sizes or any(other.ndim for other in node.inputs if other is not x)
