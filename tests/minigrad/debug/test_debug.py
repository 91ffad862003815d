from contextlib import nullcontext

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
        (lambda x: 2.001 * x, r"input 1 at element \(0,\) is 2.001, .* give 2, .*\(1, 0\)"),
        (lambda x: T.switch(x > 2.5, 0, 2 * x), r"element \(2,\) is 0, but finite differences"),
        (lambda x: x * np.nan, "is nan"),
        (lambda x: 2 * x[:, None], "has shape"),
    ],
)
def test_verify_grad_catches_a_wrong_one(slope, message):
    square = ScalarFunction("square", "{0} * {0}", "{0} * {0}", lambda g, y, x: [g * slope(x)])
    with pytest.raises(mg.GradientError, match=message):
        mg.verify_grad(lambda a, x: T.stack([a, square(x)]), [np.ones(3), [1.0, 2, 3]])


def test_verify_grad_catches_a_rule_that_ignores_the_incoming_gradient():
    square = mg.scalar_op(T.sqr, lambda g, y, x: [2 * x])
    with pytest.raises(mg.GradientError, match="with the result weighted"):
        mg.verify_grad(square, [3.0])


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


def test_a_random_draw_prints_as_one_line():
    text = mg.debugprint(mg.RandomStreams(0).normal((2, 3)), file="str")
    assert "= normal{2}(%0, 2, 3)" in text and len(text.splitlines()) < 8


def test_the_gradient_stage_is_what_grad_added_under_the_lines_it_came_from():
    x = T.scalar("x")
    wave = T.sin(x)
    f = mg.function([x], mg.grad(T.exp(wave), x) * 5)
    lines = f.explain("gradient").splitlines()
    added = [line for line in lines if line.startswith("%")]
    assert [line.split("= ")[1][:3] for line in added] == ["mul", "cos", "mul"]
    assert set(added) < set(f.explain("graph").splitlines())
    assert lines[-3].endswith("(gradient): wave = T.sin(x)")


def test_a_back_end_can_be_registered_but_not_over_one_of_minigrads():
    class Zeros(mg.Backend):
        def plan(self, program):
            return lambda arguments: [np.zeros(x.dims) for x in program.outputs]

    x = T.vector("x")
    mg.register_backend("zeros", Zeros)
    assert mg.function([x], x + 1, backend="zeros")([1, 2]).tolist() == [0, 0]
    assert mg.resolve_backend("auto") != "zeros"
    with pytest.raises(ValueError, match="minigrad's own"):
        mg.register_backend("numpy", Zeros)
    with pytest.raises(TypeError, match="subclass"):
        mg.register_backend("zeros", Zeros())


@pytest.mark.parametrize("error", [0, 3e-5, np.nan])
def test_verify_grad_finds_one_wrong_element_of_a_large_input_in_few_calls(rng, error):
    calls, errors = [], np.zeros((60, 500))
    errors[41, 7] = error
    sine = mg.array_op(
        lambda x: calls.append(1) or np.sin(x), lambda g, y, x: [g * (T.cos(x) + errors)]
    )
    point = np.asfortranarray(rng.normal(size=errors.shape))
    failure = pytest.raises(mg.GradientError, match=r"at element \(41, 7\)")
    with failure if error else nullcontext():
        mg.verify_grad(sine, [point])
    assert len(calls) < 2200
