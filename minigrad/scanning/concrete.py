"""A scan with all its shapes known: its NumPy meaning, and its lowering to a `Repeat` step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from minigrad.backends.numpy import NumpyPlan
from minigrad.graph import Dims, Program, TensorType, Variable
from minigrad.graph.types import Array
from minigrad.ir import Builder, Loop, Repeat, Store, flat_index, loop_index
from minigrad.ops.kinds import Lowered


def _bytes_in(x: Variable) -> int:
    return x.count * np.dtype(x.dtype).itemsize


@dataclass(frozen=True)
class Repetition(Lowered):
    """Runs `program` once a step. Its operands are the program's inputs, of which the first
    `sequences` have a row for each step, and then the initial states.

    To NumPy its value is one block of bytes, with all the `results` in it.
    """

    program: Program
    steps: int
    backwards: bool
    sequences: int
    results: tuple[Variable, ...]
    """Stand-ins for the histories, and then the final states. A history of one row has the last."""

    @cached_property
    def starts(self) -> list[int]:
        return [0, *accumulate(-(-_bytes_in(x) // 64) * 64 for x in self.results)]

    def result(self, node: Variable, at: int) -> Variable:
        return Result(self.results[at], self.starts[at])(node, origin=node.origin)

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType("uint8", 1)

    def dims(self, *inputs: Variable) -> Dims:
        return (self.starts[-1],)

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"scan({', '.join(inputs)})"

    def numpy_names(self) -> Mapping[str, Any]:
        return {"scan": self._run}

    @cached_property
    def _numpy_step(self) -> Callable[..., list[Array]]:
        return NumpyPlan(self.program).run

    def _run(self, *operands: Array) -> Array:
        block = np.zeros(self.starts[-1], "uint8")
        places = zip(self.results, self.starts, strict=False)
        results = [np.ndarray(x.dims, x.dtype, block, start) for x, start in places]
        step, inputs = self._numpy_step, len(self.program.inputs)
        sequences, fixed = operands[: self.sequences], operands[self.sequences : inputs]
        histories, states = results[: len(self.program.outputs)], list(operands[inputs:])
        for t in range(self.steps)[:: -1 if self.backwards else 1]:
            values = step(*[sequence[t] for sequence in sequences], *fixed, *states)
            for rows, value in zip(histories, values, strict=False):
                rows[t % len(rows)] = value
            states = values[len(histories) :]
        for final, value in zip(results[len(histories) :], states, strict=True):
            final[...] = value
        return block

    def lower(self, node: Variable, build: Builder) -> None:
        inputs = [build.stored(x) for x in node.inputs[: len(self.program.inputs)]]
        results = [build.allocate(x) for x in self.results]
        histories, states = (
            results[: len(self.program.outputs)],
            results[len(self.program.outputs) :],
        )
        for state, initial in zip(states, node.inputs[len(inputs) :], strict=True):
            extents, index = loop_index(initial.dims)
            store = Store(state, flat_index(index, initial.dims), build.read(initial, index))
            build.emit(Loop(extents, (), (store,)))
        moving = [at < self.sequences for at in range(len(inputs))]
        moving += [rows.variable.dims[0] > 1 for rows in histories] + [False] * len(states)
        build.emit(
            Repeat(self.program, self.steps, self.backwards, inputs, histories, states, moving)
        )
        build.allocate(node)

    def __str__(self) -> str:
        return f"scan{{{self.steps} steps{', backwards' * self.backwards}}}"


@dataclass(frozen=True)
class Result(Lowered):
    """One of a `Repetition`'s results, which lies `start` bytes into its block."""

    stand_in: Variable
    start: int

    def type(self, *inputs: Variable) -> TensorType:
        return self.stand_in.type

    def dims(self, *inputs: Variable) -> Dims:
        return self.stand_in.dims

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"np.ndarray({node.dims}, '{node.dtype}', {inputs[0]}, {self.start})"

    def lower(self, node: Variable, build: Builder) -> None:
        build.stored(node.inputs[0])
        build.alias(node, build.stored(self.stand_in))

    def __str__(self) -> str:
        return f"result{{{self.start}}}"
