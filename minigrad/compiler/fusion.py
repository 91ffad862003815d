"""Joining steps, so that a value passes between them in a register or in cache."""

from __future__ import annotations

import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace

from minigrad.compiler.layout import FEWEST_AXES
from minigrad.compiler.ordering import dependencies, readers_of, reorder
from minigrad.graph import toposort
from minigrad.ir import Buffer, Load, Loop, Product, Role, Step, flat_index, loop_index

_LARGEST_KERNEL = 240
"""In expressions. Compile time grows faster than a kernel's length."""
_SIBLINGS_TRIED = 4


@dataclass(eq=False)
class _Group:
    """Steps that have become one."""

    step: Step
    needs: list[_Group] = field(default_factory=list)
    sealed: bool = False
    """Another group needs this one. Only unsealed groups are merged, so no cycle can form."""
    merged_into: _Group | None = None

    def current(self) -> _Group:
        group = self
        while group.merged_into:
            group = group.merged_into
        return group


def fuse_loops(steps: Sequence[Step]) -> list[Step]:
    """Merge each loop with those that feed it, and with those that sweep the same data."""
    steps = reorder(steps, priority=lambda step: not isinstance(step, Loop))
    needs = dependencies(steps)
    writers = Counter(buffer for step in steps for buffer in step.writes)
    groups: dict[Step, _Group] = {}
    touched: dict[Buffer, deque[_Group]] = defaultdict(lambda: deque(maxlen=_SIBLINGS_TRIED))
    for step in steps:
        producers = [groups[needed].current() for needed in needs[step]]
        if (host := _host_for(step, producers, writers)) is not None:
            groups[step] = host
            continue
        group = groups[step] = _Group(step)
        swept = [buffer for buffer in _swept_buffers(step) if _is_whole(buffer, step, writers)]
        siblings = [other.current() for buffer in swept for other in touched[buffer]]
        for other in dict.fromkeys(producers + siblings):
            if not other.sealed and (merged := _merge(other.step, group.step, writers)):
                group.step, other.merged_into = merged, group
                group.needs += other.needs
            elif other in producers:
                other.sealed = True
                group.needs.append(other)
        for buffer in swept:
            touched[buffer].append(group)
    # From the last step back, so that each runs just before it is needed.
    roots = [group for group in groups.values() if not group.merged_into and not group.sealed]
    return [group.step for group in toposort(roots, lambda group: group.needs)]


def _host_for(step: Step, producers: list[_Group], writers: Counter[Buffer]) -> _Group | None:
    """Even a sealed group can take a step that needs nothing new, such as where its maxima were.

    That makes for more kinds of kernel, so it is kept for images, which are costly to read twice.
    """
    if not isinstance(step, Loop) or len(step.parallel) < FEWEST_AXES:
        return None
    for host in producers:
        needs_nothing_new = host.sealed and set(producers) <= {host, *host.needs}
        if needs_nothing_new and (merged := _merge(host.step, step, writers)):
            host.step = merged
            return host
    return None


def _is_whole(buffer: Buffer, step: Step, writers: Counter[Buffer]) -> bool:
    """False for the pieces of a long concatenation, which have no data in common."""
    return writers[buffer] <= 2 or buffer not in step.writes


def _swept_buffers(step: Step) -> list[Buffer]:
    """The buffers that a loop moves in bulk. Not weights: their updates are best left alone."""
    if not isinstance(step, Loop):
        return []
    bulk = math.prod(step.parallel)
    buffers = dict.fromkeys(step.reads + step.writes)
    return [
        b for b in buffers if b.variable.count >= bulk and (b.role is not Role.SHARED or bulk == 1)
    ]


def _merge(first: Step, second: Step, writers: Counter[Buffer]) -> Loop | None:
    """One loop that does both, if `second` needs only what `first` made at the same position."""
    if not (isinstance(first, Loop) and isinstance(second, Loop)):
        return None
    if first.scatter or second.scatter or first.parallel != second.parallel:
        return None
    if len(first.expressions) + len(second.expressions) > _LARGEST_KERNEL:
        return None
    made = {Load(s.buffer, s.index): s.value for s in first.stores if writers[s.buffer] == 1}
    written = set(first.writes)
    taken = [load for load in second.loads if load.buffer in written]
    if any(load not in made for load in taken):
        return None
    if first.reduced and second.reduced and (taken or first.reduced != second.reduced):
        return None
    second = second.transformed(lambda x: made.get(x, x) if isinstance(x, Load) else x)
    return Loop(first.parallel, first.reduced or second.reduced, first.stores + second.stores)


def attach_epilogues(steps: Sequence[Step], kept: Set[Buffer]) -> list[Step]:
    """Where one loop is all that reads a product, run it on each tile as that is finished.

    A weight's gradient then goes from cache into the update, and never exists as a whole.
    """
    readers = readers_of(steps)
    new: dict[Step, Step | None] = {}
    for step in steps:
        if not isinstance(step, Product) or len(readers[step.result]) != 1:
            continue
        (reader,) = readers[step.result]
        ours = step.result.role is Role.TEMPORARY and step.result not in kept
        if ours and isinstance(reader, Loop) and reader not in new and _fits(reader, step.result):
            new[step], new[reader] = None, replace(step, epilogue=reader)
    return [joined for step in steps if (joined := new.get(step, step))]


def _fits(loop: Loop, result: Buffer) -> bool:
    dims = result.variable.dims
    if loop.parallel != dims or loop.reduced or loop.scatter or loop.checks:
        return False
    here = flat_index(loop_index(dims)[1], dims)
    return all(load.index is here for load in loop.loads if load.buffer is result)
