"""The GPU command's bookkeeping. Its runners take too long for a test."""

import json
import time

import pytest

import minigrad as mg
from benchmarks import gpu_report


def test_a_failing_part_does_not_stop_the_others(monkeypatch, tmp_path):
    def benchmarks(options, deadline):
        raise RuntimeError(f"broken in {gpu_report.ROOT / 'here.py'}")

    def table1(options, deadline):
        return gpu_report.attempt(["platform"], deadline)[0]

    monkeypatch.setattr(gpu_report, "TEST_FOLDERS", ["absent"])
    monkeypatch.setattr(gpu_report, "benchmarks", benchmarks)
    monkeypatch.setattr(gpu_report, "table1", table1)
    assert gpu_report.main(["--device", "cpu", "--out", str(tmp_path / "report.json")]) == 1
    report = json.loads((tmp_path / "report.json").read_text())
    assert gpu_report.statuses(report) == ["failed", "failed", "ok"]
    assert report["benchmarks"]["log"] == ["RuntimeError('broken in ./here.py')"]


def test_a_part_that_hangs_is_stopped():
    result, _ = gpu_report.attempt(["timeit", "while True: pass"], time.monotonic() + 0.1)
    assert result["status"] == "out of time"


def test_the_speedup_names_the_peers_that_it_leaves_out():
    results = {"minigrad": {"ms": 2}, "a": {"ms": 9}, "b": {"ms": 3}, "c": {"status": "failed"}}
    expected = {"fastest_peer": "b", "speedup": 1.5, "missing_peers": ["c"]}
    assert gpu_report.speedup(results) == expected


def test_with_no_gpu_there_is_no_report(monkeypatch, tmp_path, capsys):
    def unavailable(name):
        raise mg.BackendUnavailable("no driver")

    monkeypatch.setattr(mg, "resolve_backend", unavailable)
    with pytest.raises(SystemExit):
        gpu_report.main(["--out", str(tmp_path / "report.json")])
    assert "no driver" in capsys.readouterr().err and not list(tmp_path.iterdir())
