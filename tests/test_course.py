"""Every listing of the course runs, as a page and as a notebook, without a GPU and with one."""

import doctest
import json
import re
import runpy
import textwrap
from pathlib import Path

import pytest

import minigrad as mg
from minigrad.backends.cuda.backend import CudaBackend

ROOT = Path(__file__).parents[1]
CHAPTERS = sorted(path for path in ROOT.glob("docs/course/*.rst") if path.stem != "index")
CODE = re.compile(r"^\.\. code-block:: python\n\n((?:   .*\n|\n+(?=   ))+)", re.MULTILINE)


def run_chapter(path):
    """Its code blocks and sessions, in order and in one namespace."""
    names, line = {"__name__": "__main__"}, 0
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for at, part in enumerate(CODE.split(path.read_text(encoding="utf-8"))):
        if at % 2:
            line += 2
            exec(compile("\n" * line + textwrap.dedent(part), str(path), "exec"), names)
        else:
            assert not re.search(r"code-block::|code::|::$(?<!note::)", part, re.M), "not run"
            session = doctest.DocTestParser().get_doctest(part, {}, path.stem, str(path), line)
            session.globs = names
            runner.run(session, clear_globs=False)
        line += part.count("\n")
    assert runner.tries and not runner.failures
    return names


def run_notebook(name):
    names = {"__name__": "__main__"}
    notebook = json.loads((ROOT / f"notebooks/{name}.ipynb").read_text(encoding="utf-8"))
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    return names


@pytest.fixture(autouse=True)
def scratch_folder_and_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules = list(mg.rewrite.RULES)
    yield
    mg.rewrite.RULES[:] = rules


@pytest.fixture
def no_gpu(monkeypatch):
    def require(self):
        raise mg.BackendUnavailable

    monkeypatch.setattr(CudaBackend, "require", require)


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_chapter(path, no_gpu):
    run_chapter(path)
    headings = re.findall(r"(.+)\n-{3,}\n", path.read_text(encoding="utf-8"))
    assert headings[-3:] == ["In the source", "Exercise", "Solution"]


@pytest.mark.parametrize("chapter", ["gpu-kernel", "tiled-product"])
def test_cuda_listings(chapter, cuda_harness):
    with cuda_harness.cuda_device():
        assert run_chapter(ROOT / f"docs/course/{chapter}.rst")["HAS_GPU"]


def test_the_cuda_harness_would_catch_a_lost_barrier(cuda_harness, tmp_path):
    page = (ROOT / "docs/course/tiled-product.rst").read_text(encoding="utf-8")
    faulty = page.replace("__syncthreads();  // the tiles are used up", "")
    faulty = faulty.replace("product", "faulty")  # NVRTC is given all kernels together
    (tmp_path / "faulty.rst").write_text(faulty, encoding="utf-8")
    with cuda_harness.stand_in(), pytest.raises(AssertionError, match="a race"):
        run_chapter(tmp_path / "faulty.rst")


@pytest.mark.parametrize("name", ["backprop", "gpu"])
def test_notebook_is_current_and_runs(name, no_gpu):
    run_notebook(name)
    pytest.importorskip("docutils")
    made = runpy.run_path(str(ROOT / "docs/notebooks.py"))["notebook"](name)
    stored = (ROOT / f"notebooks/{name}.ipynb").read_text(encoding="utf-8")
    assert made == stored, "run python docs/notebooks.py"


def test_notebook_on_cuda(cuda_harness):
    with cuda_harness.cuda_device():
        assert run_notebook("gpu")["HAS_GPU"]


def test_the_picture_is_what_its_listing_draws():
    names = run_chapter(ROOT / "docs/course/backprop.rst")
    drawing = mg.draw(names["cost"], {names[x]: names[f"{x}0"] for x in "wxb"}, gradients=True)
    stored = (ROOT / "docs/course/neuron.svg").read_text(encoding="utf-8")
    assert re.findall(r">([^<]+)</text", stored) == re.findall(r">([^<]+)</text", drawing.svg)


def test_the_gan_takes_forty_lines():
    page = (ROOT / "docs/course/gan.rst").read_text(encoding="utf-8")
    assert CODE.search(page)[1].count("\n") <= 40
