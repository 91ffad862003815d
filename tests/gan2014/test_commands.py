import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gan2014
import minigrad as mg
from gan2014 import reproduce
from gan2014.__main__ import main
from gan2014.paper import rows

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_table1_then_sample_then_parzen(mnist, cpu_backend, monkeypatch, capsys):
    """The paper's own networks, on few images."""
    few = gan2014.Dataset("mnist", mnist.train[:300], mnist.valid[:50], mnist.test[:60])
    monkeypatch.setattr(rows, "load_mnist", lambda: few)
    chosen = ["--backend", cpu_backend]
    assert reproduce.main(["table1", "--epochs", "1", *chosen]) == 0
    out, err = capsys.readouterr()
    assert "225 ± 2" in out and "shortened" in out and "the paper's recipe" in out
    assert f"on the {cpu_backend} back end" in err
    report = json.loads(Path("runs/table1/table1.json").read_text())
    assert report["command"].endswith(f"paper --epochs 1 --seed 0 --backend {cpu_backend}")
    assert Image.open("runs/table1/samples.png").size == (302, 302)
    assert Image.open("runs/table1/curve.png").format == "PNG"

    assert main(["sample", "runs/table1", "-n", "10000", "--out", "s.npy", *chosen]) == 0
    np.save("test.npy", few.test)
    [result] = report["results"]
    capsys.readouterr()
    options = f"--samples s.npy --test test.npy --sigma {result['sigma']} --json --scores each.npy"
    assert main(["parzen", *options.split(), *chosen]) == 0
    score = json.loads(capsys.readouterr().out)
    assert score["mean"] == result["mean"] == np.load("each.npy").mean()


def test_a_sheet_shows_the_samples_in_order(train):
    samples = train("run", 1).sample(5, seed=2, backend="numpy")
    assert (
        main(
            [
                "sample",
                "run",
                "-n",
                "5",
                "--seed",
                "2",
                "--out",
                "new/Sheet.PNG",
                "--backend",
                "numpy",
            ]
        )
        == 0
    )
    sheet = np.asarray(Image.open("new/Sheet.PNG"))
    assert sheet.shape == (20, 29)
    np.testing.assert_allclose(sheet[11:18, 11:18], samples[4] * 255, atol=0.501)


@pytest.mark.parametrize(
    ("entry", "command", "cause"),
    [
        (main, "sample nowhere --out s.png", "nowhere is not a run folder"),
        (main, "sample . --out s.jpg", ".png or .npy"),
        (main, "sample . --out s.png -n 0", "from 1 to 10,000"),
        (main, "parzen --samples gone.npy --protocol mnist", "gone.npy: No such file"),
        (main, "parzen --samples a.npy --test a.npy", "one of valid and sigma"),
        (main, "parzen --samples a.npy --protocol mnist --scores a.npy", "would overwrite"),
        (reproduce.main, "table1 --epochs 0", "epochs must be"),
        (reproduce.main, "table1 --quick --seed -1", "the seed must be"),
        (reproduce.main, "table1 --quick --out a.npy", "a.npy is a file"),
    ],
)
def test_a_mistake_gets_one_line(entry, command, cause, capsys):
    np.save("a.npy", np.eye(3))
    assert entry(command.split()) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert [path.name for path in Path().iterdir()] == ["a.npy"]


def test_the_gpu_options_reach_the_engine():
    reproduce.main(["table1", "--epochs", "0", "--no-capture", "--tf32"])
    assert (mg.config.cuda_capture, mg.config.cuda_tf32) == (False, True)


@pytest.mark.parametrize(
    ("stage", "backend_name", "sign"),
    [
        ("graph", "numpy", "log"),
        ("gradient", "numpy", "d_W0"),
        ("optimized", "numpy", "softplus"),
        ("schedule", "numba", "g_W1"),
        ("source", "numpy", "def "),
        ("source", "numba", "def "),
        ("source", "cuda", "__global__"),
    ],
)
def test_explain(stage, backend_name, sign, capsys):
    assert main(["explain", "--stage", stage, "--backend", backend_name]) == 0
    assert sign in capsys.readouterr().out


@pytest.mark.parametrize("command", ["gan2014 parzen", "gan2014.reproduce table1"])
def test_help_imports_nothing_slow(command):
    arguments = [sys.executable, "-X", "importtime", "-m", *command.split(), "--help"]
    done = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "--backend" in done.stdout
    assert "gan2014.cli" in done.stderr and "numpy" not in done.stderr


def test_output_survives_a_windows_console(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    assert main(["sample", "-n", "1", "--out", "é数.png", "--backend", "numpy"]) == 0
    assert console.buffer.getvalue().rstrip().endswith(b"\xe9?.png")
    assert Path("é数.png").exists()


def test_every_exported_name_exists_and_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.rst"))
    for name in gan2014.__all__:
        assert getattr(gan2014, name) is not None
        assert re.search(rf"(``|gan2014\.){name}\b", manual), name
