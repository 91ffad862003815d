import gc
import json
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gan2014
import minigrad as mg
from gan2014 import InputError
from gan2014.__main__ import main
from gan2014.run import fit, loop, record
from tests.gan2014.saved import photos, picture

IMAGES = photos(40, 4, 6)


@pytest.fixture(autouse=True)
def short_and_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fit, "DEFAULT_STEPS", 2)
    monkeypatch.setattr(mg, "resolve_backend", lambda name: "numpy")
    for module in loop, record:
        monkeypatch.setattr(module, "SAMPLES", 200)
    for i, image in enumerate(IMAGES):
        path = Path("photos", "ab"[i // 20], f"{i}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(picture(image))


def test_a_folder_trains_resumes_samples_and_scores(capsys):
    train = ["train", "photos", "--out", "photos/run"]
    assert main(train) == main([*train, "--epochs", "3"]) == 0
    said = capsys.readouterr()
    assert "36 colour images of 6x4" in said.err and "Resuming after epoch 2" in said.err
    assert "samples.png" in said.out and "curve.png" in said.out
    with Image.open("photos/run/samples.png") as sheet:
        assert sheet.mode == "RGB"
    assert main(["sample", "photos/run", "--out", "drawn.npy"]) == 0
    from_floats = gan2014.fit(IMAGES / 255, epochs=3, progress=False)
    assert np.array_equal(np.load("drawn.npy"), from_floats.sample(100))
    capsys.readouterr()
    sets = "--samples drawn.npy --test photos/a --valid photos/b --size 3x2 --json"
    assert main(["parzen", *sets.split()]) == 0
    assert json.loads(capsys.readouterr().out)["images"] == 20


def test_the_general_recipe_learns_more_than_the_mean_image(mnist):
    pytest.importorskip("numba")
    digits = gan2014.Dataset("digits", mnist.train[:32_000], mnist.valid[:100], mnist.test[:0])
    run = gan2014.fit(digits, epochs=2, backend="numba", progress=False)
    average = digits.train.mean(axis=0, keepdims=True) / 255
    floor = gan2014.parzen(average, test=digits.valid, valid=digits.valid, backend="numpy")
    assert run.curve[2] > floor.mean + 15


def test_a_temporary_folder_goes_with_its_run():
    run = gan2014.fit(IMAGES, progress=False)
    folder = run.folder
    assert folder.is_dir()
    del run
    gc.collect()
    assert not folder.exists()


@pytest.mark.parametrize(("count", "epochs"), [(20, 3000), (9000, 86), (500_000, 2)])
def test_default_epochs_follow_the_size_of_the_set(monkeypatch, count, epochs):
    monkeypatch.setattr(fit, "DEFAULT_STEPS", 12_000)
    monkeypatch.setattr(fit, "train", lambda data, out, **options: options["epochs"])
    images = np.zeros((count, 2, 2), "uint8")
    assert gan2014.fit(gan2014.Dataset("mine", images, images, images), "run") == epochs


def test_subfolders_condition_a_conditional_recipe():
    run = gan2014.fit("photos", recipe="conditional", epochs=1, progress=False)
    assert run.sample(3, label="b").shape == (3, 4, 6, 3)
    with pytest.raises(InputError, match="label"):
        gan2014.fit(IMAGES, recipe="conditional", progress=False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("photos --out photos", "a folder of its own"),
        ("photos --out run --size 4000x3000", "the limit is"),
        ("photos --out run --size 200x200", "120,000 values"),
        ("photos --out run --epochs 0", "epochs"),
        ("photos --out run --recipe best", "choose from"),
        ("fotos --out run", "fotos: No such file"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(options, cause, capsys):
    assert main(["train", *options.split()]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line and not Path("run").exists()


def test_the_manuals_snippets_run():
    text = (Path(__file__).parents[2] / "docs/data.rst").read_text(encoding="utf-8")
    names = {"images": IMAGES[:30], "test_images": IMAGES[30:]}
    for snippet in re.findall(r"^\.\. code-block:: python\n((?:\n|   .*\n)+)", text, re.MULTILINE):
        exec(textwrap.dedent(snippet), names)
    assert np.array_equal(names["run"].sample(100), names["samples"])
    assert np.isfinite(names["score"].mean)
