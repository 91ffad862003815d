"""From a scan that could give anything, to one that computes only what its graph reads."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from minigrad.graph import Constant, Program, SharedVariable, TensorType, Variable, toposort
from minigrad.ops.indexing import Slice
from minigrad.ops.shapes import values_of
from minigrad.rewrite import RULES, optimize, rewrite
from minigrad.scanning.body import Body
from minigrad.scanning.concrete import Repetition
from minigrad.scanning.symbolic import Final, History, Pick, Scan, shaped_body


class _Wanted(NamedTuple):
    pick: Pick
    last_row_only: bool = False


def close_scans(roots: Sequence[Variable]) -> list[Variable]:
    order, live = toposort(roots), set(roots)
    readers: dict[Variable, dict[Variable, _Wanted]] = defaultdict(dict)
    closed: dict[Variable, tuple[Repetition, list[Variable], Mapping[_Wanted, int]]] = {}
    for node in reversed(order):  # so that all that is wanted of a scan is known when it is met
        if node not in live:
            continue
        if reading := _reading(node):
            scan, readers[scan][node] = reading
            live.add(scan)
        elif isinstance(node.op, Scan):
            closed[node] = _close(node, list(dict.fromkeys(readers[node].values())))
            live.update(closed[node][1])
        else:
            live.update(node.inputs)

    new: dict[Variable, Variable] = {}
    for node in order:
        if node in closed:
            op, inputs, positions = closed[node]
            whole = op(*(new[x] for x in inputs), origin=node.origin)
            new |= {x: op.result(whole, positions[wanted]) for x, wanted in readers[node].items()}
        elif node in live and node not in new:
            new[node] = node.with_inputs([new[x] for x in node.inputs])
    return [new[root] for root in roots]


def _reading(node: Variable) -> tuple[Variable, _Wanted] | None:
    """The scan that `node` is a result of, and which. ``history[-1]`` needs no other row kept."""
    if isinstance(node.op, Pick):
        return node.inputs[0], _Wanted(node.op)
    if node.op == Slice(0, 1) and node.dims[0] == 1 and isinstance(node.inputs[0].op, History):
        (rows, start), (scan,) = node.inputs[:2], node.inputs[0].inputs
        assert isinstance(scan.op, Scan) and isinstance(rows.op, History)
        if not scan.op.backwards and _known(start) == rows.dims[0] - 1:
            return scan, _Wanted(rows.op, last_row_only=True)
    return None


def _known(index: Variable) -> int | None:
    if all(
        x.op and not isinstance(x.op, Scan) or isinstance(x, Constant) for x in toposort([index])
    ):
        return next(iter(values_of(rewrite([index], RULES))), None)
    return None


def _close(
    scan: Variable, wanted: Sequence[_Wanted]
) -> tuple[Repetition, list[Variable], Mapping[_Wanted, int]]:
    """The op, its inputs, and where among its results each wanted one is."""
    assert isinstance(scan.op, Scan)
    body, shaped, (steps,) = scan.op.body, shaped_body(scan), values_of(scan.inputs[-1:])
    inner, picks = shaped.nodes, tuple(w.pick for w in wanted)
    if picks not in shaped.programs:
        shaped.programs[picks] = _step_program(body, inner, picks)
    program = shaped.programs[picks]

    def room(x: Variable, *length: int) -> Variable:
        type = TensorType(x.dtype, len(length) + x.ndim)
        return Variable(type, x.name, dims=length + x.dims, origin=scan.origin)

    histories = [w for w in wanted if isinstance(w.pick, History)]
    lengths = (1 if w.last_row_only else steps for w in histories)
    results = (*map(room, program.outputs, lengths), *map(room, program.shared))
    places = {result: at for at, result in enumerate([*histories, *program.shared])}
    positions = {w: places[w if w in places else inner[w.pick.inner]] for w in wanted}
    sequences = len({inner[row] for row in body.rows}.intersection(program.inputs))
    outer = {inner[leaf]: x for leaf, x in body.paired_with(scan.inputs).items()}
    op = Repetition(program, steps, scan.op.backwards, sequences, results)
    return op, [outer[x] for x in [*program.inputs, *program.shared]], positions


def _step_program(body: Body, inner: Mapping[Variable, Variable], picks: Sequence[Pick]) -> Program:
    """One step, with only the inputs and states that `picks` need."""
    outputs = [inner[pick.inner] for pick in picks if isinstance(pick, History)]
    finals = [inner[pick.inner] for pick in picks if isinstance(pick, Final)]
    closed = close_scans([*outputs, *(inner[new] for new in body.states.values())])
    after = dict(zip((inner[old] for old in body.states), closed[len(outputs) :], strict=True))
    roots = [*closed[: len(outputs)], *finals]
    used = set(toposort(roots, lambda x: [after[x]] if x in after else x.inputs))
    updates = {old: new for old, new in after.items() if old in used}
    # To the compiler a state is a shared variable, and so is updated in place. Its value is the
    # scan's to hold.
    shared = {x: SharedVariable(np.zeros([0] * x.ndim, x.dtype), x.name) for x in updates}
    inputs = [inner[x] for x in [*body.rows, *body.fixed] if inner[x] in used]
    return optimize(Program(inputs, closed[: len(outputs)], updates, shared))
