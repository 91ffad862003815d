"""From a schedule's steps to launches. A launch costs more than a small loop does, so loops that
do not depend on each other share one: each takes its own range of the kernel's blocks."""

import hashlib
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from minigrad.backends.cuda.prelude import PRELUDE
from minigrad.backends.cuda.printer import Body, print_loop
from minigrad.backends.kernel_printer import Pointer
from minigrad.compiler.lowering import copy_loop
from minigrad.ir import Buffer, HostCall, Loop, Product, Repeat, Role, Step
from minigrad.ir.steps import can_fail

_MOST_PARAMETERS = 512
"""A kernel's parameters must fit in 4 KB."""
_KERNEL, _FUNCTION = 'extern "C" __global__ void kernel', "__device__ void loop"


@dataclass(eq=False)
class Launch:
    bodies: list[Body] = field(default_factory=list)

    @property
    def reads(self) -> list[Buffer]:
        return [buffer for body in self.bodies for buffer in body.loop.reads]

    @property
    def writes(self) -> list[Buffer]:
        return [buffer for body in self.bodies for buffer in body.loop.writes]

    @property
    def blocks(self) -> int:
        return sum(body.blocks for body in self.bodies)

    @property
    def arguments(self) -> list[Pointer | int]:
        if len(self.bodies) == 1:
            return [*self.bodies[0].parameters.values()]
        return [x for body in self.bodies for x in (body.blocks, *body.parameters.values())]

    def has_room(self, body: Body) -> bool:
        return sum(1 + len(b.parameters) for b in [*self.bodies, body]) <= _MOST_PARAMETERS

    @property
    def name(self) -> str:
        return [*self.functions][-1]

    @cached_property
    def functions(self) -> dict[str, str]:
        """The source of each function by its name, with the kernel itself last."""
        if len(self.bodies) == 1:
            (body,) = self.bodies
            text = f"    const int64 block = blockIdx.x;\n{body.source}"
            return dict([_define(_KERNEL, _declarations(body), text)])
        functions, declarations, lines = [], [], ["    int64 block = blockIdx.x;"]
        for at, body in enumerate(self.bodies):
            name, source = _define(_FUNCTION, ["int64 block", *_declarations(body)], body.source)
            functions.append((name, source))
            declarations += [f"int64 blocks{at}", *_declarations(body, f"p{at}_")]
            arguments = ["block", *(f"p{at}_{parameter}" for parameter in body.parameters)]
            lines += [f"    block -= blocks{at - 1};"] if at else []
            lines.append(_wrapped(f"    if (block < blocks{at}) return {name}", arguments) + ";")
        return dict([*functions, _define(_KERNEL, declarations, "\n".join(lines))])


Action = Launch | Product | HostCall | Repeat


def steps_of(action: Action) -> tuple[Step, ...]:
    return tuple(body.loop for body in action.bodies) if isinstance(action, Launch) else (action,)


def _declarations(body: Body, prefix: str = "") -> list[str]:
    return [f"{t} {prefix}{name}" for t, name in zip(body.types, body.parameters, strict=True)]


def _define(kind: str, declarations: Sequence[str], text: str) -> tuple[str, str]:
    """A function is named after its own text, so that equal loops are compiled once."""
    head = f"{kind}_{hashlib.sha256(repr((declarations, text)).encode()).hexdigest()[:12]}"
    return head.split()[-1], f"{_wrapped(head, declarations)} {{\n{text}\n}}\n"


def _wrapped(head: str, items: Sequence[str]) -> str:
    unbroken = ", ".join(item.replace(" ", "~") for item in items)
    lines = textwrap.wrap(f"{head}({unbroken})", 96, subsequent_indent=" " * 8)
    return "\n".join(lines).replace("~", " ")


def module_source(actions: Iterable[Action]) -> str:
    launches = (action for action in actions if isinstance(action, Launch))
    functions = {name: text for launch in launches for name, text in launch.functions.items()}
    return "\n".join([PRELUDE, *functions.values()])


def arrange(steps: Sequence[Step], share: bool) -> list[Action]:
    """Stage after stage: all of its loops in as few launches as they fit, then its other steps."""
    steps = list(_without_updating_products(steps))
    actions: list[Action] = []
    for stage in _stages(steps) if share else [[step] for step in steps]:
        launches: list[Launch] = []
        for body in (print_loop(step) for step in stage if isinstance(step, Loop)):
            if not (launches and launches[-1].has_room(body)):
                launches.append(Launch())
            launches[-1].bodies.append(body)
        actions += [*launches, *(step for step in stage if not isinstance(step, Loop))]
    return actions


def _stages(steps: Sequence[Step]) -> list[list[Step]]:
    """Each step as early as can be. Only a loop must come a stage after what it waits for."""
    stages: dict[int, list[Step]] = defaultdict(list)
    last_read: dict[Buffer, int] = defaultdict(int)
    last_write: dict[Buffer, int] = defaultdict(int)
    last_failure = 0
    for step in steps:
        reads, writes = ([buffer.home for buffer in side] for side in (step.reads, step.writes))
        if isinstance(step, Loop) and step.scatter:
            reads += writes
        waits = [*(last_write[b] for b in reads), *(last_read[b] for b in writes)]
        if any(buffer.role is Role.SHARED for buffer in writes):
            waits.append(last_failure)
        at = max(waits) + isinstance(step, Loop)
        stages[at].append(step)
        last_read.update({buffer: max(at, last_read[buffer]) for buffer in reads})
        last_write.update({buffer: max(at, last_write[buffer]) for buffer in writes})
        if can_fail(step):
            last_failure = max(at, last_failure)
    return [stages[at] for at in sorted(stages)]


def _without_updating_products(steps: Iterable[Step]) -> Iterator[Step]:
    """cuBLAS cannot look at the failure flag, so only loops may write a shared variable."""
    for step in steps:
        if isinstance(step, Product) and step.result.overwrites:
            result = Buffer(step.result.variable)
            yield from (replace(step, result=result), copy_loop(result, step.result))
        else:
            yield step
