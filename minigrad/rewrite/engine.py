"""Apply rules from the leaves up until none fires, merging equal nodes on the way."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from minigrad.graph import Constant, Origin, Variable, built_at, toposort
from minigrad.rewrite.specialize import Settler

Rule = Callable[[Variable], Variable | None]
"""Given a node whose inputs are final, something better to compute in its place, or None."""

_FIRINGS_PER_NODE = 100


class Firing(NamedTuple):
    rule: str
    origin: Origin


def _identity(node: Variable) -> Hashable:
    """Two nodes with one identity have one value."""
    if isinstance(node, Constant):  # by its bytes, since 0.0 == -0.0 and NaN != NaN
        return node.dtype, node.dims, node.value.tobytes(), node.literal
    return (node.op, node.operands, node.dims) if node.op else node


def rewrite(
    roots: Sequence[Variable], rules: Sequence[Rule], log: list[Firing] | None = None
) -> list[Variable]:
    """Rewrite a specialised graph. `log` receives each rule that fires."""
    final: dict[Variable, Variable] = {}
    by_identity: dict[Hashable, Variable] = {}
    replaced: dict[Variable, tuple[Variable, Variable, str]] = {}
    settle = Settler()
    stack = toposort(roots)[::-1]
    budget = _FIRINGS_PER_NODE * len(stack)
    while stack:
        node = stack[-1]
        if node in final:
            stack.pop()
        elif node in replaced:  # its replacement lay above it on the stack, and is now final
            old, new, name = replaced[node]
            result = final[node] = by_identity[_identity(old)] = final[new]
            assert (result.dtype, result.dims) == (old.dtype, old.dims), f"{name} changed a type"
        elif waiting := [x for x in node.inputs if x not in final]:
            stack += reversed(waiting)
        else:
            current = settle(node.with_inputs([final[x] for x in node.inputs]))
            if (identity := _identity(current)) in by_identity:
                final[node] = by_identity[identity]
            elif firing := _first_firing(current, rules):
                name, new = firing
                if (budget := budget - 1) < 0:
                    raise RuntimeError(f"the rewrites do not settle; the last was {name}")
                if log is not None:
                    log.append(Firing(name, node.origin))
                replaced[node] = current, new, name
                stack.append(new)
            else:
                final[node] = final[current] = by_identity[identity] = current
    return [final[root] for root in roots]


def _first_firing(node: Variable, rules: Sequence[Rule]) -> tuple[str, Variable] | None:
    if node.op is not None:
        with built_at(node.origin):
            for rule in rules:
                if (new := rule(node)) is not None:
                    return rule.__name__, new
    return None
