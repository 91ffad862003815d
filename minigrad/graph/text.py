"""A graph as text, one assignment a line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from minigrad.graph.leaves import Constant, SharedVariable
from minigrad.graph.program import Program
from minigrad.graph.variable import Op, Variable
from minigrad.graph.walk import toposort


@dataclass(frozen=True)
class Abbreviation(Op):
    """Its first input, a long formula, shown as one op on the others: an operand, then sizes."""

    label: str

    def settle(self, node: Variable) -> Variable:
        return node.inputs[0]

    def __str__(self) -> str:
        return self.label


def _shown_inputs(node: Variable) -> Sequence[Variable]:
    """Sizes are worth showing only while the shape that they make is unknown."""
    if isinstance(node.op, Abbreviation):
        return node.inputs[1:]
    return node.inputs if node.known_dims is None else node.operands


def is_number(node: Variable) -> bool:
    """A number is shown where it is used."""
    return isinstance(node, Constant) and node.ndim == 0


def kind_of(node: Variable) -> str:
    return str(node.op or {Constant: "constant", SharedVariable: "shared"}.get(type(node), "input"))


def _assignments(results: Sequence[Variable]) -> tuple[dict[Variable, str], dict[Variable, str]]:
    """What each node is called, and the line that defines it."""
    names: dict[Variable, str] = {}
    lines: dict[Variable, str] = {}
    for node in toposort(results, _shown_inputs):
        if isinstance(node, Constant) and is_number(node):
            names[node] = str(node.value)
            continue
        names[node] = f"%{len(lines)}"
        inputs = f"({', '.join(names[x] for x in _shown_inputs(node))})" if node.op else ""
        comment = f"  # {node.name!r}" if node.name else ""
        lines[node] = f"{names[node]}: {node.describe_type()} = {kind_of(node)}{inputs}{comment}"
    return names, lines


def graph_text(results: Sequence[Variable], labels: Mapping[int, str] | None = None) -> str:
    """`labels` says what the result at a position is for; the others are returned."""
    names, lines = _assignments(results)
    ends = [f"{(labels or {}).get(at, 'return')} {names[x]}" for at, x in enumerate(results)]
    return "\n".join([*lines.values(), *ends])


def program_text(program: Program) -> str:
    targets = enumerate(program.updates, start=len(program.outputs))
    labels = {at: f"update {repr(program.shared[leaf])!r} to" for at, leaf in targets}
    return graph_text(program.results, labels)


def gradient_text(program: Program) -> str:
    """The lines of `program_text` that `grad` built, under the lines they are the gradient of."""
    text, heading = [], None
    for node, line in _assignments(program.results)[1].items():
        if node.origin.gradient:
            if node.origin != heading:
                heading = node.origin
                text.append(f"# {heading}")
            text.append(line)
    return "\n".join(text)
