"""From graph to steps. The one decision here is which nodes get a buffer.

A node without one stays a formula, which is pasted into whatever reads it. That is the first half
of fusion; `fusion` does the rest.
"""

from collections import Counter
from dataclasses import replace
from operator import attrgetter

from minigrad.compiler import layout
from minigrad.compiler.schedule import Schedule
from minigrad.graph import Constant, Dims, Program, Variable, toposort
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
    affine,
    flat_index,
    loop_index,
)
from minigrad.ops.elementwise import Cast
from minigrad.ops.kinds import Lowered, Selection

_RECOMPUTE_COST = 1
"""A formula this cheap is computed again by each reader, rather than stored and loaded."""
_LARGEST_FORMULA = 48
"""In nodes. This bounds both the size of a kernel and the depth to which `read` calls itself."""


def lower(program: Program, inline: bool) -> Schedule:
    build = _Builder()
    inputs = [build.allocate(x, Role.INPUT) for x in program.inputs]
    shared = {build.allocate(x, Role.SHARED): s for x, s in program.shared.items()}
    order, results = toposort(program.results, attrgetter("operands")), set(program.results)
    stored = _choose_stored(order, results, inline)
    for node in order:
        if node in results:
            build.stored(node)
        elif node in stored:
            build.store_in_any_order(node)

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


def _widens_index(node: Variable) -> bool:
    """For images, whose size makes it worth storing the narrow one and casting at each use."""
    return node.op == Cast("int64") and not node.inputs[0].is_float and not _is_small(node)


def _choose_stored(order: list[Variable], results: set[Variable], inline: bool) -> set[Variable]:
    reads: Counter[Variable] = Counter()  # of each element: once, or more than once
    for node in reversed(order):
        for x in dict.fromkeys(node.operands):
            passes_on = (_is_view(node) or _widens_index(node)) and node not in results
            through_view = reads[node] if passes_on else 1
            # Windows that overlap a little read only a few elements twice.
            grows = node.count > x.count * (1.5 if isinstance(node.op, Selection) else 1)
            reads[x] += 2 if grows else through_view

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
        self._transposed: dict[Variable, tuple[Buffer, Dims]] = {}  # with their strides
        self._last_order: dict[int, layout.Order] = {}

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
        if variable in self._transposed:
            return _load(*self._transposed[variable], index)
        if (variable, index) not in self._formulas:
            self._formulas[variable, index] = variable.op.element(variable, index, self)
        return self._formulas[variable, index]

    def stored(self, variable: Variable) -> Buffer:
        if variable not in self.buffers:
            if variable in self._transposed:
                extents, index = loop_index(variable.dims)
                value, at = self.read(variable, index), flat_index(index, variable.dims)
                self.emit(Loop(extents, (), (Store(self.allocate(variable), at, value),)))
            elif isinstance(variable.op, Lowered):
                variable.op.lower(variable, self)
            else:
                assert isinstance(variable, Constant), f"{variable} cannot be compiled"
                self.allocate(variable, Role.CONSTANT)
        return self.buffers[variable]

    def store_in_any_order(self, variable: Variable) -> None:
        """Like `stored`, but an array that one loop makes is laid out as its operands are."""
        if variable in self.buffers or variable in self._transposed:
            return
        start, buffer = len(self.steps), self.stored(variable)
        writers = [step for step in self.steps[start:] if buffer in step.writes]
        loop = self.steps[-1] if writers and writers == self.steps[-1:] else None
        if not isinstance(loop, Loop) or all(map(_is_small, [variable, *variable.operands])):
            return
        if swept := layout.operand_order(loop, reduced=True):
            loop = self.steps[-1] = layout.reorder_axes(loop, swept, reduced=True)
        extents, index = loop_index(variable.dims)
        if _is_small(variable) or [s.index for s in loop.stores] != [
            flat_index(index, variable.dims)
        ]:
            return
        # With no operand to follow, as in a random mask, the last array's order is a fair guess.
        order = layout.operand_order(loop, reduced=False) or self._last_order.get(len(extents))
        if not order:
            return
        strides, self._last_order[len(extents)] = layout.strides_in(order, variable.dims), order
        if (at := _load(buffer, strides, index).index) is not loop.stores[0].index:
            loop = replace(loop, stores=(replace(loop.stores[0], index=at),))
            self.steps[-1] = layout.reorder_axes(loop, order, reduced=False)
            self._transposed[variable] = self.buffers.pop(variable), strides

    def reshaped(self, variable: Variable, dims: Dims, index: Index) -> Expr:
        if not _is_small(variable) and variable.count:
            if not _is_view(variable):
                self.store_in_any_order(variable)
            if (found := self._in_memory(variable)) and (
                strides := layout.reshaped_strides(variable.dims, found.strides, dims)
            ):
                return _load(found.buffer, strides, index, found.offset)
        return Load(self.stored(variable), flat_index(index, dims))

    def _in_memory(self, variable: Variable) -> Matrix | None:
        """Where `variable` lies, with any number of axes, if it is a view of some buffer."""
        index = loop_index(variable.dims)[1]
        load = self.read(variable, index)
        if not (isinstance(load, Load) and all(isinstance(t, Axis) for t in load.index.inputs)):
            return None
        strides = tuple(sum(map(load.index.stride, at.inputs)) for at in index)
        return Matrix(load.buffer, load.index.offset, variable.dims, strides)

    def matrix(self, variable: Variable) -> Matrix:
        source = variable
        while _is_view(source) and source not in self.buffers and _is_small(source):
            source = source.inputs[0]
        if source.count >= variable.count and _is_small(source):
            self.stored(source)
            self._formulas.clear()  # some would now compute again what can be loaded
        rows, columns = variable.dims
        if found := self._in_memory(variable):
            down, across = found.strides
            if (across == 1 and down >= columns) or (down == 1 and across >= rows):
                return found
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


def _is_small(node: Variable) -> bool:
    return node.ndim < layout.FEWEST_AXES


def _load(buffer: Buffer, strides: Dims, index: Index, offset: int = 0) -> Load:
    terms = (at * stride for at, stride in zip(index, strides, strict=True))
    return Load(buffer, sum(terms, affine(offset)))


def copy_loop(source: Buffer, destination: Buffer) -> Loop:
    extents, (at,) = loop_index((source.variable.count,))
    return Loop(extents, (), (Store(destination, at, Load(source, at)),))
