"""From a symbolic graph to one in which every node has a concrete shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from minigrad.graph import Constant, Dims, Op, Program, Variable, built_at, rebuild, toposort
from minigrad.graph.evaluate import evaluate
from minigrad.graph.types import Array

Ask = Callable[[Program], int]
"""Runs a program that computes one size from the arguments of the call at hand."""


@dataclass(frozen=True)
class Provisional(Op):
    """An op, such as scan, that takes its final form only once all its readers have shapes."""

    @staticmethod
    def finish(roots: Sequence[Variable]) -> list[Variable]:
        """The same graph, without ops of this class."""
        raise NotImplementedError


class Settler:
    """Gives a node its shape, once its inputs have theirs, by making its sizes constant."""

    def __init__(self, ask: Callable[[Variable], int] | None = None) -> None:
        self.ask = ask
        self.answers: dict[Variable, Variable] = {}
        self._values: dict[Variable, Array] = {}

    def __call__(self, node: Variable) -> Variable:
        if node.op is None:
            return node
        with built_at(node.origin):
            sizes = [self._constant(size) for size in node.inputs[len(node.operands) :]]
            return node.op.settle(node.with_inputs([*node.operands, *sizes]))

    def _constant(self, size: Variable) -> Variable:
        if isinstance(size, Constant):
            return size
        values = self._values
        unknown = toposort([size], lambda node: () if node in values else node.inputs)
        for node in (node for node in unknown if node not in values):
            if isinstance(node, Constant):
                values[node] = node.value
            elif node.op and not isinstance(node.op, Provisional):
                values[node] = evaluate(node, [values[x] for x in node.inputs])
            else:  # the size depends on the value of an argument, and not only on shapes
                assert self.ask is not None
                values[size] = np.array(self.ask(size), "int64")
                self.answers[size] = Constant(values[size], literal=False)
                break
        return Constant(values[size], literal=False)


def specialize(program: Program, shapes: Sequence[Dims], ask: Ask) -> Program:
    """`shapes` are those of the inputs, and then those of the shared variables."""
    leaves = {
        leaf: Variable(leaf.type, leaf.name, dims=dims, origin=leaf.origin)
        for leaf, dims in zip([*program.inputs, *program.shared], shapes, strict=True)
    }
    inputs = [leaves[x] for x in program.inputs]
    shared = {leaves[leaf]: variable for leaf, variable in program.shared.items()}
    settle = Settler(lambda size: ask(Program(inputs, _finished([size]), {}, shared)))
    results = rebuild(program.results, leaves, settle)
    if settle.answers:  # what the plan is specialised on is a constant wherever else it is used
        results = rebuild(results, settle.answers)
    updates = {leaves[leaf]: value for leaf, value in program.updates.items()}
    return Program(inputs, program.outputs, updates, shared).with_results(_finished(results))


def _finished(roots: list[Variable]) -> list[Variable]:
    ops = (node.op for node in toposort(roots))
    for finish in dict.fromkeys(op.finish for op in ops if isinstance(op, Provisional)):
        roots = finish(roots)
    return roots
