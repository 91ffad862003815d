"""Ways to run a formula, and to hold the answer against NumPy's."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from minigrad.graph import Op

ROOT = Path(__file__).parents[2]
TOLERANCE = {"float32": 2e-5, "float64": 1e-12}


def inputs_like(*arrays):
    return [T.tensor(np.ndim(a), dtype=np.asarray(a).dtype) for a in arrays]


def compile_for(formula, *arrays, **options):
    """A function of arguments like `arrays`, on the default back end unless one is named."""
    inputs = inputs_like(*arrays)
    return mg.function(inputs, formula(*inputs), on_unused_input="ignore", **options)


def run(formula, *arrays, **options):
    return compile_for(formula, *arrays, **options)(*arrays)


def assert_same(actual, expected, tolerance=None, label="the result"):
    """Equal in dtype, shape and, to a tolerance that scales with the largest of them, values."""
    if isinstance(expected, list):
        for at, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, tolerance, f"{label}'s item {at}")
        return
    expected = np.asarray(expected)
    assert isinstance(actual, np.ndarray), label
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), label
    if expected.dtype.kind != "f" or tolerance == 0:
        np.testing.assert_array_equal(actual, expected, err_msg=label)
    else:
        tolerance = tolerance or TOLERANCE[expected.dtype.name]
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        np.testing.assert_allclose(actual, expected, 0, tolerance * scale, err_msg=label)


def assert_like_numpy(formula, *arrays, oracle=None, tolerance=None):
    """`formula` gives on variables what it, or `oracle`, gives on the arrays themselves."""
    with np.errstate(all="ignore"):
        expected = (oracle or formula)(*arrays)
    assert_same(run(formula, *arrays), expected, tolerance)


def concrete_ops(cls=Op):
    children = [c for c in cls.__subclasses__() if c.__module__.startswith("minigrad.")]
    return set().union(*map(concrete_ops, children)) if children else {cls}


def next_line():
    """How an error message cites the line after the caller's."""
    frame = sys._getframe(1)
    return f"{Path(frame.f_code.co_filename).name}, line {frame.f_lineno + 1}:"


def start_python(program, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", program],
        cwd=ROOT,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output_of(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output
