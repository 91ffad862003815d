"""Build the manual with ``sphinx-build -W docs docs/_build``."""

from typing import Any

from docutils import nodes

project = "gan2014"
author = copyright = "the gan2014 contributors"
exclude_patterns = ["_build"]
highlight_language = "python"


def link_to_html(app: Any, doctree: nodes.document, page: str) -> None:
    """Pages link to each other's sources, so that the links work in a repository browser too."""
    for link in doctree.findall(nodes.reference):
        if link.get("refuri", "").endswith(".rst") and "://" not in link["refuri"]:
            link["refuri"] = link["refuri"].removesuffix(".rst") + ".html"


def setup(app: Any) -> None:
    app.connect("doctree-resolved", link_to_html)
