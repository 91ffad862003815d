"""Where a call spends its time: by kernel, and by the lines of the user's program."""

import inspect
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from statistics import median
from textwrap import shorten
from time import perf_counter
from typing import Any, NamedTuple

from minigrad.backends.numpy import NumpyPlan
from minigrad.compiler.schedule import ScheduleText
from minigrad.debug.running import (
    another,
    describe,
    in_order,
    leaf_values,
    step_through,
    updates_undone,
)
from minigrad.functions import Function
from minigrad.graph import Origin, Program, Variable, toposort
from minigrad.ir import Product, Step
from minigrad.ir.steps import Lap

_KERNELS_SHOWN, _LINES_SHOWN, _WIDTH = 20, 3, 100


class Kernel(NamedTuple):
    seconds: float
    description: str
    lines: list[Origin]
    """The lines whose work it does, the one with the most first."""


@dataclass(frozen=True, repr=False)
class Profile:
    kernels: list[Kernel]
    """In the order they run, each with its median time."""

    @property
    def seconds(self) -> float:
        return sum(kernel.seconds for kernel in self.kernels)

    def __repr__(self) -> str:
        slowest = sorted(self.kernels, key=lambda kernel: -kernel.seconds)
        text = [f"Kernels: {len(slowest)}, taking {self.seconds * 1e3:.3f} ms a call"]
        for seconds, description, lines in slowest[:_KERNELS_SHOWN]:
            text.append(
                f"{self._share(seconds)}  {shorten(description, _WIDTH, placeholder=' ...')}"
            )
            text += [f"{'':21}{line}" for line in lines[:_LINES_SHOWN]]
            if more := lines[_LINES_SHOWN:]:
                text.append(f"{'':21}and {len(more)} more")
        if rest := slowest[_KERNELS_SHOWN:]:
            text.append(f"{self._share(sum(k.seconds for k in rest))}  the other {len(rest)}")
        return "\n".join(text)

    def _share(self, seconds: float) -> str:
        return f"{seconds * 1e3:9.3f} ms {seconds / (self.seconds or 1):4.0%}"


def profile(function: Function, *arguments: Any, calls: int = 10) -> Profile:
    """Time each kernel of `function` over several calls, and then undo their updates."""
    if calls < 1:
        raise ValueError(f"a profile needs at least one call, not {calls}")
    backend = another(function.runner)
    backend.require()
    arrays = function.arrays(arguments, {})
    program = backend.optimized(function.specialized(arrays))
    plan: Any = backend.plan(program)
    if isinstance(plan, NumpyPlan):
        times = _medians(partial(_node_by_node, program, arrays), calls)
        return Profile([Kernel(time, describe(x), [x.origin]) for x, time in times.items()])
    if "lap" not in inspect.signature(plan).parameters:
        raise TypeError(f"the {function.backend} back end does not time its kernels")
    with updates_undone(program):
        times = _medians(partial(plan, arrays), calls)
    text = ScheduleText(plan.schedule)
    texts = {step: text.step(step) for step in plan.schedule.steps}  # in order, as `explain` does
    stored = {buffer.variable for step in texts for buffer in step.reads + step.writes}
    return Profile(
        [
            Kernel(time, " + ".join(texts[step] for step in steps), _lines(steps, stored))
            for steps, time in times.items()
        ]
    )


def _medians(run: Callable[[Lap], object], calls: int) -> dict[Any, float]:
    """`run` calls its argument with nothing as it starts, and then with each kernel as it ends."""

    def one_call() -> dict[Any, float]:
        laps: list[tuple[Any, float]] = []
        run(lambda kernel: laps.append((kernel, perf_counter())))
        totals: dict[Any, float] = defaultdict(float)
        for (_, start), (kernel, end) in pairwise(laps):
            totals[kernel] += end - start
        return totals

    one_call()  # which loads the kernels
    timed = [one_call() for _ in range(calls)]
    return {kernel: median(call[kernel] for call in timed) for kernel in timed[0]}


def _node_by_node(program: Program, arrays: Sequence[Any], lap: Callable[[Any], None]) -> None:
    nodes = step_through(in_order(program.results), leaf_values(program, arrays))
    lap(())
    for node in nodes:
        lap(node)


def _lines(steps: Sequence[Step], stored: Set[Variable]) -> list[Origin]:
    """A kernel computes what it stores, and all that lies between that and other stored values."""

    def inlined(node: Variable) -> list[Variable]:
        return [x for x in node.operands if x.op and x not in stored]

    work: Counter[Origin] = Counter()
    for step in steps:
        for node in toposort([buffer.variable for buffer in step.writes], inlined):
            work[node.origin] += max(x.count for x in [node, *node.operands])
        if isinstance(step, Product):
            work[step.result.variable.origin] += step.result.variable.count * step.left.dims[1]
    return [origin for origin, _ in work.most_common()]
