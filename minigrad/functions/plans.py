"""One plan for each signature, made when it is first met."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from minigrad.backends import Plan
from minigrad.backends.numpy import NumpyPlan
from minigrad.graph import Program, toposort
from minigrad.graph.leaves import to_host
from minigrad.rewrite.specialize import specialize

CAPACITY = 256


@dataclass
class _Question:
    """A size that depends on the arguments' values, such as the length of ``x[i:j]``."""

    plan: NumpyPlan | None
    """None if the size is simply an argument."""
    arguments: list[int]

    @staticmethod
    def of(size: Program) -> "_Question":
        used = set(toposort(size.outputs))
        arguments = [at for at, x in enumerate(size.inputs) if x in used]
        shared = {leaf: variable for leaf, variable in size.shared.items() if leaf in used}
        inputs = [size.inputs[at] for at in arguments]
        if inputs == size.outputs:
            return _Question(None, arguments)
        return _Question(NumpyPlan(Program(inputs, size.outputs, {}, shared)), arguments)

    def answer(self, arguments: Sequence[Any]) -> int:
        values = [to_host(arguments[at]) for at in self.arguments]
        return int((self.plan(values) if self.plan else values)[0])


class PlanCache:
    """A signature is the shapes of the arguments and shared variables, and then the answer to each
    question that specialising on them raised. Under each of its beginnings lies the next question.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.shared = list(program.shared.values())
        self.entries: dict[tuple[Any, ...], Plan | _Question] = {}

    def plan_for(self, arguments: Sequence[Any], make_plan: Callable[[Program], Plan]) -> Plan:
        signature = self._shapes(arguments)
        while (entry := self.entries.pop(signature, None)) is not None:
            self.entries[signature] = entry  # which keeps them in order of use
            if not isinstance(entry, _Question):
                return entry
            signature += (entry.answer(arguments),)
        program, signature = self.specialize(arguments)
        plan = self.entries[signature] = make_plan(program)
        for oldest in list(self.entries)[:-CAPACITY]:
            del self.entries[oldest]
        return plan

    def specialize(self, arguments: Sequence[Any]) -> tuple[Program, tuple[Any, ...]]:
        signature = shapes = self._shapes(arguments)

        def ask(size: Program) -> int:
            nonlocal signature
            question = self.entries[signature] = _Question.of(size)
            signature += (question.answer(arguments),)
            return signature[-1]

        return specialize(self.program, shapes, ask), signature

    def _shapes(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        return (*[a.shape for a in arguments], *[s.storage.shape for s in self.shared])
