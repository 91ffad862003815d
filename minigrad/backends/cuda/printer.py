"""A loop as the body of a CUDA function. Printing needs neither CuPy nor a GPU.

Each position of the parallel axes gets a thread, or in a reduction a team of threads. The body
knows which `block` of threads it is, and takes every size as a parameter.
"""

import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

from minigrad.backends.cuda.prelude import THREADS
from minigrad.backends.kernel_printer import Kernel, KernelPrinter, Pointer, axis_name, failure_of
from minigrad.graph import TensorType, Variable
from minigrad.graph.types import INTEGERS
from minigrad.ir import Affine, Apply, Axis, Buffer, Checked, Expr, Load, Loop, Role, Store

_WARP = 32
_SCATTER_THREADS = 1024

FLAG = Buffer(Variable(TensorType("int64", 0), dims=()))
"""Stands for the device's failure flag: 0, or the `failure_number` of a loop with a bad index."""


@dataclass(frozen=True)
class Body(Kernel):
    loop: Loop
    types: list[str]
    """The C type of each parameter."""
    blocks: int


def print_loop(loop: Loop) -> Body:
    return _Printer(loop.transformed(_wrapping)).body()


def failure_number(loop: Loop) -> int:
    return 1 + zlib.crc32(str(failure_of(loop)).encode(errors="replace"))


