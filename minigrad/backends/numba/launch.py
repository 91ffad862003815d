"""One call of one kernel, as the driver will make it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from minigrad.backends.kernel_printer import Pointer
from minigrad.backends.numba.tuning.groups import unroll_groups
from minigrad.backends.numba.tuning.printer import print_loop
from minigrad.ir import Loop

_WORK_PER_THREAD = 100_000
"""Waking a thread is worth it for this many scalar operations."""


class Scratch(NamedTuple):
    """The address of working memory, this many bytes in. The next step may reuse it."""

    offset: int


class Callee(NamedTuple):
    """The address of another kernel."""

    source: str


Parameter = int | Pointer | Scratch | Callee


@dataclass(frozen=True)
class Launch:
    source: str
    parameters: list[Parameter]
    rows: int
    columns: int
    most_threads: int
    scratch_bytes: int = 0
    failure: IndexError | None = None


def loop_launch(loop: Loop, failure: IndexError | None = None) -> Launch:
    work = loop.positions * len(loop.expressions)
    loop = unroll_groups(loop)
    kernel = print_loop(loop)
    rows, columns = math.prod(loop.parallel[:-1]), math.prod(loop.parallel[-1:])
    threads = max(1, min(work // _WORK_PER_THREAD, max(rows, columns)))
    return Launch(kernel.source, [*kernel.parameters.values()], rows, columns, threads, 0, failure)
