from collections.abc import Sequence
from typing import Literal, TextIO

from minigrad.functions import Function
from minigrad.graph import Variable
from minigrad.graph.text import graph_text


def debugprint(
    what: Variable | Sequence[Variable] | Function, file: TextIO | Literal["str"] | None = None
) -> str | None:
    """Print a graph, one assignment a line. With ``file="str"``, return the text instead."""
    if isinstance(what, Function):
        text = what.explain("graph")
    else:
        text = graph_text([what] if isinstance(what, Variable) else what)
    if file == "str":
        return text
    print(text, file=file)
    return None
