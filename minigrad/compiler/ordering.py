"""Which step needs which, and what follows from that."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from dataclasses import replace

from minigrad.ir import Buffer, Loop, Role, Step


def dependencies(steps: Sequence[Step]) -> dict[Step, list[Step]]:
    """For each step, the earlier ones that fill the buffers it reads or scatters into."""
    writers: dict[Buffer, list[Step]] = defaultdict(list)
    needs = {}
    for step in steps:
        used = step.reads + (step.writes if isinstance(step, Loop) and step.scatter else [])
        needs[step] = list(dict.fromkeys(w for buffer in used for w in writers[buffer]))
        for buffer in step.writes:
            writers[buffer].append(step)
    return needs


def reorder(steps: Sequence[Step], postpone: Callable[[Step], bool]) -> list[Step]:
    """The same order, except that a postponed step waits until nothing else can run."""
    needs = dependencies(steps)
    unmet = {step: len(needed) for step, needed in needs.items()}
    followers: dict[Step, list[int]] = defaultdict(list)
    for at, step in enumerate(steps):
        for needed in needs[step]:
            followers[needed].append(at)
    ready = sorted((postpone(step), at) for at, step in enumerate(steps) if not unmet[step])
    order = []
    while ready:
        order.append(steps[heapq.heappop(ready)[1]])
        for at in followers[order[-1]]:
            unmet[steps[at]] -= 1
            if not unmet[steps[at]]:
                heapq.heappush(ready, (postpone(steps[at]), at))
    return order


def drop_dead_stores(steps: Sequence[Step], kept: Set[Buffer]) -> list[Step]:
    """Stop writing the temporaries that no step reads, which after fusion is most of them."""
    wanted, live = set(kept), []

    def is_wanted(buffer: Buffer) -> bool:
        return buffer in wanted or buffer.role is Role.OUTPUT

    for step in reversed(steps):
        if isinstance(step, Loop):
            stores = tuple(store for store in step.stores if is_wanted(store.buffer))
            step = replace(step, stores=stores)
        if any(map(is_wanted, step.writes)):
            live.append(step)
            wanted.update(step.reads)
    return live[::-1]