def team_shape(loop: Loop) -> tuple[int, int]:
    """A team's size and spacing, chosen so that neighbouring threads load neighbouring elements."""
    sweep = math.prod([loop.block or loop.reduced[0], *loop.reduced[1:]])
    size = min(_power_of_two(sweep // 4), THREADS)
    column, swept = Axis(len(loop.parallel) - 1, False), Axis(len(loop.reduced) - 1, True)
    strides = [(x.index.stride(column), x.index.stride(swept)) for x in loop.loads]
    if sum((across == 1) - (along == 1) for across, along in strides if along) <= 0:
        return size, 1
    size = min(size, THREADS // min(_power_of_two(loop.parallel[-1]), _WARP))
    return size, THREADS // size


def _power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


def _wrapping(x: Expr) -> Expr:
    if isinstance(x, Apply) and x.dtype in INTEGERS and re.search("[-+*]", x.code):
        return Apply(re.sub(r"\{\d\}", r"wrapping(\g<0>)", x.code), x.dtype, x.arguments)
    return x


class _Printer(KernelPrinter):
    NOT_FINITE: ClassVar[dict[str, str]] = {"inf": "INF", "-inf": "-INF", "nan": "NOT_A_NUMBER"}

    def body(self) -> Body:
        count = math.prod(self.loop.parallel)
        self.parameters["positions"] = count
        if self.reductions:
            threads_each = self._reduce()
        elif self.loop.reduced:
            threads_each = self._scatter(count)
        else:
            threads_each = self._map()
        types = [self._type(value) for value in self.parameters.values()]
        blocks = math.ceil(count * threads_each / THREADS)
        return Body("\n".join(self.lines), self.parameters, self.loop, types, blocks)

    def _map(self) -> int:
        self.line("const int64 position = block * THREADS + threadIdx.x;")
        self.line("if (position >= positions) return;")
        self._enter("position", reduced=False)
        self._store_all()
        return 1

    def _reduce(self) -> int:
        size, spacing = team_shape(self.loop)
        self.parameters |= {"team_size": size, "team_spacing": spacing}
        self.line("const Team team(block, positions, team_size, team_spacing);")
        self._enter("team.position", reduced=False)
        totals = {reduction: self.new_name("total") for reduction in self.reductions}
        for x, total in totals.items():
            self.line(f"{x.dtype} {total} = {self.literal(x.identity)};")
        with self._sweep("team.member", "team.size"):
            self._enter("at", reduced=True)
            for x, total in totals.items():
                self.line(f"{total} = {x.code.format(total, self.value(x.body))};")
        for x, total in totals.items():
            pair = f"[]({x.dtype} a, {x.dtype} b) {{ return {x.code.format('a', 'b')}; }}"
            self.line(f"{total} = team.combine({total}, {pair});")
            self.names[x] = total
        self.line("if (!team.leads) return;")
        self.define_ready()
        self._store_all()
        return size

    def _scatter(self, count: int) -> int:
        """Every thread reads all the indices, and acts on those whose destination it owns. So equal
        indices meet in one thread, in order, and need no atomics."""
        (store,) = self.loop.stores
        most = min(math.prod(self.loop.reduced), _SCATTER_THREADS // count)
        owners = self.parameters["owners"] = _power_of_two(most)
        self.line("const int64 thread = block * THREADS + threadIdx.x, owner = thread / positions;")
        self.line("if (owner >= owners) return;")
        self._enter("thread % positions", reduced=False)
        with self._sweep("0", "1"):
            self._enter("at", reduced=True, only=store.index)
            place = self.offset(store.index, self.pointer(store.buffer, store.index.offset))
            self.line(f"if ((({place}) & (owners - 1)) != owner) continue;")
            self.define_ready()
            self._store_all()
        return owners

    def _enter(self, flat: str, reduced: bool, only: Expr | None = None) -> None:
        """Split a row-major position into one for each axis, and define what depends on those."""
        extents = self.loop.reduced if reduced else self.loop.parallel
        axes = [Axis(number, reduced) for number in range(len(extents))]
        for axis in reversed(axes):
            remainder = f" % {self.extent(axis)}" if axis.number else ""
            self.line(self.assign(axis_name(axis), "int64", flat + remainder))
            flat += remainder.replace("%", "/")
        self.define_ready(*axes, only=only)

    @contextmanager
    def _sweep(self, start: str, step: str) -> Iterator[None]:
        loop = self.loop
        end = self.parameter("sweep", "sweep", math.prod(loop.reduced))
        if loop.block:
            share = self.parameter("share", "share", loop.block * math.prod(loop.reduced[1:]))
            start, end = f"i0 * {share} + {start}", f"minimum((i0 + 1) * {share}, {end})"
        self.line(f"for (int64 at = {start}; at < {end}; at += {step}) {{")
        with self.indented():
            yield
        self.line("}")

    def _store_all(self) -> None:
        # The host has not waited to hear of a bad index, so the updates must notice it themselves.
        updates = [store for store in self.loop.stores if store.buffer.home.role is Role.SHARED]
        for store in self.loop.stores:
            if store not in updates:
                self._store(store)
        if updates:
            self.line(f"if (*{self._flag()}) return;")
        for store in updates:
            self._store(store)

    def _store(self, store: Store) -> None:
        self.line(f"{self._element(store.buffer, store.index)} = {self.value(store.value)};")

    def _element(self, buffer: Buffer, index: Affine) -> str:
        array = self.pointer(buffer, index.offset)
        return f"{array}[{self.offset(index, array)}]"

    def _flag(self) -> str:
        self.parameters["failed"] = Pointer(FLAG, 0)
        return "failed"

    def _type(self, value: Pointer | int) -> str:
        if not isinstance(value, Pointer):
            return "int64"
        if value.buffer is FLAG:
            return "volatile int64*" if self.loop.checks else "const int64*"
        written = any(value.buffer is buffer.home for buffer in self.loop.writes)
        return f"{'' if written else 'const '}{value.buffer.dtype}*"

    def assign(self, name: str, dtype: str, value: str) -> str:
        return f"const {dtype} {name} = {value};"

    def load(self, load: Load) -> str:
        return self._element(load.buffer, load.index)

    def checked(self, check: Checked) -> str:
        limit = self.parameter(check, "limit", check.extent)
        failure = self.parameter("failure", "failure", failure_number(self.loop))
        return f"checked({self.value(check.index)}, {limit}, {self._flag()}, {failure})"

    def position(self, index: Affine) -> str:
        start = f" + {self.parameter(index, 'start', index.offset)}" if index.offset else ""
        return f"to_int64({self.offset(index, 'position')}{start})"
