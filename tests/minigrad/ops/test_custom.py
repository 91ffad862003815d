"""Ops that users define."""

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from tests.minigrad.helpers import assert_same, compile_for, next_line, run

hypot = mg.scalar_op(lambda a, b: T.sqrt(a * a + b * b), lambda g, y, a, b: [g * a / y, g * b / y])
solve = mg.array_op(
    np.linalg.solve,
    grad=lambda g, y, a, b: [-T.dot(solve(a.T, g), y.T), solve(a.T, g)],
    shape=lambda a, b: b.shape,
)


def test_a_scalar_op_broadcasts_and_has_second_derivatives(rng):
    point = [rng.normal(size=(3, 1)), rng.normal(size=4)]
    mg.verify_grad(hypot, point)
    mg.verify_grad(lambda a, b: mg.grad(T.sin(hypot(a, b)).sum(), a), point)
    assert hypot(T.fvector(), 2).dtype == "float32"


def test_a_scalar_op_takes_its_own_gradient_and_not_its_formulas():
    doubled = mg.scalar_op(T.exp, lambda g, y, x: [2 * g])
    assert run(lambda x: mg.grad(doubled(x), x), np.float64(1)) == 2


def test_a_scalar_op_fuses():
    x = np.ones(100)
    f = compile_for(lambda x: T.tanh(hypot(x + 1, x)), x, backend="numba")
    assert f.explain("schedule", x).count("loop") == 1


def test_an_array_op_runs_between_kernels(backend, rng):
    a, b = rng.normal(size=(3, 3)), rng.normal(size=(3, 2))
    scaled = mg.array_op(lambda x, k: x * k)
    found = run(lambda a, b: [solve(a.T + 1, b) * 2, scaled(b, 3), scaled(b[:0], 3)], a, b)
    assert_same(found, [np.linalg.solve(a.T + 1, b) * 2, b * 3, b[:0]])


def test_an_array_ops_gradient(rng):
    mg.verify_grad(solve, [rng.normal(size=(3, 3)), rng.normal(size=(3, 2))])


def test_an_array_op_can_neither_change_nor_keep_its_operand(backend):
    w = mg.shared(np.array([2.0, 1.0]))
    with pytest.raises(ValueError, match="read-only"):
        mg.function([], mg.array_op(lambda x: x.sort())(w), updates={w: w + 1})()
    mg.function([], mg.array_op(lambda x: x)(w))()[:] = 0
    assert w.get_value().tolist() == [2, 1]


def test_a_wrong_definition_says_what_is_wrong(backend):
    x = T.dvector()
    line = next_line()
    total = mg.array_op(np.sum)(x)
    with pytest.raises(mg.ShapeError, match=rf"(?s)sum returned the shape \(\).*\(2,\).*{line}"):
        mg.function([x], total)([1, 2])
    with pytest.raises(TypeError, match="result of sqrt is int64, but the value is float64"):
        mg.function([x], mg.array_op(np.sqrt, dtype="int64")(x))([1, 2])
    with pytest.raises(TypeError, match="sum was defined without a gradient"):
        mg.grad(total.sum(), x)
    with pytest.raises(TypeError, match="must be a list of 1"):
        mg.grad(mg.scalar_op(T.exp, lambda g, y, x: g * y)(x).sum(), x)
