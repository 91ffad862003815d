"""Running a schedule: binding this call's arrays, and handing the driver a table of launches."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import numba
import numpy as np
from numpy.lib.stride_tricks import as_strided

from minigrad.backends.kernel_printer import Pointer
from minigrad.backends.numba import driver
from minigrad.backends.numba.cache import compiled
from minigrad.backends.numba.launch import Callee, Launch, Parameter, Scratch
from minigrad.compiler import Schedule
from minigrad.graph import Constant, Program
from minigrad.graph.leaves import aligned_empty
from minigrad.graph.types import Array
from minigrad.ir import Buffer, HostCall, Matrix, Product, Repeat, Step
from minigrad.ir.steps import Lap


class _Pool:
    """Numba's threads. Its plainest pool aborts if entered twice, and GNU's after a fork."""

    lock = threading.Lock()
    owner = os.getpid()


class HasArena(Protocol):
    arena: Array


def _start_of(array: Array) -> int:
    """``array.ctypes.data``, but quick: in NumPy's C interface it is an array's first field."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


_PROBE = np.empty(1)
assert _start_of(_PROBE) == _PROBE.ctypes.data, "NumPy's arrays are not laid out as expected"


class Table:
    """All that the driver needs, as one array of int64.

    header:    the failure flag, and where each of the last four parts starts
    arguments: for each launch, the flag's address and then its parameters
    bases:     the address of each array, which the plan fills in
    strides:   how far each address moves from one round of a scan to the next
    patches:   (where, base, offset), to turn those addresses into pointer parameters
    launches:  (kernel, where its arguments start, rows, columns, most threads)
    """

    def __init__(
        self,
        launches: Sequence[Launch],
        bases: int,
        locate: Callable[[Pointer | Scratch], tuple[int, int]],
    ) -> None:
        words, flags = [0] * 5, []
        patches: list[int] = []
        records: list[int] = []

        def word(parameter: Parameter) -> int:
            if isinstance(parameter, Pointer | Scratch):
                patches.extend([len(words), *locate(parameter)])
                return 0
            return _address(parameter.source) if isinstance(parameter, Callee) else parameter

        for launch in launches:
            flags.append(len(words))
            words.append(0)
            start = len(words)
            records += [_address(launch.source), start]
            records += [launch.rows, launch.columns, launch.most_threads]
            for parameter in launch.parameters:
                words.append(word(parameter))
        for at, part in enumerate([[0] * bases, [0] * bases, patches, records], start=1):
            words[at] = len(words)
            words += part
        self.words = np.array(words, "int64")
        self.address = self.words.ctypes.data
        self.words[flags] = self.address
        self.bases = self.words[words[1] : words[2]]
        self.strides = self.words[words[2] : words[3]]


def _address(source: str) -> int:
    return compiled(source).run.address


