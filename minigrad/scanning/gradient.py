"""Backpropagation through time: a second scan, over the first one's histories, the other way."""

from collections.abc import Iterator, Sequence

from minigrad.autodiff.gradient import backpropagate
from minigrad.graph import Constant, Variable, rebuild, toposort
from minigrad.ops.elementwise import applies
from minigrad.ops.indexing import Put
from minigrad.ops.products import Dot, dot
from minigrad.ops.scalars import add
from minigrad.ops.shapes import Broadcast, DimShuffle, reshape, zeros_like
from minigrad.scanning.body import Body, placeholder
from minigrad.scanning.symbolic import Final, Pick, Scan, history, make_scan


def scan_gradient(
    scan: Variable, given: Sequence[tuple[Pick, Variable]]
) -> Sequence[Variable | None]:
    """The gradient of each of the scan's inputs, `given` those of some of its results."""
    assert isinstance(scan.op, Scan)
    body = scan.op.body
    outer = body.paired_with(scan.inputs)
    involved = _involved(body, [pick.inner for pick, _ in given])
    carried = {state: placeholder(state) for state in body.states if state in involved}
    initial = {carried[state]: zeros_like(outer[state]) for state in carried}
    seeds = {_alias(body.states[state]): g for state, g in carried.items()}
    sequences = {}
    for pick, g in given:
        if isinstance(pick, Final):
            initial[carried[pick.inner]] += g
        else:
            row = seeds[_alias(pick.inner)] = placeholder(pick.inner)
            sequences[row] = g
    wrt = [leaf for leaf in body.leaves if leaf in involved]
    found = dict(zip(wrt, backpropagate(seeds, wrt), strict=True))

    next_states = {g: found[state] for state, g in carried.items()}
    rows = {row: found[row] for row in body.rows if row in involved}
    totals: dict[Variable, Variable] = {}
    products: list[tuple[Variable, Variable, Variable]] = []
    for weight in (x for x in body.fixed if x in involved):
        for term in _terms(found[weight]):
            if isinstance(term.op, Dot):  # one long product afterwards beats a thin one each step
                products.append((weight, _transposed(term.inputs[0]), term.inputs[1]))
                continue
            if weight not in totals:
                total = totals[weight] = placeholder(weight)
                initial[total], next_states[total] = zeros_like(outer[weight]), total
            next_states[totals[weight]] = _added(next_states[totals[weight]], term)

    stacked = [*rows.values(), *(x for _, *factors in products for x in factors)]
    results = [*stacked, *next_states.values()]
    recalled = _recalled(body, results)
    cut = {x: outer[x] for x in [*body.fixed, *body.sizes]} | recalled
    new = dict(zip(results, rebuild(results, cut), strict=True))
    histories, finals = make_scan(
        sequences | {row: history(scan, node) for node, row in recalled.items()},
        initial,
        {state: new[value] for state, value in next_states.items()},
        [new[x] for x in stacked],
        steps=scan.inputs[-1],
        backwards=not scan.op.backwards,
    )

    stacks = dict(zip(stacked, histories, strict=True))
    gradients = {row: stacks[g] for row, g in rows.items()}
    gradients |= {leaf: finals[state] for leaf, state in (carried | totals).items()}
    for weight, left, right in products:
        product = dot(_end_to_end(stacks[left]).T, _end_to_end(stacks[right]))
        gradients[weight] = gradients[weight] + product if weight in gradients else product
    return [gradients.get(leaf) for leaf in body.leaves]


def _involved(body: Body, nodes: Sequence[Variable]) -> set[Variable]:
    """The floats that `nodes` follow from, in this step or an earlier one."""

    def sources(node: Variable) -> Sequence[Variable]:
        inputs = [body.states[node]] if node in body.states else node.inputs
        return [x for x in inputs if x.is_float]

    return set(toposort(nodes, sources))


def _alias(node: Variable) -> Variable:
    """A node of the same value to seed. One that is seeded itself could not be stabilised."""
    return DimShuffle(tuple(range(node.ndim)))(node)


def _recalled(body: Body, results: Sequence[Variable]) -> dict[Variable, Variable]:
    """A placeholder for each value of the forward step that is read from its history.

    Scalars and integers are computed again instead, since sizes are among them."""
    kept = {x for x in body.nodes if x.op and x.is_float and x.ndim} | {*body.rows, *body.states}
    reached = toposort(results, lambda x: () if x in kept else x.inputs)
    return {x: placeholder(x) for x in reached if x in kept}


def _terms(total: Variable) -> Iterator[Variable]:
    pending = [total]
    while pending:
        node = pending.pop()
        if applies(node.op, add) and node.ndim and all(x.ndim == node.ndim for x in node.inputs):
            pending += node.inputs
        else:
            yield node


def _added(total: Variable, term: Variable) -> Variable:
    """The gradient of a few rows, such as a word's embedding, touches those rows alone."""
    if isinstance(term.op, Put) and term.op.accumulate and _is_zeros(term.inputs[0]):
        return term.with_inputs([total, *term.inputs[1:]])
    return total + term


def _is_zeros(x: Variable) -> bool:
    filling = x.inputs[0] if isinstance(x.op, Broadcast) else None
    return isinstance(filling, Constant) and not filling.value.any()


def _transposed(matrix: Variable) -> Variable:
    return matrix.inputs[0] if matrix.op == DimShuffle((1, 0)) else matrix.T


def _end_to_end(matrices: Variable) -> Variable:
    return reshape(matrices, [matrices.shape[0] * matrices.shape[1], matrices.shape[2]])
