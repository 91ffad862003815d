"""Running a schedule on the GPU, as one CUDA graph where that is possible.

A graph replays the very addresses and numbers that it was recorded with. So arguments from the
host are copied to fixed places, outputs are read from fixed places, and a recording is dropped
when any of its arrays is replaced.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import is_
from typing import Any
from weakref import WeakSet

import cupy
import numpy as np

from minigrad.backends.cuda.device import (
    Storage,
    compile_module,
    current_device,
    device_storage,
    empty,
    upload,
)
from minigrad.backends.cuda.launches import Action, Launch, module_source, steps_of
from minigrad.backends.cuda.prelude import THREADS
from minigrad.backends.cuda.printer import FLAG, failure_number
from minigrad.backends.kernel_printer import Pointer, failure_of
from minigrad.compiler import Schedule
from minigrad.compiler.memory import ALIGNMENT
from minigrad.graph import Constant, Program
from minigrad.ir import Buffer, HostCall, Loop, Product, Repeat
from minigrad.ir.steps import Lap
from minigrad.settings import config

Arrays = dict[Buffer, Any]
Call = Callable[..., None]
"""Queues one action, on the `stream` that it is given by name."""

_LARGEST_GRAPH = 20_000
"""In launches. A scan is recorded round by round, so a very long one is launched directly."""


class Arena:
    """One function's working memory, for whichever of its plans is running."""

    def __init__(self) -> None:
        self.memory: Any = None
        self.plans: WeakSet[CudaPlan] = WeakSet()

    def views(self, offsets: Mapping[Buffer, int], size: int) -> Arrays:
        if self.memory is None or self.memory.size < size:
            for plan in self.plans:
                plan.recording = None
            self.memory = None  # so that the old and the new are never both held
            self.memory = empty((size,), "uint8")
        start = self.memory.data
        return {b: cupy.ndarray(b.variable.dims, b.dtype, start + at) for b, at in offsets.items()}


class Recording:
    """A plan's calls on fixed arrays. It owns those arrays, since a graph keeps none alive."""

    def __init__(self, arrays: Arrays, calls: list[Call], storages: list[Storage]) -> None:
        self.arrays, self.calls, self.storages = arrays, calls, storages
        self.tf32 = config.cuda_tf32
        self.graph: Any = None
        self.has_run = False

    def fits(self, storages: list[Storage]) -> bool:
        return self.tf32 == config.cuda_tf32 and all(map(is_, storages, self.storages))

    def run(self, stream: Any, capture: bool) -> None:
        # The first run is never captured: it is when kernels, cuBLAS's too, are loaded.
        if capture and self.has_run:
            self.graph = self.graph or self._capture(current_device().recording_stream)
            self.graph.launch(stream)
        else:
            for call in self.calls:
                call(stream=stream)
            self.has_run = True

    def _capture(self, stream: Any) -> Any:
        stream.begin_capture()
        try:
            for call in self.calls:
                call(stream=stream)
        finally:
            graph = stream.end_capture()
        return graph


