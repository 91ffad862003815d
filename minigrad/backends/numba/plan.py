"""Running a schedule: binding this call's arrays, and handing the driver a table of launches."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numba
import numpy as np
from numpy.lib.stride_tricks import as_strided

from minigrad.backends.kernel_printer import Pointer
from minigrad.backends.numba import driver
from minigrad.backends.numba.cache import compiled
from minigrad.backends.numba.launch import Callee, Launch, Parameter, Scratch
from minigrad.compiler import Schedule
from minigrad.graph import Constant
from minigrad.graph.leaves import aligned_empty
from minigrad.graph.types import Array
from minigrad.ir import Buffer, HostCall, Matrix, Product


class _Pool:
    """Numba's threads. Its plainest pool aborts if entered twice, and GNU's after a fork."""

    lock = threading.Lock()
    owner = os.getpid()


class HasArena(Protocol):
    arena: Array


class Table:
    """All that the driver needs, as one array of int64.

    header:    the failure flag, and where the bases, the patches and the launches start
    arguments: for each launch, the flag's address and then its parameters
    bases:     the address of each array, which the plan fills in
    patches:   (where, base, offset), to turn those addresses into pointer parameters
    launches:  (kernel, where its arguments start, rows, columns, most threads)
    """

    def __init__(
        self,
        launches: Sequence[Launch],
        bases: int,
        locate: Callable[[Pointer | Scratch], tuple[int, int]],
    ) -> None:
        words, flags = [0] * 4, []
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
        words[1:4] = len(words), len(words) + bases, len(words) + bases + len(patches)
        self.words = np.array(words + [0] * bases + patches + records, "int64")
        self.address = self.words.ctypes.data
        self.words[flags] = self.address
        self.bases = self.words[words[1] : words[2]]


def _address(source: str) -> int:
    return compiled(source).run.address


class NumbaPlan:
    def __init__(
        self, schedule: Schedule, actions: Sequence[Launch | HostCall | Product], owner: HasArena
    ) -> None:
        self.schedule, self.owner = schedule, owner
        self.launches = [action for action in actions if isinstance(action, Launch)]
        self.arena_bytes = schedule.arena_bytes
        self.arena_bytes += max((launch.scratch_bytes for launch in self.launches), default=0)
        self.threaded = any(launch.most_threads > 1 for launch in self.launches)
        self.run = compiled(driver.SOURCE).run

        fresh = [*schedule.outputs, *schedule.resized.values()]
        self.fresh = [(buffer.variable.dims, buffer.dtype) for buffer in fresh]
        self.shared = list(schedule.shared.values())
        # Slot 0 is the arena, and the arrays of the slots before `self.passing` stay between calls.
        lasting = [*schedule.shared, *schedule.constants]
        self.slots = {b: at for at, b in enumerate([*lasting, *schedule.inputs, *fresh], start=1)}
        self.passing = len(lasting) + 1
        self.table = Table(self.launches, len(self.slots) + 1, self._locate)
        self.bound: list[Any] = [None] * self.passing
        for buffer in schedule.constants:
            assert isinstance(buffer.variable, Constant)
            self._bind(self.slots[buffer], buffer.variable.value)

        # Steps that Python takes, each with the number of launches that come before it.
        self.pauses: list[tuple[int, HostCall | Product]] = []
        for at, action in enumerate(actions):
            if not isinstance(action, Launch):
                self.pauses.append((at - len(self.pauses), action))

    def __call__(self, arguments: Sequence[Array]) -> list[Array]:
        bound, owner = self.bound, self.owner
        if len(owner.arena) < self.arena_bytes:
            owner.arena = aligned_empty((self.arena_bytes,), "uint8")
        self.table.bases[0] = owner.arena.ctypes.data
        for slot, variable in enumerate(self.shared, start=1):
            if variable.storage is not bound[slot]:
                self._bind(slot, variable.host_storage())
        results = [np.empty(dims, dtype) for dims, dtype in self.fresh]
        passing = [np.asarray(argument, order="C") for argument in arguments] + results
        self.table.bases[self.passing :] = [array.ctypes.data for array in passing]

        done = 0
        for launches_before, step in self.pauses:
            self._launch(done, launches_before)
            self._take_in_python(step, [owner.arena, *bound[1:], *passing])
            done = launches_before
        self._launch(done, len(self.launches))
        for variable in reversed(self.schedule.resized):
            variable.storage = results.pop()
        return results

    def _launch(self, first: int, end: int) -> None:
        if self.threaded and os.getpid() == _Pool.owner:
            with _Pool.lock:
                failed = self.run(self.table.address, first, end, numba.get_num_threads())
        else:
            failed = self.run(self.table.address, first, end, 1)
        if failed >= 0:
            raise IndexError(str(self.launches[failed].failure))

    def _bind(self, slot: int, array: Array) -> None:
        self.bound[slot], self.table.bases[slot] = array, array.ctypes.data

    def _locate(self, place: Pointer | Scratch) -> tuple[int, int]:
        """A slot, and a number of bytes into its array."""
        if isinstance(place, Scratch):
            return 0, self.schedule.arena_bytes + place.offset
        buffer, offset = place.buffer.home, place.offset * place.buffer.itemsize
        if buffer in self.slots:
            return self.slots[buffer], offset
        return 0, self.schedule.offsets.get(buffer, 0) + offset

    def _take_in_python(self, step: HostCall | Product, arrays: Sequence[Array]) -> None:
        def view(buffer: Buffer) -> Array:
            slot, start = self._locate(Pointer(buffer, 0))
            return np.ndarray(buffer.variable.dims, buffer.dtype, arrays[slot], start)

        def window(matrix: Matrix) -> Array:
            strides = [stride * matrix.buffer.itemsize for stride in matrix.strides]
            return as_strided(view(matrix.buffer).ravel()[matrix.offset :], matrix.dims, strides)

        with np.errstate(all="ignore"):
            if isinstance(step, Product):
                np.matmul(window(step.left), window(step.right), out=view(step.result))
            else:
                values = step.function(*map(view, step.reads))
                for buffer, value in zip(step.writes, values, strict=True):
                    view(buffer)[...] = value
