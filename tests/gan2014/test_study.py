import json

import pytest

import gan2014
import minigrad as mg
from experiments import score_study


def test_the_study_scores_as_a_run_does(small, recipe, train, monkeypatch, tmp_path):
    monkeypatch.setattr(gan2014, "load_mnist", lambda: small)
    monkeypatch.setitem(gan2014.RECIPES, "paper", recipe)
    monkeypatch.setattr(mg, "resolve_backend", lambda name: "numpy")
    score_study.main(["--out", str(tmp_path), "measure", "paper", "--epochs", "2"])
    score_study.main(["--out", str(tmp_path), "plot"])
    assert (tmp_path / "study.png").exists()

    latest = json.loads((tmp_path / "paper.json").read_text())["rows"][0]
    expected = train(tmp_path / "run", 2).curve[2]
    assert score_study.score(latest) == pytest.approx(expected, abs=0.01)
