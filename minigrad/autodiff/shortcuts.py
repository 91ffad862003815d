"""Differentiating the stable form of a formula, without losing track of the nodes it goes round.

The gradient of log(sigmoid(x)) is taken from -softplus(-x), so it never mentions the sigmoid. If
the user later names that sigmoid, in `givens` or in a second `grad`, the gradient has to be taken
again the long way. A `Shortcut` node remembers how.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache

from minigrad.graph import Op, Variable, built_at, rebuild, toposort
from minigrad.ops.softmax import StopGradient
from minigrad.rewrite import stability


@dataclass(frozen=True)
class Shortcut(Op):
    """The identity, on a gradient that went round the `bypassed` nodes."""

    bypassed: frozenset[Variable]
    retake: Callable[[frozenset[Variable]], Variable]
    """The same gradient, going round none of the given nodes."""

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return [g]

    def settle(self, node: Variable) -> Variable:
        return node.inputs[0]

    def __str__(self) -> str:
        return "stabilised"


def involved_in(roots: Iterable[Variable], constants: Set[Variable] = frozenset()) -> set[Variable]:
    """All that the gradient of `roots` may reach, or might have if it had taken no shortcuts."""

    def inputs_of(node: Variable) -> Sequence[Variable]:
        return () if node in constants or node.op == StopGradient() else node.inputs

    nodes = toposort(roots, inputs_of)
    return set(nodes).union(*(x.op.bypassed for x in nodes if isinstance(x.op, Shortcut)))


def _retaken(node: Variable, named: frozenset[Variable]) -> Variable | None:
    if isinstance(node.op, Shortcut) and not named.isdisjoint(node.op.bypassed):
        return node.op.retake(named)
    return None


class Detours:
    """The stable form of each node, as far as it goes round none of the `named` ones."""

    def __init__(self, named: Set[Variable], constants: Set[Variable] = frozenset()) -> None:
        self.named, self.constants = frozenset(named | constants), constants
        self.bypassed: set[Variable] = set()
        self.of = cache(self._find)

    def _find(self, node: Variable) -> Variable | None:
        if node in self.constants:
            return Variable(node.type)  # a dead end
        if (retaken := _retaken(node, self.named)) is not None:
            return retaken
        if isinstance(node.op, Shortcut):  # a gradient of this gradient goes round them too
            self.bypassed.update(node.op.bypassed)
        passed: list[Variable] = []

        def may_bypass(inner: Variable) -> bool:
            passed.append(inner)
            return inner not in self.named

        with built_at(node.origin):
            for rule in stability.RULES:
                passed.clear()
                if (stable := rule(node, may_bypass)) is not None:
                    self.bypassed.update(set(passed) - self.named)
                    return stable
        return None


def substitute(
    roots: Sequence[Variable], replacements: Mapping[Variable, Variable]
) -> list[Variable]:
    """`roots`, with each replacement made wherever its variable counts, gradients included."""
    named = frozenset(replacements)

    def inputs_of(node: Variable) -> Sequence[Variable]:
        retaken = _retaken(node, named)
        return node.inputs if retaken is None else [retaken]

    return rebuild(roots, replacements, inputs_of=inputs_of)
