"""A graph as text, one assignment a line."""

from collections.abc import Mapping, Sequence

from minigrad.graph.leaves import Constant, SharedVariable
from minigrad.graph.program import Program
from minigrad.graph.variable import Variable
from minigrad.graph.walk import toposort


def _operands(node: Variable) -> Sequence[Variable]:
    """Sizes are worth showing only while the shape that they make is unknown."""
    return node.inputs if node.known_dims is None else node.operands


def graph_text(results: Sequence[Variable], labels: Mapping[int, str] | None = None) -> str:
    """`labels` says what the result at a position is for; the others are returned."""
    names: dict[Variable, str] = {}
    lines: list[str] = []
    for node in toposort(results, _operands):
        if isinstance(node, Constant) and node.ndim == 0:
            names[node] = str(node.value)
            continue
        names[node] = f"%{len(lines)}"
        kinds = {Constant: "constant", SharedVariable: "shared"}
        value = kinds.get(type(node), "input")
        if node.op:
            value = f"{node.op}({', '.join(names[x] for x in _operands(node))})"
        comment = f"  # {node.name!r}" if node.name else ""
        lines.append(f"{names[node]}: {node.describe_type()} = {value}{comment}")
    labels = labels or {}
    lines += [f"{labels.get(at, 'return')} {names[x]}" for at, x in enumerate(results)]
    return "\n".join(lines)


def program_text(program: Program) -> str:
    targets = enumerate(program.updates, start=len(program.outputs))
    labels = {at: f"update {repr(program.shared[leaf])!r} to" for at, leaf in targets}
    return graph_text(program.results, labels)