class NumbaPlan:
    def __init__(
        self,
        schedule: Schedule,
        actions: Sequence[tuple[Step, Launch | None]],
        bodies: Mapping[Program, NumbaPlan],
        owner: HasArena,
    ) -> None:
        """An action with no launch is a step for Python to take."""
        self.schedule, self.actions, self.owner = schedule, actions, owner
        self.launches = [launch for _, launch in actions if launch]
        scratch = [launch.scratch_bytes for launch in self.launches]
        scratch += [body.arena_bytes for body in bodies.values()]
        self.arena_bytes: int = schedule.arena_bytes + max(scratch, default=0)
        threaded = any(launch.most_threads > 1 for launch in self.launches)
        # BLAS has threads of its own, and two pools that spin while they wait ruin each other.
        uses_blas = any(isinstance(step, Product) and not launch for step, launch in actions)
        self.threads = numba.get_num_threads() if threaded and not uses_blas else 1
        self.run = compiled(driver.SOURCE).run

        fresh = [*schedule.outputs, *schedule.resized.values()]
        self.shared = list(schedule.shared.values())
        # Slot 0 is the arena. The lasting arrays stay bound between calls.
        lasting = [*schedule.shared, *schedule.constants]
        self.slots = {b: at for at, b in enumerate([*lasting, *schedule.inputs, *fresh], start=1)}
        read = {buffer for step in schedule.steps for buffer in step.reads}
        self.inputs = [(self.slots[b], at) for at, b in enumerate(schedule.inputs) if b in read]
        self.fresh = [(self.slots[b], b.variable.dims, np.dtype(b.dtype)) for b in fresh]
        self.table = Table(self.launches, len(self.slots) + 1, self._locate)
        self.bound: list[Any] = [None] * (len(lasting) + 1)
        for buffer in schedule.constants:
            assert isinstance(buffer.variable, Constant)
            self._bind(self.slots[buffer], buffer.variable.value)

        # What Python does, each with the number of launches that come before it.
        self.pauses: list[tuple[int, Callable[[], None]]] = []
        for at, (step, launch) in enumerate(actions):
            if isinstance(step, Repeat):
                self.pauses.append((at - len(self.pauses), self._repeater(step, bodies[step.body])))
            elif not launch:
                self.pauses.append((at - len(self.pauses), self._python_step(step)))

    def __call__(self, arguments: Sequence[Array], lap: Lap | None = None) -> list[Array]:
        bound, bases, arena = self.bound, self.table.bases, self.owner.arena
        if len(arena) < self.arena_bytes:
            arena = self.owner.arena = aligned_empty((self.arena_bytes,), "uint8")
        bases[0] = _start_of(arena)
        for slot, variable in enumerate(self.shared, start=1):
            if variable.storage is not bound[slot]:
                self._bind(slot, variable.host_storage())
        held, results = [], []
        for slot, at in self.inputs:
            held.append(array := np.asarray(arguments[at], order="C"))
            bases[slot] = _start_of(array)
        for slot, dims, dtype in self.fresh:
            results.append(array := np.empty(dims, dtype))
            bases[slot] = _start_of(array)
        if lap:
            self._run_in_laps(lap)
        else:
            self._run(1)
        for variable in reversed(self.schedule.resized):
            variable.storage = results.pop()
        return results

    def _run(self, rounds: int) -> None:
        if not self.pauses:
            return self._launch(0, len(self.launches), rounds)
        for _ in range(rounds):
            done = 0
            for launches_before, take_step in self.pauses:
                self._launch(done, launches_before)
                take_step()
                done = launches_before
            self._launch(done, len(self.launches))
            self.table.bases += self.table.strides

    def _run_in_laps(self, lap: Lap) -> None:
        launches, pauses = iter(range(len(self.launches))), iter(self.pauses)
        lap(())
        for step, launch in self.actions:
            if launch:
                self._launch(at := next(launches), at + 1)
            else:
                next(pauses)[1]()
            lap((step,))

    def _launch(self, first: int, end: int, rounds: int = 1) -> None:
        if self.threads > 1 and os.getpid() == _Pool.owner:
            with _Pool.lock:
                failed = self.run(self.table.address, first, end, self.threads, rounds)
        else:
            failed = self.run(self.table.address, first, end, 1, rounds)
        if failed >= 0:
            raise IndexError(str(self.launches[failed].failure))

    def _bind(self, slot: int, array: Array) -> None:
        self.bound[slot], self.table.bases[slot] = array, _start_of(array)

    def _locate(self, place: Pointer | Scratch) -> tuple[int, int]:
        """A slot, and a number of bytes into its array."""
        if isinstance(place, Scratch):
            return 0, self.schedule.arena_bytes + place.offset
        buffer, offset = place.buffer.home, place.offset * place.buffer.itemsize
        if buffer in self.slots:
            return self.slots[buffer], offset
        return 0, self.schedule.offsets.get(buffer, 0) + offset

    def _repeater(self, step: Repeat, body: NumbaPlan) -> Callable[[], None]:
        """Points the body's table into our arrays, with our scratch as its arena, and runs it."""
        inner = [*body.schedule.inputs, *body.schedule.outputs, *body.schedule.shared]
        places = [(0, *self._locate(Scratch(0)), 0)]
        for part, (buffer, start, stride) in zip(inner, step.walks(), strict=True):
            place = self._locate(Pointer(buffer, start))
            places.append((body.slots[part], *place, stride * buffer.itemsize))
        (theirs, ours, offsets, strides), bases = np.array(places).T, self.table.bases

        def repeat() -> None:
            body.table.bases[theirs], body.table.strides[theirs] = bases[ours] + offsets, strides
            body._run(step.count)

        return repeat

    def _python_step(self, step: Step) -> Callable[[], None]:
        assert isinstance(step, HostCall | Product)
        places = {b: self._locate(Pointer(b, 0)) for b in step.reads + step.writes}
        return partial(_take_in_python, step, places, self.table.bases)


def _take_in_python(
    step: HostCall | Product, places: Mapping[Buffer, tuple[int, int]], bases: Array
) -> None:
    def view(buffer: Buffer) -> Array:
        slot, start = places[buffer]
        memory = (ctypes.c_char * buffer.nbytes).from_address(int(bases[slot]) + start)
        return np.ndarray(buffer.variable.dims, buffer.dtype, memoryview(memory))

    def window(matrix: Matrix) -> Array:
        strides = [stride * matrix.buffer.itemsize for stride in matrix.strides]
        return as_strided(view(matrix.buffer).ravel()[matrix.offset :], matrix.dims, strides)

    with np.errstate(all="ignore"):
        if isinstance(step, Product):
            np.matmul(window(step.left), window(step.right), out=view(step.result))
        else:  # on copies, since the function may keep or change what it is given
            values = step.function(*(view(buffer).copy() for buffer in step.reads))
            for buffer, value in zip(step.writes, values, strict=True):
                view(buffer)[...] = value
