"""The Numba back end as a function sees it. Only `plan` needs Numba itself."""

import math
import os
from importlib.util import find_spec

from minigrad.backends.interface import Backend, Plan
from minigrad.backends.kernel_printer import failure_of
from minigrad.backends.numba.launch import Callee, Launch, loop_launch
from minigrad.backends.numba.printer import HEADER, lane_axis
from minigrad.compiler import Schedule, Target, compile_program
from minigrad.errors import BackendUnavailable
from minigrad.graph import Program
from minigrad.graph.leaves import aligned_empty
from minigrad.ir import HostCall, Loop, Product, Step
from minigrad.settings import PASSES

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

    def require(self) -> None:
        if not find_spec("numba"):
            raise BackendUnavailable(
                "the numba back end needs Numba: pip install numba (the project's extra 'fast')"
            )

    def plan(self, program: Program) -> Plan:
        import numba

        from minigrad.backends.numba.plan import NumbaPlan

        schedule = compile_program(program, self.target)
        return NumbaPlan(schedule, self._actions(schedule, numba.get_num_threads()), self)

    def schedule_text(self, program: Program) -> str:
        return str(compile_program(program, self.target))

    def source(self, program: Program) -> str:
        actions = self._actions(compile_program(program, self.target), os.cpu_count() or 1)
        sources = []
        for launch in (action for action in actions if isinstance(action, Launch)):
            sources += [
                launch.source,
                *(p.source for p in launch.parameters if isinstance(p, Callee)),
            ]
        return HEADER + "\n\n".join(dict.fromkeys(sources))

    def _actions(self, schedule: Schedule, threads: int) -> list[Launch | HostCall | Product]:
        return [action for step in schedule.steps for action in self._take(step, threads)]

    def _take(self, step: Step, threads: int) -> list[Launch] | list[HostCall | Product]:
        if isinstance(step, Loop):
            return [loop_launch(step, failure_of(step) if step.checks else None)]
        if isinstance(step, Product) and "tile" in self.target.passes and find_spec("numba"):
            from minigrad.backends.numba.tuning.tiling import product_launches

            return product_launches(step, threads, "skip_zeros" in self.target.passes)
        return [step]
