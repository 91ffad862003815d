"""`grad` itself, and gradients that other engines have got wrong."""

import numpy as np
import pytest
from scipy.special import expit

import minigrad as mg
import minigrad.tensor as T
from minigrad.graph import toposort
from minigrad.ops.shapes import Broadcast
from tests.minigrad.helpers import assert_like_numpy, assert_same, compile_for, run


@pytest.mark.parametrize("length", [3, 40])
def test_a_tie_gets_the_gradient_once(backend, length):
    def gradients(x):
        costs = x.max(), x.max(1).sum(), x.min(0).sum(), T.maximum(x, x).sum()
        return [mg.grad(cost, x) for cost in costs]

    x = np.ones((2, length))
    rows, columns = np.indices(x.shape)
    expected = [(rows == 0) & (columns == 0), columns == 0, rows == 0, x]
    assert_same(run(gradients, x), [1.0 * e for e in expected])


@pytest.mark.parametrize("length", [5, 50])
def test_a_max_never_loses_its_gradient_to_rounding(backend, rng, length):
    def gradient(x, y):
        z = T.tanh(x * y + 0.1) * 3.3 + x * y
        return mg.grad(z.max(1).sum(), z)

    g = run(gradient, *rng.normal(size=(2, 500, length)).astype("float32"))
    assert_same(g.sum(1), np.ones(500, "float32"), tolerance=0)


def test_an_axis_that_broadcasts_in_only_some_calls(backend, rng):
    a, b = T.dmatrix(), T.dmatrix()
    f = mg.function([a, b], mg.grad((a * b).sum(), a))
    y = rng.normal(size=(4, 3))
    for shape, axes in ((4, 3), ()), ((1, 3), 0), ((4, 1), 1), ((1, 1), (0, 1)):
        assert_same(f(np.ones(shape), y), y.sum(axes, keepdims=True))


def test_both_uses_in_a_product_with_the_transpose_count(backend, rng):
    assert_like_numpy(
        lambda a, w: mg.grad((w * (a @ a.T)).sum(), a),
        rng.normal(size=(4, 3)),
        rng.normal(size=(4, 4)),
        oracle=lambda a, w: (w + w.T) @ a,
    )


def test_negative_axes_on_a_square(backend, rng):
    assert_like_numpy(
        lambda x, w: [mg.grad((x.sum(axis) * w).sum(), x) for axis in (-1, -2)],
        rng.normal(size=(3, 3)),
        rng.normal(size=3),
        oracle=lambda x, w: [w[:, None] + 0 * x, w + 0 * x],
    )


def test_a_row_gathered_many_times_counts_each_time(backend, rng):
    rows = rng.integers(-4, 4, 3000)
    g = run(lambda x, i: mg.grad(x[i].sum(), x), np.zeros((5, 70)), rows)
    assert_same(g, np.bincount(rows % 5)[:, None] + np.zeros(70))


def test_gradients_keep_the_dtype_of_their_variable():
    x, y = T.fvector(), T.dvector()
    assert [g.type for g in mg.grad((x * y).sum(), [x, y])] == [x.type, y.type]


def test_powers_at_zero(backend):
    f = compile_for(lambda x, p: mg.grad((x**p).sum(), [x, p]), np.zeros(3), np.zeros(3))
    assert_same(f(np.zeros(3), np.array([0.0, 1, 2])), [np.array([0.0, 1, 0]), np.zeros(3)])


def test_an_absent_gradient_adds_no_zeros_to_the_graph():
    x = T.scalar()
    g = mg.grad(x * 2 + T.floor(x) + mg.disconnected_grad(x), x)
    assert not any(isinstance(node.op, Broadcast) for node in toposort([g]))
    assert mg.function([x], g, on_unused_input="ignore")(1.5) == 2


def test_a_cost_that_is_flat_in_a_variable_gives_zeros():
    g = run(lambda x: mg.grad((x > 0).mean() + x.shape[0], x), np.ones(3, "float32"))
    assert_same(g, np.zeros(3, "float32"))


def test_gradient_with_respect_to_an_intermediate_and_its_ancestor():
    def gradients(x):
        y = x * x
        return mg.grad(3 * y + x, [y, x])

    assert run(gradients, 2.0) == [3, 13]


def test_bad_requests():
    x, other = T.vector("x"), T.vector("other")
    with pytest.raises(TypeError, match="float scalar"):
        mg.grad(x, x)
    with pytest.raises(TypeError, match="float scalar"):
        mg.grad(x.argmax(), x)
    with pytest.raises(TypeError, match="float variables"):
        mg.grad(x.sum(), T.ivector())
    with pytest.raises(mg.DisconnectedInputError, match="other"):
        mg.grad(x.sum(), other)


class TestASigmoidUnderALog:
    """The stable gradient goes round the sigmoid, which must not hide it from the user."""

    point = np.array([-2.0, 0.5, 3.0])

    def setup_method(self):
        self.x = T.dvector("x")
        self.s = T.nnet.sigmoid(self.x)
        self.cost = (T.log(self.s) + 2 * T.log(1 - self.s.reshape((-1, 1))).flatten()).sum()

    def test_its_own_gradient(self, backend):
        s = expit(self.point)
        f = mg.function([self.x], mg.grad(self.cost, [self.s, self.x]))
        assert_same(f(self.point), [1 / s - 2 / (1 - s), 1 - 3 * s])

    def test_givens_for_it_reach_the_gradient(self, backend):
        s = T.dvector()
        outputs = [self.cost, mg.grad(self.cost, self.x)]
        f = mg.function([self.x, s], outputs, givens={self.s: s}, on_unused_input="ignore")
        p = np.array([0.1, 0.2, 0.7])
        assert_same(f(self.point, p), [(np.log(p) + 2 * np.log(1 - p)).sum(), 1 - 3 * p])

    def test_it_can_be_an_input(self):
        f = mg.function([self.x, self.s], mg.grad(self.cost, self.x), on_unused_input="ignore")
        assert_same(f(self.point, np.full(3, 0.25)), np.full(3, 0.25))

    def test_a_second_gradient_can_name_it(self):
        second = mg.grad(mg.grad(self.cost, self.x).sum(), self.s)
        assert_same(mg.function([self.x], second)(self.point), np.full(3, -3.0))

    def test_a_second_gradient_can_name_it_when_it_is_a_scalar(self):
        x = T.dscalar()
        s = T.nnet.sigmoid(x)
        assert_same(mg.function([x], mg.grad(mg.grad(T.log(s), x), s))(0.3), -1.0)

    def test_givens_for_its_argument_keep_the_gradient_stable(self):
        f = mg.function([], mg.grad(self.cost, self.x), givens={self.x: np.array([-1e3, 1e3])})
        assert_same(f(), np.array([1.0, -2.0]))
