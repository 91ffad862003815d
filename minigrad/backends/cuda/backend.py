"""The CUDA back end as a function sees it. Only running needs CuPy."""

import ctypes
import math
import sys
from collections.abc import Iterator
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from minigrad.backends.cuda.launches import Action, arrange, module_source, steps_of
from minigrad.backends.cuda.prelude import THREADS
from minigrad.backends.cuda.printer import team_shape
from minigrad.backends.interface import Backend
from minigrad.compiler import Schedule, Target, compile_program
from minigrad.compiler.memory import place_temporaries
from minigrad.errors import BackendUnavailable
from minigrad.graph import Program, TensorType
from minigrad.graph.leaves import on_device
from minigrad.ir import Loop
from minigrad.settings import PASSES

if TYPE_CHECKING:
    from minigrad.backends.cuda.plan import Arena, CudaPlan

_ENOUGH_BLOCKS = 256
_SWEPT_BY_A_THREAD = 64
_SPARE_BYTES = 64 << 20


def _reduction_block(loop: Loop) -> int | None:
    """Split a long reduction that has too few positions to keep a GPU busy."""
    size, _ = team_shape(loop)
    if math.prod(loop.parallel) * size >= _ENOUGH_BLOCKS * THREADS or 0 in loop.reduced:
        return None
    block = max(1, _SWEPT_BY_A_THREAD * size // math.prod(loop.reduced[1:]))
    return block if loop.reduced[0] >= 2 * block else None


def has_driver() -> bool:
    """Asked before importing CuPy, which takes a second."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


class CudaBackend(Backend):
    def __init__(self) -> None:
        super().__init__()
        passes = frozenset(PASSES) - self.disabled - {"epilogue", "mask_outputs"}  # not in cuBLAS
        self.target = Target(passes, _reduction_block)
        self._bodies: WeakKeyDictionary[Program, CudaPlan] = WeakKeyDictionary()

    def require(self) -> None:
        if not find_spec("cupy"):
            raise BackendUnavailable(
                "the cuda back end needs CuPy: pip install 'cupy-cuda13x[ctk]' (the project's "
                "extra 'cuda'), or 'cupy-cuda12x[ctk]' if nvidia-smi shows CUDA 12"
            )
        if not has_driver():
            raise BackendUnavailable(
                "the cuda back end found no NVIDIA driver: install one, so that nvidia-smi lists "
                "a GPU, or choose another back end"
            )
        try:
            from minigrad.backends.cuda.device import current_device
        except ImportError as error:
            raise BackendUnavailable(
                f"the cuda back end cannot import CuPy 14 or later; reinstall it. {error}"
            ) from error
        current_device()

    def accept(self, value: Any, type: TensorType, what: str, allow_downcast: bool) -> Any:
        if not on_device(value):
            return super().accept(value, type, what, allow_downcast)
        self.require()
        from minigrad.backends.cuda.device import current_device

        return current_device().accept(value, type, what, allow_downcast)

    def plan(self, program: Program, arena: "Arena | None" = None) -> "CudaPlan":
        from minigrad.backends.cuda.plan import Arena, CudaPlan

        schedule, actions = self._compile(program)
        for body in schedule.bodies:
            self._bodies[body] = self._bodies.get(body) or self.plan(body, Arena())
        bodies = {body: self._bodies[body] for body in schedule.bodies}
        return CudaPlan(schedule, actions, bodies, arena or self._arena)

    def source(self, program: Program) -> str:
        return module_source(self._all_actions(program))

    def schedule_text(self, program: Program) -> str:
        schedule, actions = self._compile(program)
        numbers = iter(range(len(schedule.steps)))
        groups = ("+".join(str(next(numbers)) for _ in steps_of(action)) for action in actions)
        steps = schedule.with_bodies(self.schedule_text)
        return f"{len(actions)} launches, of steps {', '.join(groups)}\n{steps}"

    def _all_actions(self, program: Program) -> Iterator[Action]:
        schedule, actions = self._compile(program)
        yield from actions
        for body in schedule.bodies:
            yield from self._all_actions(body)

    @cached_property
    def _arena(self) -> "Arena":
        from minigrad.backends.cuda.plan import Arena

        return Arena()

    def _compile(self, program: Program) -> tuple[Schedule, list[Action]]:
        schedule = compile_program(program, self.target)
        # Sharing launches runs steps early, so their results live longer. It must not cost much.
        for share in "fuse" in self.target.passes, False:
            actions = arrange(schedule.steps, share)
            # The loops of a launch run at once, so to the memory planner they are one step.
            offsets, size = place_temporaries(actions)  # type: ignore[arg-type]
            if size <= 2 * schedule.arena_bytes + _SPARE_BYTES:
                break
        schedule.steps = [step for action in actions for step in steps_of(action)]
        schedule.offsets, schedule.arena_bytes = offsets, size
        return schedule, actions
