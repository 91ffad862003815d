"""The NumPy back end: the graph, printed as one NumPy statement a node.

It fuses nothing and writes nothing in place, which makes it the oracle for the other back ends.
"""

import re
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from minigrad.backends.interface import Backend, Plan
from minigrad.graph import Constant, Program, Variable, toposort
from minigrad.graph.evaluate import NUMPY_NAMES
from minigrad.graph.leaves import to_host
from minigrad.graph.types import Array
from minigrad.ops.kinds import Selection


def print_program(program: Program) -> tuple[str, dict[str, Any]]:
    """The source of ``run(*inputs, *shared)``, and the globals that it needs."""
    names = {leaf: f"x{at}" for at, leaf in enumerate(program.inputs)}
    names |= {leaf: f"s{at}" for at, leaf in enumerate(program.shared)}
    lines = [f"def run({', '.join(names.values())}):"]
    namespace = dict[str, Any](NUMPY_NAMES)
    order = toposort(program.results, attrgetter("operands"))
    last_use: dict[Variable, Variable | None] = {x: n for n in order for x in n.operands}
    last_use |= dict.fromkeys(program.results)
    for node in order:
        if isinstance(node, Constant):
            names[node] = _constant(node, namespace)
        elif node.op:
            names[node] = f"v{len(lines) - 1}"
            value = node.op.numpy(node, *(names[x] for x in node.operands))
            for name, helper in node.op.numpy_names().items():
                value = re.sub(rf"\b{name}\b", _bind(name, helper, namespace), value)
            dead = dict.fromkeys(names[x] for x in node.operands if x.op and last_use[x] is node)
            freeing = f"; del {', '.join(dead)}" if dead else ""
            lines.append(f"    {names[node]} = {value}{freeing}")
    lines.append(f"    return [{', '.join(names[x] for x in program.results)}]")
    return "\n".join(lines) + "\n", namespace


def _bind(name: str, value: Any, namespace: dict[str, Any]) -> str:
    if namespace.setdefault(name, value) is not value:
        name = f"{name}{len(namespace)}"
        namespace[name] = value
    return name


def _constant(node: Constant, namespace: dict[str, Any]) -> str:
    if node.ndim == 0 and np.isfinite(node.value):
        return f"np.{node.dtype}({node.value[()]!s})"
    return _bind("constant", node.value, namespace)


class NumpyPlan:
    def __init__(self, program: Program) -> None:
        source, namespace = print_program(program)
        exec(compile(source, "<minigrad numpy plan>", "exec"), namespace)
        self.run = namespace["run"]
        self.shared = list(program.shared.values())
        self.updated = [program.shared[leaf] for leaf in program.updates]
        self.outputs = len(program.outputs)
        # A result must not share memory with an argument, a constant or another result.
        first = {x: at for at, x in reversed(list(enumerate(program.results)))}
        self.copy = [
            True if x.op is None or isinstance(x.op, Selection) or first[x] < at else None
            for at, x in enumerate(program.results)
        ]

    def __call__(self, arguments: Sequence[Array]) -> list[Array]:
        with np.errstate(all="ignore"):
            values = self.run(*arguments, *[to_host(s.storage) for s in self.shared])
        results = [np.array(v, copy=c, order="C") for v, c in zip(values, self.copy, strict=True)]
        for variable, value in zip(self.updated, results[self.outputs :], strict=True):
            variable.storage = value
        return results[: self.outputs]


class NumpyBackend(Backend):
    def plan(self, program: Program) -> Plan:
        return NumpyPlan(program)

    def source(self, program: Program) -> str:
        return print_program(program)[0]
