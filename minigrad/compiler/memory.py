"""Where each buffer lives. Nothing else in the compiler decides to write in place."""

import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence

from minigrad.compiler.copies import without_self_copies
from minigrad.compiler.lowering import copy_loop
from minigrad.compiler.ordering import readers_of, reorder
from minigrad.ir import Buffer, Loop, Product, Role, Step
from minigrad.ir.steps import can_fail

ALIGNMENT = 256
_FAILURES_AWAITED = 8  # the earlier ones have all but surely run by then


def update_in_place(steps: Sequence[Step], updates: Mapping[Buffer, Buffer]) -> list[Step]:
    """Write each new value straight over the old one if that is safe, or else copy it at the end.

    Safe means that no later step reads the old value, and that none from here on can fail.
    """
    steps = _updates_after_reads(steps, updates)
    last_read = {buffer: at for at, step in enumerate(steps) for buffer in step.reads}
    first_write = {b: at for at, step in reversed(list(enumerate(steps))) for b in step.writes}
    last_failure = max((at for at, step in enumerate(steps) if can_fail(step)), default=-1)
    copies: list[Step] = []
    for old, new in updates.items():
        if (at := first_write.get(new)) is None:  # it has no elements
            continue
        if last_failure < at and last_read.get(old, -1) <= at and _in_step(steps[at], old, new):
            new.overwrites = old
        else:
            copies.append(copy_loop(new, old))
    # An update of a few rows starts by copying all the others, which in place is no work.
    return [step for step in map(without_self_copies, steps) if step.writes] + copies


def _updates_after_reads(steps: Sequence[Step], updates: Mapping[Buffer, Buffer]) -> list[Step]:
    """Run each update as soon as it is safe, while the old value is still in cache."""
    readers = readers_of(steps)
    failing = set([step for step in steps if can_fail(step)][-_FAILURES_AWAITED:])
    old_value = {new: old for old, new in updates.items()}
    after = {
        step: failing.union(*(readers[old] for old in replaced)) - {step}
        for step in steps
        if (replaced := [old_value[new] for new in step.writes if new in old_value])
    }
    return reorder(steps, lambda step: step not in after, after)


def _in_step(step: Step, old: Buffer, new: Buffer) -> bool:
    """Whether `step` reads each element of `old` only at the position where it writes it."""
    if isinstance(step, Product):
        return old not in step.operands and (not step.epilogue or _in_step(step.epilogue, old, new))
    assert isinstance(step, Loop)
    written = {store.index for store in step.stores if store.buffer is new}
    return all({load.index} == written for load in step.loads if load.buffer is old)


def place_temporaries(steps: Sequence[Step]) -> tuple[dict[Buffer, int], int]:
    """Offsets in one arena, and its size. A buffer takes the smallest free slot that fits."""
    last_use = {b: at for at, step in enumerate(steps) for b in step.reads + step.writes}
    dying = defaultdict(list)
    offsets: dict[Buffer, int] = {}
    free: list[tuple[int, int]] = []  # (size, offset), in order
    end = 0
    for at, step in enumerate(steps):
        for buffer in step.writes + step.reads:
            if buffer.home.role is Role.TEMPORARY and buffer not in offsets:
                size = -(-buffer.nbytes // ALIGNMENT) * ALIGNMENT
                fit = bisect.bisect_left(free, (size, 0))
                if fit < len(free):
                    slot = free.pop(fit)
                else:
                    slot, end = (size, end), end + size
                offsets[buffer] = slot[1]
                dying[last_use[buffer]].append(slot)
        for slot in dying.pop(at, ()):
            bisect.insort(free, slot)
    return offsets, end
