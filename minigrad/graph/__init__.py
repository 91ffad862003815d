"""The symbolic graph: immutable variables, each made by an op from other variables."""

from minigrad.graph.leaves import Constant, SharedVariable, constant, shared
from minigrad.graph.origin import Origin, built_at
from minigrad.graph.program import Program
from minigrad.graph.types import Dims, TensorType
from minigrad.graph.variable import Op, Variable
from minigrad.graph.walk import rebuild, toposort

__all__ = [
    "Constant",
    "Dims",
    "Op",
    "Origin",
    "Program",
    "SharedVariable",
    "TensorType",
    "Variable",
    "built_at",
    "constant",
    "rebuild",
    "shared",
    "toposort",
]