class CudaPlan:
    def __init__(
        self,
        schedule: Schedule,
        actions: Sequence[Action],
        bodies: Mapping[Program, CudaPlan],
        arena: Arena,
    ) -> None:
        self.schedule, self.actions, self.bodies, self.arena = schedule, actions, bodies, arena
        self.device = current_device()
        module = compile_module(module_source(actions))
        self.kernels = {a: module.get_function(a.name) for a in actions if isinstance(a, Launch)}
        repeats = [action for action in actions if isinstance(action, Repeat)]
        self.repeated: int = sum(r.count * bodies[r.body].launches for r in repeats)
        self.launches: int = len(actions) + self.repeated
        self.capturable: bool = (
            not any(isinstance(action, HostCall) for action in actions)
            and all(body.capturable for body in bodies.values())
            and self.repeated <= _LARGEST_GRAPH
        )
        checking = [step for step in schedule.steps if isinstance(step, Loop) and step.checks]
        self.failures: dict[int, str] = {failure_number(x): str(failure_of(x)) for x in checking}
        for body in bodies.values():
            self.failures |= body.failures

        # An argument that only gave a size is not used, and costs no transfer.
        used = {buffer.home for action in actions for buffer in action.reads + action.writes}
        self.inputs = {buffer: at for at, buffer in enumerate(schedule.inputs) if buffer in used}
        self.shared = {buffer: s for buffer, s in schedule.shared.items() if buffer in used}
        self.constants = {FLAG: self.device.flag}
        for buffer in schedule.constants:
            assert isinstance(buffer.variable, Constant)
            self.constants[buffer] = upload(buffer.variable.value)
        self.recording: Recording | None = None
        arena.plans.add(self)

    def __call__(self, arguments: Sequence[Any], lap: Lap | None = None) -> list[Any]:
        stay_on_device = any(isinstance(argument, cupy.ndarray) for argument in arguments)
        with self.device.lock:
            stream = self.device.stream()
            storages = [device_storage(variable) for variable in self.shared.values()]
            self.device.possible_failures |= self.failures
            if stay_on_device or self.schedule.resized or lap:
                arrays = self._run_on_new_arrays(arguments, storages, stream, lap)
            else:
                arrays = self._run_on_fixed_arrays(arguments, storages, stream)
            if self.inputs or self.schedule.outputs or self.schedule.resized:
                self.device.raise_failure()
            for variable, buffer in self.schedule.resized.items():
                variable.storage = arrays[buffer]
            outputs = [arrays[buffer] for buffer in self.schedule.outputs]
            return outputs if stay_on_device else [output.get() for output in outputs]

    def _run_on_fixed_arrays(
        self, arguments: Sequence[Any], storages: list[Storage], stream: Any
    ) -> Arrays:
        if not (self.recording and self.recording.fits(storages)):
            self.recording = None
            arrays = self._lasting_arrays(storages, [*self.inputs, *self.schedule.outputs])
            self.recording = Recording(arrays, self._calls(arrays, self.failures), storages)
        for buffer, at in self.inputs.items():
            self.recording.arrays[buffer].set(arguments[at])
        self.recording.run(stream, capture=self.capturable and config.cuda_capture)
        return self.recording.arrays

    def _run_on_new_arrays(
        self, arguments: Sequence[Any], storages: list[Storage], stream: Any, lap: Lap | None
    ) -> Arrays:
        """CuPy arrays are used where they lie, which no recording could do."""
        arrays = self._lasting_arrays(storages, [])
        for buffer, at in self.inputs.items():
            value = arguments[at]
            arrays[buffer] = value if isinstance(value, cupy.ndarray) else upload(value)
        arrays |= {b: empty(b.variable.dims, b.dtype) for b in self.schedule.outputs}
        arrays |= {
            b: empty(b.variable.dims, b.dtype, Storage) for b in self.schedule.resized.values()
        }
        calls = self._calls(arrays, self.failures)
        if lap:
            stream.synchronize()
            lap(())
        for action, call in zip(self.actions, calls, strict=True):
            call(stream=stream)
            if lap:
                stream.synchronize()
                lap(steps_of(action))
        return arrays

    def _lasting_arrays(self, storages: list[Storage], staged: list[Buffer]) -> Arrays:
        """Constants, shared variables and temporaries, and room for `staged` after those."""
        offsets, end = dict(self.schedule.offsets), self.schedule.arena_bytes
        for buffer in staged:
            offsets[buffer] = end
            end += -(-buffer.nbytes // ALIGNMENT) * ALIGNMENT
        shared = dict(zip(self.shared, storages, strict=True))
        return self.constants | shared | self.arena.views(offsets, end)

    def _calls(self, arrays: Arrays, failures: dict[int, str]) -> list[Call]:
        calls: list[Call] = []
        for action in self.actions:
            if isinstance(action, Launch):
                arguments = tuple(_argument(value, arrays) for value in action.arguments)
                calls.append(partial(self.kernels[action], (action.blocks,), (THREADS,), arguments))
            elif isinstance(action, Product):
                operands = [arrays[buffer.home] for buffer in action.reads + action.writes]
                calls.append(partial(self.device.blas.multiply, action, operands, config.cuda_tf32))
            elif isinstance(action, Repeat):
                calls.append(partial(self.bodies[action.body]._repeat, action, arrays, failures))
            else:
                calls.append(partial(_call_host, action, arrays, failures))
        return calls

    def _repeat(self, step: Repeat, outer: Arrays, failures: dict[int, str], stream: Any) -> None:
        """Queue every round of `step`, whose body this plan is."""
        schedule = self.schedule
        arrays = self.constants | self.arena.views(schedule.offsets, schedule.arena_bytes)
        inner = [*schedule.inputs, *schedule.outputs, *schedule.shared]
        for done in range(step.count):
            for part, (buffer, start, stride) in zip(inner, step.walks(), strict=True):
                where = _argument(Pointer(buffer.home, start + done * stride), outer)
                arrays[part] = cupy.ndarray(part.variable.dims, part.dtype, where)
            for call in self._calls(arrays, failures):
                call(stream=stream)


def _argument(value: Pointer | int, arrays: Arrays) -> Any:
    """CuPy does not look at a kernel's signature, so each argument must have its exact type."""
    if not isinstance(value, Pointer):
        return np.int64(value)
    array = arrays[value.buffer]
    return array.data + (value.offset * value.buffer.itemsize if array.size else 0)


def _call_host(step: HostCall, arrays: Arrays, failures: dict[int, str], stream: Any) -> None:
    current_device().raise_failure()
    values = step.function(*(arrays[buffer.home].get(stream) for buffer in step.reads))
    for buffer, value in zip(step.writes, values, strict=True):
        whole = np.broadcast_to(np.asarray(value, buffer.dtype), buffer.variable.dims)
        arrays[buffer].set(whole, stream)
    current_device().possible_failures |= failures  # the steps that follow may fail too
