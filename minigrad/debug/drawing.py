"""A picture of a graph, with values and gradients if asked."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.autodiff.gradient import grad
from minigrad.debug.running import updates_undone
from minigrad.debug.svg import Box, render
from minigrad.functions import Function, function
from minigrad.graph import Variable, toposort
from minigrad.graph.text import Abbreviation, is_number, kind_of
from minigrad.graph.types import Array
from minigrad.rewrite.specialize import Provisional

MOST_NODES = 1000
_MOST_NUMBERS = 6
_FILLS = {"leaf": "#e3eefb", "forward": "#f6f6f6", "gradient": "#fdeadb"}
_BLACK, _GREY, _BLUE, _RED = "#000000", "#666666", "#0b4f9e", "#b3400b"


@dataclass(frozen=True, repr=False)
class Drawing:
    """As the last value of a notebook's cell, it shows itself."""

    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        if Path(path).suffix.lower() != ".svg":
            raise ValueError(f"a drawing is SVG, so its file's name must end in .svg: {path}")
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return "<Drawing: show it in a notebook, or save it as .svg>"


def draw(
    what: Variable | Sequence[Variable] | Function,
    values: Mapping[Variable, Any] | None = None,
    gradients: bool = False,
) -> Drawing:
    """Draw a variable, a list of them or a function.

    With `values` for the inputs, each node shows its own. With `gradients`, it also shows the
    gradient of the first result, which must be a scalar. No shared variable changes.
    """
    notes: dict[Variable, str] = {}
    if isinstance(what, Function):
        notes = {x: f"output {at}" for at, x in enumerate(what.program.outputs)}
        notes |= {new: f"updates {old!r}" for old, new in what.program.updates.items()}
        what = what.program.results
    roots = [what] if isinstance(what, Variable) else list(what)
    if not roots or not all(isinstance(root, Variable) for root in roots):
        raise TypeError(f"draw takes a variable, a list of them or a function, not {what!r}")
    inputs = {node: _drawn_inputs(node) for node in toposort(roots, _drawn_inputs)}
    if len(inputs) > MOST_NODES:
        raise ValueError(f"{len(inputs):,} nodes are over draw's {MOST_NODES:,}; use debugprint")

    arrays = [x for x in inputs if not isinstance(x.op, Provisional)]  # a scan itself has no value
    asked = {(node, "value"): node for node in arrays if values is not None or gradients}
    if gradients:
        wrt = [node for node in arrays if node.is_float]
        slopes = grad(roots[0], wrt, disconnected_inputs="ignore")
        asked |= {(x, "grad"): g for x, g in zip(wrt, slopes, strict=True)}
    found = dict(zip(asked, _compute(list(asked.values()), values or {}), strict=True))
    boxes = {x: _box(x, found.get((x, "value")), found.get((x, "grad"))) for x in inputs}
    for node, note in notes.items():
        boxes[node].lines.append((note, _BLACK))
    return Drawing(render(boxes, inputs))


def _data_inputs(node: Variable) -> Sequence[Variable]:
    """Without sizes, whose arrows would bury the others."""
    return node.inputs[1:2] if isinstance(node.op, Abbreviation) else node.operands


def _drawn_inputs(node: Variable) -> list[Variable]:
    return [x for x in _data_inputs(node) if not is_number(x)]


def _compute(nodes: list[Variable], values: Mapping[Variable, Any]) -> list[Array]:
    f = function(list(values), nodes, mode="FAST_COMPILE", on_unused_input="ignore")
    with updates_undone(f.program):  # a random stream would move on
        return f(*values.values())


def _box(node: Variable, value: Array | None, gradient: Array | None) -> Box:
    title = kind_of(node)
    if is_number(node):
        title = str(node)
    elif any(map(is_number, _data_inputs(node))):
        title += f"({', '.join(str(x) if is_number(x) else '·' for x in _data_inputs(node))})"
    type = node.describe_type() if value is None else f"{node.dtype}{list(value.shape)}"
    lines = [(f"{node.name} = {title}" if node.name else title, _BLACK), (type, _GREY)]
    for label, array, colour in ("value", value, _BLUE), ("grad", gradient, _RED):
        if array is not None:
            lines.append((f"{label} {_summary(array)}", colour))
    role = "leaf" if node.op is None else "gradient" if node.origin.gradient else "forward"
    return Box(lines, _FILLS[role], str(node.origin._replace(file=Path(node.origin.file).name)))


def _summary(array: Array) -> str:
    def number(x: Any) -> str:
        return f"{x + 0.0:.4g}" if array.dtype.kind == "f" else str(x)

    if array.size > _MOST_NUMBERS:
        return f"{number(array.min())} to {number(array.max())}"
    return np.array2string(array, separator=", ", formatter={"all": number}).replace("\n", "")
