"""Imports run one way, within each package and between them."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import minigrad as mg

ROOT = Path(__file__).parents[1]
# Lowest first. A part may import itself and the parts before it.
LAYERS = {
    "minigrad": "errors absent settings graph ir ops rewrite autodiff "
    "compiler backends scanning tensor sandbox functions debug gradient ifelse printing",
    "gan2014": "errors files seeds threads provenance data models training evaluation figures run "
    "paper tagging cli commands reproduce __main__",
}
PUBLIC_MODULES = {"minigrad", "minigrad.tensor"}


def sources(package):
    for path in sorted((ROOT / package).rglob("*.py")):
        yield path.relative_to(ROOT), ast.parse(path.read_text(encoding="utf-8"))


def imports(path, tree):
    """Every dotted name that a file imports, inside functions too, but not for typing alone."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*path.parts[: -node.level], *filter(None, [node.module])]
            yield from (".".join([*base, alias.name]) for alias in node.names)
        elif not (isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)):
            pending += ast.iter_child_nodes(node)


@pytest.mark.parametrize("package", LAYERS)
def test_each_part_imports_only_the_parts_below_it(package):
    rank = {part: i for i, part in enumerate(LAYERS[package].split())}
    upward = []
    for path, tree in sources(package):
        part = Path(path.parts[1]).stem
        if part == "__init__":
            continue
        assert part in rank, f"give {path} its place in LAYERS"
        for name in imports(path, tree):
            top, target, *_ = name.split(".") + [""]
            if top == package and rank.get(target, -1) > rank[part]:
                upward.append(f"{path} imports {name}")
    assert upward == []


def test_minigrad_knows_nothing_of_gan2014():
    for path, tree in sources("minigrad"):
        assert not [name for name in imports(path, tree) if name.startswith("gan2014")], path


def test_gan2014_uses_only_minigrads_public_names():
    public = {"mg": mg.__all__, "T": [name for name in dir(mg.tensor) if name[0] != "_"]}
    for path, tree in sources("gan2014"):
        assert {n for n in imports(path, tree) if n.startswith("minigrad")} <= PUBLIC_MODULES, path
        for alias, name in re.findall(r"\b(mg|T)\.(\w+)", ast.unparse(tree)):
            assert name in public[alias], f"{path} uses {alias}.{name}"


def test_minigrad_runs_with_only_numpy_and_scipy():
    program = """
import sys

class OnlyNumpyAndScipy:
    def find_spec(self, name, path, target=None):
        allowed = name in {"minigrad", "numpy", "scipy", *sys.stdlib_module_names}
        if path is None and not allowed and not name.startswith("_"):
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, OnlyNumpyAndScipy())
import minigrad as mg, minigrad.tensor as T
x = T.scalar("x")
print(mg.function([x], mg.grad(T.nnet.sigmoid(x), x))(0.0))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "0.25\n", done.stderr
