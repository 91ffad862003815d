import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from minigrad.ops.elementwise import ScalarFunction


def test_verify_grad_passes_a_right_gradient(backend, rng):
    mg.verify_grad(T.tanh, [rng.random((3, 4))])
    mg.verify_grad(lambda x, i: x[i], [rng.random(3).astype("float32"), [0, 0, 2]])


@pytest.mark.parametrize(
    "slope, message",
    [
        (lambda x: 2.001 * x, r"input 1 at element \(0,\)"),
        (lambda x: T.switch(x > 2.5, 0, 2 * x), r"element \(2,\) is 0, but finite differences"),
        (lambda x: x * np.nan, "is nan"),
        (lambda x: 2 * x[:, None], "has shape"),
    ],
)
def test_verify_grad_catches_a_wrong_one(slope, message):
    square = ScalarFunction("square", "{0} * {0}", "{0} * {0}", lambda g, y, x: [g * slope(x)])
    with pytest.raises(mg.GradientError, match=message):
        mg.verify_grad(lambda a, x: T.stack([a, square(x)]), [np.ones(3), [1.0, 2, 3]])


def test_verify_grad_refuses_a_check_that_could_not_fail():
    with pytest.raises(TypeError, match="needs a float array"):
        mg.verify_grad(T.exp, [np.arange(3)])


def test_debugprint(capsys):
    x = T.vector("x")
    mg.debugprint(T.exp(x) * 2)
    assert capsys.readouterr().out.splitlines() == [
        "%0: float32[?] = input  # 'x'",
        "%1: float32[?] = exp(%0)",
        "%2: float32[?] = mul(%1, 2.0)",
        "return %2",
    ]
