"""What a back end tells the compiler, and what it gets back."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from textwrap import indent

from minigrad.graph import Program, SharedVariable
from minigrad.ir import Buffer, HostCall, Loop, Matrix, Repeat, Role, Step


@dataclass(frozen=True)
class Target:
    passes: frozenset[str]
    """Which of ``minigrad.PASSES`` to run. A back end leaves out those it has no use for."""
    reduction_block: Callable[[Loop], int | None]
    """In what blocks to split a loop's first reduced axis, if at all. So that results repeat, this
    may look at the loop alone, and not at the number of threads."""


@dataclass
class Schedule:
    """Steps to take in order. Of those that write a shared variable, none comes before the last
    that can fail, so stopping at a failure leaves every shared variable as it was."""

    steps: list[Step]
    inputs: list[Buffer]
    outputs: list[Buffer]
    """To be allocated afresh for each call. No two are the same."""
    shared: dict[Buffer, SharedVariable]
    updates: dict[Buffer, Buffer]
    """A shared variable's buffer and its new value. The steps see to these."""
    resized: dict[SharedVariable, Buffer]
    """Updates that change a shape. Each is like an output, which then becomes the storage."""
    offsets: dict[Buffer, int] = field(default_factory=dict)
    """Where each temporary lies in the arena, in bytes."""
    arena_bytes: int = 0

    @property
    def constants(self) -> list[Buffer]:
        reads = (buffer for step in self.steps for buffer in step.reads)
        return list(dict.fromkeys(buffer for buffer in reads if buffer.role is Role.CONSTANT))

    @property
    def bodies(self) -> list[Program]:
        """What its `Repeat` steps run. Each has a schedule and a plan of its own."""
        return [step.body for step in self.steps if isinstance(step, Repeat)]

    def __str__(self) -> str:
        return ScheduleText(self).text()

    def with_bodies(self, describe: Callable[[Program], str]) -> str:
        repeats = ((at, step) for at, step in enumerate(self.steps) if isinstance(step, Repeat))
        bodies = (f"step {at} repeats:\n{indent(describe(r.body), '    ')}" for at, r in repeats)
        return "\n".join([str(self), *bodies])


class ScheduleText:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.names: dict[Buffer, str] = {}
        self.counts: Counter[Role] = Counter()

    def text(self) -> str:
        lines = [f"{at:3}  {self.step(step)}" for at, step in enumerate(self.schedule.steps)]
        lines.append(f"buffers, with an arena of {self.schedule.arena_bytes:,} bytes:")
        for buffer, name in self.names.items():
            variable, offset = buffer.variable, self.schedule.offsets.get(buffer)
            place = "" if offset is None else f" at {offset:,}"
            label = f"  # {variable.name!r}" if variable.name else ""
            lines.append(f"     {name}: {variable.describe_type()}{place}{label}")
        return "\n".join(lines)

    def step(self, step: Step) -> str:
        if isinstance(step, Loop):
            kind = "scatter" if step.scatter else "reduce"
            swept = f" {kind} {list(step.reduced)}" if step.reduced else ""
            return f"loop {list(step.parallel)}{swept}: {self.flow(step)}"
        if isinstance(step, HostCall):
            return f"host call: {self.flow(step)}"
        if isinstance(step, Repeat):
            return f"repeat {step.count} times{' backwards' * step.backwards}: {self.flow(step)}"
        text = f"product {[*step.left.dims, step.right.dims[1]]}: "
        text += f"{self.matrix(step.left)} @ {self.matrix(step.right)} -> {self.name(step.result)}"
        text += f" where {self.name(step.wanted)}" if step.wanted else ""
        return text + (f", then by tile: {self.flow(step.epilogue)}" if step.epilogue else "")

    def flow(self, step: Step) -> str:
        reads, writes = (dict.fromkeys(map(self.name, side)) for side in (step.reads, step.writes))
        return f"{', '.join(reads) or 'nothing'} -> {', '.join(writes)}"

    def matrix(self, matrix: Matrix) -> str:
        return self.name(matrix.buffer) + ("" if matrix.strides[1] == 1 else ".T")

    def name(self, buffer: Buffer) -> str:
        buffer = buffer.home
        if buffer not in self.names:
            self.names[buffer] = f"{buffer.role.value}{self.counts[buffer.role]}"
            self.counts[buffer.role] += 1
        return self.names[buffer]
