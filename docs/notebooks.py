"""Make the lab notebooks from the course's pages: python docs/notebooks.py"""

import doctest
import json
import posixpath
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.core import publish_doctree

ROOT = Path(__file__).resolve().parents[1]
CHAPTERS = {
    "backprop": ["graphs", "backprop", "gradient-checking"],
    "gpu": ["fusion", "gpu-kernel", "tiled-product"],
}
WELCOME = """\
Run the cells in order. In a clone of the project there is nothing to set up. On Colab, first upload
the project's wheel (`gan2014-….whl`) in the Files pane; if installing it upgrades NumPy, restart
the session afterwards. No GPU is needed."""
SETUP = """\
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

if Path("../minigrad").is_dir():
    sys.path.insert(0, str(Path("..").resolve()))
elif not find_spec("minigrad"):
    wheels = sorted(Path().glob("gan2014-*.whl"))
    if not wheels:  # never by name: the minigrad on PyPI is an unrelated project
        raise FileNotFoundError("put the project's wheel beside this notebook, and run this again")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", wheels[-1]], check=True)"""
Cell = tuple[str, str]


def markdown(node: nodes.Node) -> str:
    if isinstance(node, nodes.Text):
        return node.astext()
    text = "".join(map(markdown, node.children))
    match node:
        case nodes.literal():
            return f"`{text}`"
        case nodes.emphasis():
            return f"*{text}*"
        case nodes.reference():
            return f"[{text}]({posixpath.normpath('../docs/course/' + node['refuri'])})"
        case nodes.list_item():
            return f"- {text}\n"
        case nodes.note():
            return textwrap.indent(text, "> ")
        case nodes.paragraph() | nodes.bullet_list() | nodes.title() | nodes.target():
            return text
    raise NotImplementedError(f"a notebook cannot hold a {type(node).__name__}")


def session_cells(session: str) -> Iterator[Cell]:
    """A cell shows only its last value, so each example with an output ends one."""
    source = ""
    for example in doctest.DocTestParser().get_examples(session):
        if example.exc_msg:  # so that "Run all" goes on
            error = re.match(r"minigrad\.errors\.(\w+)", example.exc_msg)[1]
            source += f"try:\n{textwrap.indent(example.source, '    ')}"
            source += f"except mg.{error} as error:\n    print(error)"
        else:
            source += example.source
        if example.want:
            yield "code", source
            source = ""
    if source:
        yield "code", source


def cells(section: nodes.Element, depth: int = 0) -> Iterator[Cell]:
    for node in section.children:
        match node:
            case nodes.section():
                yield from cells(node, depth + 1)
                if node[0].astext() == "Exercise":
                    yield "code", "# Your answer. The solution is below."
            case nodes.title():
                yield "markdown", f"{'#' * depth} {markdown(node)}"
            case nodes.doctest_block():
                yield from session_cells(node.astext())
            case nodes.literal_block():
                yield "code", node.astext()
            case nodes.image():
                pass  # the cell above draws it
            case _:
                yield "markdown", markdown(node)


def notebook(name: str) -> str:
    found = [("markdown", WELCOME), ("code", SETUP)]
    for chapter in CHAPTERS[name]:
        page = (ROOT / f"docs/course/{chapter}.rst").read_text(encoding="utf-8")
        settings = {"doctitle_xform": False, "syntax_highlight": "none", "halt_level": 2}
        found += cells(publish_doctree(page, settings_overrides=settings))
    listed: list[dict[str, Any]] = []
    for kind, text in found:
        cell = {"cell_type": kind, "metadata": {}, "source": text.strip().splitlines(True)}
        listed.append(cell | ({"execution_count": None, "outputs": []} if kind == "code" else {}))
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    whole = {
        "cells": listed,
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    for name in CHAPTERS:
        (ROOT / f"notebooks/{name}.ipynb").write_text(notebook(name), encoding="utf-8")
