"""Which step needs which, and what follows from that."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence, Set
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


def readers_of(steps: Sequence[Step]) -> dict[Buffer, set[Step]]:
    readers: dict[Buffer, set[Step]] = defaultdict(set)
    for step in steps:
        for buffer in step.reads:
            readers[buffer].add(step)
    return readers


def reorder(
    steps: Sequence[Step],
    priority: Callable[[Step], int],
    preferably_after: Mapping[Step, Collection[Step]] | None = None,
) -> list[Step]:
    """Of the steps that can run, always the one of lowest `priority`, and else the earliest.

    A step also waits for those it is `preferably_after`, unless nothing else can run.
    """
    needs, wishes = dependencies(steps), preferably_after or {}
    position = {step: at for at, step in enumerate(steps)}
    unmet = {step: [len(needs[step]), len(wishes.get(step, ()))] for step in steps}
    followers: dict[Step, list[tuple[Step, int]]] = defaultdict(list)
    for step in steps:
        for kind, earlier in enumerate([needs[step], wishes.get(step, ())]):
            for other in earlier:
                followers[other].append((step, kind))
    ready: list[tuple[bool, int, int]] = []

    def offer(step: Step) -> None:
        if not unmet[step][0]:
            heapq.heappush(ready, (unmet[step][1] > 0, priority(step), position[step]))

    for step in steps:
        offer(step)
    order: dict[Step, None] = {}
    while ready:
        step = steps[heapq.heappop(ready)[-1]]
        if step not in order:  # it is offered again when its wishes come true
            order[step] = None
            for follower, kind in followers[step]:
                unmet[follower][kind] -= 1
                if not unmet[follower][kind]:
                    offer(follower)
    return list(order)


def drop_dead_stores(steps: Sequence[Step], kept: Set[Buffer]) -> list[Step]:
    """Stop writing the temporaries that no step reads, which after fusion is most of them."""
    wanted, live = set(kept), []
    for step in steps:  # an index is checked even if nothing then depends on it
        if isinstance(step, Loop):
            wanted.update(s.buffer for s in step.stores if s.value in step.checks)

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
