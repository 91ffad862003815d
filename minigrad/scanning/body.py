"""One step of a scan, as a graph of its own."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NoReturn, TypeVar

import numpy as np

from minigrad.graph import Constant, Dims, Program, Variable, toposort
from minigrad.ops.shapes import values_of
from minigrad.rewrite.specialize import Settler

Item = TypeVar("Item")
_SHAPES_KEPT = 64


def placeholder(like: Variable, dims: Dims | None = None) -> Variable:
    return Variable(like.type, like.name, dims=dims, origin=like.origin)


@dataclass(frozen=True, eq=False)
class Body:
    """A scan has an input for each of these leaves, in this order, and then its number of steps."""

    rows: list[Variable]
    """The current row of each sequence."""
    states: dict[Variable, Variable]
    """Each state before the step, and after it."""
    fixed: list[Variable]
    """What is the same at every step."""
    sizes: list[Variable]
    """Fixed too, and to be known when a plan is made."""
    outputs: list[Variable]

    @cached_property
    def leaves(self) -> dict[Variable, int]:
        """Each with the position of its input."""
        leaves = [*self.rows, *self.states, *self.fixed, *self.sizes]
        return {leaf: at for at, leaf in enumerate(leaves)}

    @cached_property
    def nodes(self) -> list[Variable]:
        return toposort([*self.leaves, *self.outputs, *self.states.values()])

    def paired_with(self, inputs: Sequence[Item]) -> dict[Variable, Item]:
        return dict(zip(self.leaves, inputs, strict=False))

    def shaped(self, inputs: Sequence[Variable]) -> ShapedBody:
        """The same object for any number of steps, so that a new length redoes nothing here."""
        rows, first_size = len(self.rows), -1 - len(self.sizes)
        shapes = [x.dims[1:] for x in inputs[:rows]] + [x.dims for x in inputs[rows:first_size]]
        return self._shaped(tuple(shapes), values_of(inputs[first_size:-1]))

    @cached_property
    def _shaped(self) -> Callable[[tuple[Dims, ...], Dims], ShapedBody]:
        return lru_cache(_SHAPES_KEPT)(partial(ShapedBody, self))


class ShapedBody:
    def __init__(self, body: Body, shapes: Sequence[Dims], sizes: Dims) -> None:
        new = {leaf: placeholder(leaf, dims) for leaf, dims in body.paired_with(shapes).items()}
        for leaf, size in zip(body.sizes, sizes, strict=True):
            new[leaf] = Constant(np.array(size, "int64"), literal=False)
        settle = Settler(_refuse_size)
        for node in body.nodes:
            if node not in new:
                new[node] = settle(node.with_inputs([new[x] for x in node.inputs]))
        for old, value in body.states.items():
            if new[old].dims != new[value].dims:
                raise ValueError(
                    f"a state starts with the shape {new[old].dims}, "
                    f"but a step gives it the shape {new[value].dims}"
                )
        self.nodes = new
        """Each node's counterpart with a shape."""
        self.programs: dict[tuple[Hashable, ...], Program] = {}
        """The step that gives each choice of results. A back end compiles each only once."""


def _refuse_size(size: Variable) -> NoReturn:
    raise ValueError(
        f"every step must have the same shapes, but a size depends on values at {size.origin}"
        "\n  (for the moving window x[t:t + k], write x[t + arange(k)])"
    )
