"""The scan op and its results, as they are until shapes are known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from minigrad.autodiff.shortcuts import Shortcut
from minigrad.graph import Constant, Dims, Op, TensorType, Variable, rebuild, toposort
from minigrad.ops.elementwise import cast
from minigrad.ops.shapes import Length, as_size, values_of
from minigrad.rewrite.specialize import Provisional
from minigrad.scanning.body import Body, ShapedBody, placeholder


@dataclass(frozen=True)
class Scan(Provisional):
    """The whole loop. A node has only one value, so `History` and `Final` pick out the results."""

    body: Body
    backwards: bool
    """Whether the steps go from the last row to the first, of sequences and histories alike."""

    @property
    def first_size(self) -> int:  # type: ignore[override]
        return len(self.body.leaves) - len(self.body.sizes)

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType("float32", 0)  # a float, so that gradients pass through it

    def dims(self, *inputs: Variable) -> Dims:
        (steps,) = values_of(inputs[-1:])
        if steps < 0:
            raise ValueError(f"n_steps is {steps}; to go backwards, pass go_backwards=True")
        for sequence in inputs[: len(self.body.rows)]:
            if sequence.dims[0] < steps:
                raise ValueError(f"n_steps is {steps}, but a sequence has {sequence.dims[0]} rows")
        self.body.shaped(inputs)
        return ()

    def grad(self, node: Variable, g: Variable) -> Sequence[Variable | None]:
        from minigrad.scanning.gradient import scan_gradient  # which is itself a scan

        shares = toposort([g], lambda x: () if isinstance(x.op, _Share) else x.inputs)
        given = [(x.op.of, x.inputs[0]) for x in shares if isinstance(x.op, _Share)]
        return scan_gradient(node, given)

    @staticmethod
    def finish(roots: Sequence[Variable]) -> list[Variable]:
        from minigrad.scanning.closing import close_scans

        return close_scans(roots)

    def __str__(self) -> str:
        return "scan_backwards" if self.backwards else "scan"


@dataclass(frozen=True)
class Pick(Op):
    """One of a scan's results, which is about the node `inner` of its body."""

    inner: Variable

    def type(self, *inputs: Variable) -> TensorType:
        return self.inner.type

    def dims(self, *inputs: Variable) -> Dims:
        return shaped_body(inputs[0]).nodes[self.inner].dims

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return [_Share(self)(g)]


@dataclass(frozen=True)
class Final(Pick):
    """A state after the last step."""


@dataclass(frozen=True)
class History(Pick):
    """The value at every step, a row each. Any node of the body has one, if it is asked for."""

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType(self.inner.dtype, self.inner.ndim + 1)

    def dims(self, *inputs: Variable) -> Dims:
        return values_of(inputs[0].inputs[-1:]) + super().dims(*inputs)


@dataclass(frozen=True)
class _Share(Op):
    """The gradient of one result, wrapped so that the reverse sweep can add it to the others'.
    The sum is never computed: `Scan.grad` takes it apart again."""

    of: Pick

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType("float32", 0)


_shaped_bodies: WeakKeyDictionary[Variable, ShapedBody] = WeakKeyDictionary()


def shaped_body(scan: Variable) -> ShapedBody:
    """Remembered, since each of a scan's many results asks."""
    assert isinstance(scan.op, Scan)
    if scan not in _shaped_bodies:
        _shaped_bodies[scan] = scan.op.body.shaped(scan.inputs)
    return _shaped_bodies[scan]


def history(scan: Variable, inner: Variable) -> Variable:
    assert isinstance(scan.op, Scan)
    body = scan.op.body
    is_row = inner in body.leaves and body.leaves[inner] < len(body.rows)
    return scan.inputs[body.leaves[inner]] if is_row else History(inner)(scan)


def make_scan(
    sequences: Mapping[Variable, Variable],
    initial: Mapping[Variable, Variable],
    next_states: Mapping[Variable, Variable],
    outputs: Sequence[Variable],
    steps: Variable,
    backwards: bool = False,
) -> tuple[list[Variable], dict[Variable, Variable]]:
    """The history of each output, and the final value of each state.

    The keys are placeholders. Whatever does not depend on them is computed once, before the loop.
    """
    results = [*outputs, *(next_states[state] for state in initial)]
    varying = dict.fromkeys([*sequences, *initial])
    for node in toposort(results):
        if any(x in varying for x in node.inputs):
            varying[node] = None
    read = dict.fromkeys([*results, *(x for node in varying for x in node.inputs)])
    outer = [x for x in read if x not in varying and not isinstance(x, Constant)]
    sizes = {x: Variable(TensorType("int64", 0)) for x in _sizes_among(outer, list(varying))}
    fixed = {x: placeholder(x) for x in outer if x not in sizes}

    cut = fixed | {x: cast(size, x.dtype) for x, size in sizes.items()}
    # A shortcut's way round would lead out of the body.
    results = rebuild(results, cut, lambda x: x.inputs[0] if isinstance(x.op, Shortcut) else x)
    body = Body(
        rows=list(sequences),
        states=dict(zip(initial, results[len(outputs) :], strict=True)),
        fixed=list(fixed.values()),
        sizes=list(sizes.values()),
        outputs=results[: len(outputs)],
    )
    operands = *sequences.values(), *initial.values(), *fixed
    scan = Scan(body, backwards)(*operands, *map(as_size, sizes), steps)
    return [history(scan, x) for x in body.outputs], {x: Final(x)(scan) for x in initial}


def _sizes_among(outer: Sequence[Variable], varying: Sequence[Variable]) -> list[Variable]:
    """The integers that decide a shape in the step, or that shapes alone decide."""
    inside = set(varying)

    def values_in(x: Variable) -> Sequence[Variable]:
        return () if isinstance(x.op, Length) else x.inputs

    needed = (size for node in varying for size in node.inputs[len(node.operands) :])
    deciding = set(toposort(needed, lambda x: values_in(x) if x in inside else ()))

    def is_size(x: Variable) -> bool:
        if x in deciding or x.dtype != "int64":
            return x in deciding
        return all(n.op or isinstance(n, Constant) for n in toposort([x], values_in))

    return [x for x in outer if not x.is_float and not x.ndim and is_size(x)]
