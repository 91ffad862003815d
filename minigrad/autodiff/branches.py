"""Keeping the branch that `switch` did not select out of the gradient.

That branch receives a gradient of 0, but the chain rule then multiplies it by the branch's own
slope, and 0 * inf is NaN. So inside a branch, and only there, a NaN made from a 0 is put back to 0.
"""

import math
from collections.abc import Callable, Sequence

from minigrad.graph import Constant, Variable
from minigrad.ops.elementwise import applies
from minigrad.ops.indexing import Put
from minigrad.ops.joining import Concatenate
from minigrad.ops.kinds import Selection
from minigrad.ops.scalars import add, eq, isnan, maximum, minimum, mul, neg, relu, sub, switch

_ONLY_PASS_ON = add, sub, neg, switch, maximum, minimum, relu


def at_risk(
    order: Sequence[Variable], sources: Callable[[Variable], Sequence[Variable]]
) -> set[Variable]:
    """The nodes that feed a branch element by element, and whose slope may not be finite."""
    inside: set[Variable] = set()
    for node in reversed(order):
        if applies(node.op, switch):
            inside.update(node.inputs[1:])
        elif node in inside and node.op and _keeps_elements_apart(node):
            inside.update(sources(node))
    return {node for node in inside if node.op and node.op.broadcasts and _multiplies(node)}


def guarded(part: Variable, g: Variable) -> Variable:
    """`part`, which the chain rule made from `g`. Finite values stay, so second order is exact."""
    return switch(eq(g, 0) & isnan(part), 0, part)


def _keeps_elements_apart(node: Variable) -> bool:
    assert node.op is not None
    only_moves = isinstance(node.op, Selection | Concatenate | Put)
    return node.op.broadcasts or only_moves or len(node.operands) == 1


def _multiplies(node: Variable) -> bool:
    if isinstance(node.op, Selection) or any(applies(node.op, f) for f in _ONLY_PASS_ON):
        return False
    return not (applies(node.op, mul) and any(map(_is_finite_number, node.inputs)))


def _is_finite_number(x: Variable) -> bool:
    return isinstance(x, Constant) and x.ndim == 0 and math.isfinite(x.value)
