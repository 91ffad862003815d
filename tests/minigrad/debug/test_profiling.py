from itertools import count

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T


def test_every_line_is_traced_to_a_kernel_and_the_updates_are_undone(backend, monkeypatch):
    x, w = T.matrix("x"), mg.shared(np.ones((4, 4), "float32"))
    product = x @ w
    wave = T.sin(product)
    total = wave.sum()
    doubled = w * 2
    f = mg.function([x], total, {w: doubled})
    monkeypatch.setattr("minigrad.debug.profiling.perf_counter", count().__next__)
    report = mg.profile(f, np.eye(4), calls=3)

    by_kernel = [set(kernel.lines) for kernel in report.kernels]
    assert set().union(*by_kernel) == {v.origin for v in (product, wave, total, doubled)}
    assert {product.origin} in by_kernel
    assert any({wave.origin, total.origin} <= lines for lines in by_kernel) == (backend != "numpy")
    assert all(kernel.seconds >= 1 for kernel in report.kernels)  # a tick for each launch
    assert f"{report.seconds * 1e3:.3f} ms a call" in str(report)
    assert "wave = T.sin(product)" in str(report)
    assert (w.get_value() == 1).all() and f(np.zeros((4, 4))) == 0


def test_a_long_report_shows_the_slowest_and_sums_the_rest():
    y = x = T.vector()
    for _ in range(30):
        y = T.sin(y)
    text = str(mg.profile(mg.function([x], y), [1], calls=1))
    assert text.count("sin(float32[1])") == 20 and text.endswith("the other 10")


def test_a_profile_that_fails_undoes_its_updates_too(backend):
    at, data = mg.shared(0), T.constant(np.arange(3.0))
    f = mg.function([], data[at], {at: at + 1})
    if backend != "numpy":  # which only computes the updates, and never applies them
        with pytest.raises(IndexError):
            mg.profile(f)
    assert len(mg.profile(f, calls=2).kernels) > 0 and at.get_value() == 0
    with pytest.raises(ValueError, match="at least one call"):
        mg.profile(f, calls=0)
