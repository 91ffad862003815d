"""From graph to steps. The one decision here is which nodes get a buffer.

A node without one stays a formula, which is pasted into whatever reads it. That is the first half
of fusion; `fusion` does the rest.
"""

from collections import Counter
from operator import attrgetter

from minigrad.compiler.schedule import Schedule
from minigrad.graph import Constant, Program, Variable, toposort
from minigrad.ir import (
    Axis,
    Buffer,
    Expr,
    Index,
    Literal,
    Load,
    Loop,
    Matrix,
    Role,
    Step,
    Store,
    flat_index,
    loop_index,
)
from minigrad.ops.kinds import Lowered, Selection

_RECOMPUTE_COST = 1
"""A formula this cheap is computed again by each reader, rather than stored and loaded."""
_LARGEST_FORMULA = 48
"""In nodes. This bounds both the size of a kernel and the depth to which `read` calls itself."""


def lower(program: Program, inline: bool) -> Schedule:
    build = _Builder()
    inputs = [build.allocate(x, Role.INPUT) for x in program.inputs]
    shared = {build.allocate(x, Role.SHARED): s for x, s in program.shared.items()}
    order = toposort(program.results, attrgetter("operands"))
    stored = _choose_stored(order, set(program.results), inline)
    for node in order:
        if node in stored:
            build.stored(node)

    outputs = [build.claim(x, Role.OUTPUT) for x in program.outputs]
    updates, resized = {}, {}
    for old, new in program.updates.items():
        if new.dims != old.dims:
            resized[program.shared[old]] = build.claim(new, Role.OUTPUT)
        elif new is not old:
            updates[build.buffers[old]] = build.claim(new, Role.TEMPORARY)
    return Schedule(build.steps, inputs, outputs, shared, updates, resized)


def _is_view(node: Variable) -> bool:
    return isinstance(node.op, Selection) and node.op.is_view


def _choose_stored(order: list[Variable], results: set[Variable], inline: bool) -> set[Variable]:
    reads: Counter[Variable] = Counter()  # of each element: once, or more than once
    for node in reversed(order):
        for x in dict.fromkeys(node.operands):
            through_view = reads[node] if _is_view(node) and node not in results else 1
            reads[x] += 2 if node.count > x.count else through_view

    stored = set()
    cost: Counter[Variable] = Counter()
    size: Counter[Variable] = Counter()
    for node in order:
        if not isinstance(node.op, Lowered):
            continue
        own, operands = node.op.cost(node), set(node.operands)
        total = (own or 0) + sum(cost[x] for x in operands)
        nodes = 1 + sum(size[x] for x in operands)
        repeated = reads[node] > 1 and total > _RECOMPUTE_COST and not _is_view(node)
        unfused = not inline and not _is_view(node)
        if own is None or node in results or repeated or unfused or nodes > _LARGEST_FORMULA:
            stored.add(node)
        else:
            cost[node], size[node] = total, nodes
    return stored


class _Builder:
    """The `Builder` that ops are lowered with."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.buffers: dict[Variable, Buffer] = {}
        self._formulas: dict[tuple[Variable, Index], Expr] = {}
        self._claimed: set[Buffer] = set()

    def emit(self, step: Step) -> None:
        is_empty = isinstance(step, Loop) and 0 in step.parallel + step.reduced * step.scatter
        if not is_empty:
            self.steps.append(step)

    def allocate(self, variable: Variable, role: Role = Role.TEMPORARY) -> Buffer:
        buffer = self.buffers[variable] = Buffer(variable, role)
        return buffer

    def alias(self, variable: Variable, buffer: Buffer) -> None:
        self.buffers[variable] = buffer

    def read(self, variable: Variable, index: Index) -> Expr:
        if isinstance(variable, Constant) and variable.literal and variable.ndim == 0:
            return Literal.of(variable.value, variable.dtype)
        if variable in self.buffers or not isinstance(variable.op, Lowered):
            return Load(self.stored(variable), flat_index(index, variable.dims))
        if (variable, index) not in self._formulas:
            self._formulas[variable, index] = variable.op.element(variable, index, self)
        return self._formulas[variable, index]

    def stored(self, variable: Variable) -> Buffer:
        if variable not in self.buffers:
            if isinstance(variable.op, Lowered):
                variable.op.lower(variable, self)
            else:
                assert isinstance(variable, Constant), f"{variable} cannot be compiled"
                self.allocate(variable, Role.CONSTANT)
        return self.buffers[variable]

    def matrix(self, variable: Variable) -> Matrix:
        source = variable
        while _is_view(source) and source not in self.buffers:
            source = source.inputs[0]
        if source.count >= variable.count:
            self.stored(source)
            self._formulas.clear()  # some would now compute again what can be loaded
        rows, columns = variable.dims
        element = self.read(variable, loop_index(variable.dims)[1])
        if isinstance(element, Load) and all(isinstance(t, Axis) for t in element.index.inputs):
            down, across = (element.index.stride(Axis(axis, False)) for axis in (0, 1))
            if (across == 1 and down >= columns) or (down == 1 and across >= rows):
                return Matrix(element.buffer, element.index.offset, variable.dims, (down, across))
        return Matrix(self.stored(variable), 0, variable.dims, (columns, 1))

    def claim(self, variable: Variable, role: Role) -> Buffer:
        """A buffer for one result alone: the variable's own if that is free, or else a copy."""
        buffer = self.stored(variable)
        if buffer.role is not Role.TEMPORARY or buffer in self._claimed:
            buffer = Buffer(variable)
            self.emit(copy_loop(self.buffers[variable], buffer))
        buffer.role = role
        self._claimed.add(buffer)
        return buffer


def copy_loop(source: Buffer, destination: Buffer) -> Loop:
    extents, (at,) = loop_index((source.variable.count,))
    return Loop(extents, (), (Store(destination, at, Load(source, at)),))
