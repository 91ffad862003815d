"""The Numba back end as a function sees it. Only `plan` needs Numba itself."""

import math
import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, proxy

from minigrad.backends.interface import Backend
from minigrad.backends.kernel_printer import failure_of
from minigrad.backends.numba.launch import Callee, Launch, loop_launch
from minigrad.backends.numba.printer import HEADER, lane_axis
from minigrad.compiler import Target, compile_program
from minigrad.errors import BackendUnavailable
from minigrad.graph import Program
from minigrad.graph.leaves import aligned_empty
from minigrad.ir import Loop, Product, Repeat, Step
from minigrad.settings import PASSES

if TYPE_CHECKING:
    from minigrad.backends.numba.plan import NumbaPlan

_LONG_SWEEP = 1 << 15
_TALL_COLUMN = 1 << 10


def _reduction_block(loop: Loop) -> int | None:
    lanes = lane_axis(loop)
    if lanes and not lanes.reduced:  # going down columns, so finish some rows while they are cached
        return 64 if loop.reduced[0] >= _TALL_COLUMN else None
    if math.prod(loop.parallel) < 64 and math.prod(loop.reduced) >= 2 * _LONG_SWEEP:
        return max(1, _LONG_SWEEP // math.prod(loop.reduced[1:]))  # to give the threads work
    return None


class NumbaBackend(Backend):
    def __init__(self) -> None:
        super().__init__()
        passes = frozenset(PASSES) - self.disabled
        if "tile" not in passes:
            passes -= {"epilogue", "mask_outputs"}  # BLAS takes neither
        self.target = Target(passes, _reduction_block)
        self.arena = aligned_empty((0,), "uint8")
        """Temporaries, for whichever of the function's plans is running."""
        self._bodies: WeakKeyDictionary[Program, NumbaPlan] = WeakKeyDictionary()

    def require(self) -> None:
        if not find_spec("numba"):
            raise BackendUnavailable(
                "the numba back end needs Numba: pip install numba (the project's extra 'fast')"
            )

    def plan(self, program: Program) -> "NumbaPlan":
        import numba

        from minigrad.backends.numba.plan import NumbaPlan

        schedule = compile_program(program, self.target)
        for body in schedule.bodies:
            self._bodies[body] = self._bodies.get(body) or self.plan(body)
        threads = numba.get_num_threads()
        actions = [(step, x) for step in schedule.steps for x in self._launches(step, threads)]
        bodies = {body: self._bodies[body] for body in schedule.bodies}
        return NumbaPlan(schedule, actions, bodies, proxy(self))  # no cycle, since we keep bodies

    def schedule_text(self, program: Program) -> str:
        return compile_program(program, self.target).with_bodies(self.schedule_text)

    def source(self, program: Program) -> str:
        return HEADER + "\n\n".join(dict.fromkeys(self._sources(program)))

    def _sources(self, program: Program) -> Iterator[str]:
        for step in compile_program(program, self.target).steps:
            if isinstance(step, Repeat):
                yield from self._sources(step.body)
            for launch in filter(None, self._launches(step, os.cpu_count() or 1)):
                yield launch.source
                yield from (p.source for p in launch.parameters if isinstance(p, Callee))

    def _launches(self, step: Step, threads: int) -> Sequence[Launch | None]:
        """None if the step is for Python to take."""
        if isinstance(step, Loop):
            return [loop_launch(step, failure_of(step) if step.checks else None)]
        if isinstance(step, Product) and "tile" in self.target.passes and find_spec("numba"):
            from minigrad.backends.numba.tuning.tiling import product_launches

            return product_launches(step, threads, "skip_zeros" in self.target.passes)
        return [None]
