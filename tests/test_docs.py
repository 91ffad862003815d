"""The manual's sessions run as printed, and what it points to exists."""

import doctest
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import gan2014
import minigrad as mg

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("docs/**/*.rst"))}
SESSIONS = [p for p in PAGES if ">>> " in PAGES[p] and p.parent.name != "course"]  # see test_course


@pytest.mark.parametrize("page", SESSIONS, ids=lambda p: p.stem)
def test_sessions(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    results = doctest.testfile(str(page), False, optionflags=flags, encoding="utf-8")
    assert results.attempted and not results.failed


def test_the_source_files_that_pages_name_exist():
    named = re.findall(
        r"``((?:minigrad|gan2014|tests|notebooks)/[\w/.]*)``", "".join(PAGES.values())
    )
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_pages_that_links_name_exist():
    links = [(p, to) for p in PAGES for to in re.findall(r"<([\w./-]+\.rst)>`_", PAGES[p])]
    assert links
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []


def test_the_api_page_has_every_public_name():
    quoted = " ".join(re.findall(r"``(.+?)``", PAGES[ROOT / "docs/api.rst"]))
    public = {*mg.__all__, *mg.tensor.nnet.__all__, *mg.config.__slots__} | {
        re.sub(r"^[fdbwil](?=scalar|vector|matri|row|col|tensor)", "", name)
        for name, value in vars(mg.tensor).items()
        if not name.startswith("_") and not isinstance(value, ModuleType)
    }
    assert public - set(re.findall(r"\w+", quoted)) == set()


def test_sphinx_builds_the_manual_without_warnings(tmp_path):
    pytest.importorskip("sphinx")
    command = [sys.executable, "-m", "sphinx", "-W", "-q", ROOT / "docs", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_changelog_reaches_this_version():
    assert f"\n{gan2014.__version__}\n" in (ROOT / "CHANGELOG.rst").read_text(encoding="utf-8")
