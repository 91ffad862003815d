"""Rules that keep a formula finite where its parts would overflow or round to 0.

Each goes round a node, such as the sigmoid in log(sigmoid(x)). It asks `may_bypass` first, because
differentiation applies these rules too, and must not go round a node that the user has named.
"""

from collections.abc import Callable

from minigrad.graph import Variable
from minigrad.ops.elementwise import applies
from minigrad.ops.kinds import Selection
from minigrad.ops.scalars import add, exp, log, log1p, neg, sigmoid, softplus, sub
from minigrad.ops.softmax import Softmax, logsoftmax
from minigrad.rewrite.algebra import literal

MayBypass = Callable[[Variable], bool]


def _always(node: Variable) -> bool:
    return True


def _under_selections(
    x: Variable, may_bypass: MayBypass
) -> tuple[Variable, Callable[[Variable], Variable]]:
    """What `x` is a reshaped, sliced or gathered form of, and how to do the same to another."""
    selections = []
    while isinstance(x.op, Selection) and may_bypass(x):
        selections.append(x)
        x = x.inputs[0]

    def select(other: Variable) -> Variable:
        for selection in reversed(selections):
            other = selection.with_inputs([other, *selection.inputs[1:]])
        return other

    return x, select


def _argument(x: Variable, function: object, may_bypass: MayBypass) -> Variable | None:
    """u, if x is function(u), perhaps seen through selections."""
    core, select = _under_selections(x, may_bypass)
    return select(core.inputs[0]) if applies(core.op, function) and may_bypass(core) else None


def log_of_sigmoid(node: Variable, may_bypass: MayBypass = _always) -> Variable | None:
    """log(sigmoid(x)) = -softplus(-x)"""
    x = _argument(node.inputs[0], sigmoid, may_bypass) if applies(node.op, log) else None
    return None if x is None else -softplus(-x)


def log_of_one_minus_sigmoid(node: Variable, may_bypass: MayBypass = _always) -> Variable | None:
    """log(1 - sigmoid(x)) = log1p(-sigmoid(x)) = -softplus(x)"""
    if not (applies(node.op, log) or applies(node.op, log1p)):
        return None
    inner, select = _under_selections(node.inputs[0], may_bypass)
    if applies(node.op, log):
        matches = applies(inner.op, sub) and literal(inner.inputs[0]) == 1
    else:
        matches = applies(inner.op, neg)
    x = _argument(inner.inputs[-1], sigmoid, may_bypass) if matches and may_bypass(inner) else None
    return None if x is None else -softplus(select(x))


def log_of_softmax(node: Variable, may_bypass: MayBypass = _always) -> Variable | None:
    """log(softmax(x)) = x - logsumexp(x)"""
    if applies(node.op, log):
        core, select = _under_selections(node.inputs[0], may_bypass)
        if isinstance(core.op, Softmax) and may_bypass(core):
            return select(logsoftmax(core.inputs[0], core.op.axes))
    return None


def log_of_one_plus_exp(node: Variable, may_bypass: MayBypass = _always) -> Variable | None:
    """log(1 + exp(x)) = log1p(exp(x)) = softplus(x)"""
    x = _argument(node.inputs[0], exp, may_bypass) if applies(node.op, log1p) else None
    if applies(node.op, log):
        total, select = _under_selections(node.inputs[0], may_bypass)
        if applies(total.op, add) and may_bypass(total):
            for one, other in total.inputs, total.inputs[::-1]:
                if literal(one) == 1 and (power := _argument(other, exp, may_bypass)) is not None:
                    x = select(power)
    return None if x is None else softplus(x)


RULES: list[Callable[..., Variable | None]] = [
    log_of_sigmoid,
    log_of_one_minus_sigmoid,
    log_of_softmax,
    log_of_one_plus_exp,
]
