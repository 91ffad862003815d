"""The options of grad, Jacobian products, and the branch that a switch did not select."""

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from minigrad.gradient import grad_clip, grad_scale, zero_grad
from tests.minigrad.helpers import assert_same, run

X = np.array([0.5, 1.0, 2.0])


def test_consider_constant_stops_the_flow_even_at_a_stabilised_node():
    def gradients(x):
        p = T.nnet.sigmoid(x)
        return mg.grad((x * T.log(p)).sum(), [x, p], consider_constant=[p])

    p = 1 / (1 + np.exp(-X))
    assert_same(run(gradients, X), [np.log(p), X / p])


def test_a_known_gradient_replaces_what_would_have_reached_its_variable():
    def gradients(x):
        y = x**2
        alone = mg.grad(None, x, known_grads={y: X})
        return [alone, *mg.grad((T.exp(y) + x).sum(), [x, y], known_grads={y: X})]

    assert_same(run(gradients, X), [2 * X * X, 2 * X * X + 1, X])


def test_a_known_gradient_must_fit():
    x = T.dvector()
    with pytest.raises(TypeError, match="has 1 axes, but what is given for it has 2"):
        mg.grad(None, x, known_grads={x * 2: np.ones((3, 3))})
    with pytest.raises(mg.ShapeError):
        mg.grad(None, x, known_grads={x * 2: np.ones(2)}).eval({x: X})
    with pytest.raises(TypeError, match="symbolic float scalar"):
        mg.grad(None, x)


def test_disconnected_inputs():
    x, y = T.dvectors("xy")
    for cost in x.sum(), mg.disconnected_grad(y).sum():
        with pytest.raises(mg.DisconnectedInputError, match="does not involve y"):
            mg.grad(cost, y)
    with pytest.warns(UserWarning, match="does not involve y"):
        mg.grad(x.sum(), y, disconnected_inputs="warn")
    assert_same(mg.grad(x.sum(), y, disconnected_inputs="ignore").eval({y: X}), 0 * X)
    with pytest.raises(ValueError, match="'raise', 'warn' or 'ignore'"):
        mg.grad(x.sum(), x, disconnected_inputs="skip")


def test_steering_a_gradient():
    def gradients(x):
        steered = zero_grad(x), grad_clip(x, 0, 3), grad_scale(x, -1)
        return [mg.grad((y**2).sum(), x) for y in steered]

    assert_same(run(gradients, X), [0 * X, np.minimum(2 * X, 3), -2 * X])


def test_jacobian_products(backend, rng):
    def products(x, w, dx, dw, u):
        y = T.tanh(x @ w)
        return [*T.Rop([y, y * y], [x, w], [dx, dw]), T.Lop([y, y * y], x, [u, u])]

    x, w, dx, dw, u = (rng.normal(size=shape) for shape in (3, (3, 2), 3, (3, 2), 2))
    y = np.tanh(x @ w)
    dy = (1 - y * y) * (dx @ w + x @ dw)
    expected = [dy, 2 * y * dy, w @ ((1 - y * y) * (u + 2 * y * u))]
    assert_same(run(products, x, w, dx, dw, u), expected)


def test_givens_reach_a_second_derivative_through_a_stabilised_node():
    x, given = T.dvectors(2)
    p = T.nnet.sigmoid(x)
    slope = mg.function([x, given], T.Rop(T.log(p), x, X), givens={p: given})(X, X / 4)
    assert_same(slope, X * (1 - X / 4))


UNSELECTED = {
    "log": lambda x: T.log(x),
    "a chain": lambda x: T.tanh(T.sqrt(x) * 2 + 1) / x,
    "a view and a cast": lambda x: T.sqrt(x[::-1]).astype("float32")[::-1].astype("float64"),
    "a broadcast": lambda x: (x ** np.array([[0.5], [1.5]])).sum(0),
    "a stack": lambda x: T.stack([T.log(x), T.sqrt(x)]).sum(0),
    "a nested switch": lambda x: T.switch(x > 3, x, x * T.log(x)),
    "a stabilised form": lambda x: T.log(T.nnet.sigmoid(T.log(x))),
}


def test_the_unselected_branch_adds_exactly_zero(backend):
    def derivatives(x, branches):
        ys = [T.switch(x > 0, f(x), 2 * x) for f in branches]
        slopes = [mg.grad(y.sum(), x) for y in ys]
        return slopes, [mg.grad(g.sum(), x) for g in slopes], [T.Rop(y, x, x * x) for y in ys]

    x = np.array([-1, 0, 0.5, 2])
    branches = list(UNSELECTED.values())[: None if backend == "numpy" else 2]
    found = np.array(run(lambda x: sum(derivatives(x, branches), []), x)).reshape(3, -1, 4)
    assert (found[..., :2] == np.array([[2, 2], [0, 0], [2, 0]])[:, None]).all()
    plain = run(lambda x: [mg.grad(f(x).sum(), x) for f in branches], x[2:], backend="numpy")
    assert_same(list(found[0, :, 2:]), plain, 1e-6)
    assert np.isfinite(found).all()


def test_the_selected_branch_keeps_its_nan_and_its_curvature_at_a_zero_gradient():
    assert np.isnan(run(lambda x: mg.grad(T.switch(x < 0, T.sqrt(x), 0), x), np.float64(-1)))

    def curvature(x):
        return mg.grad(mg.grad(T.switch(x > 0, T.log(x), 0) ** 2, x), x)

    assert run(curvature, np.float64(1)) == 2


def test_a_gradient_with_nothing_at_risk_has_no_guard():
    x = T.matrix()
    h = T.tanh(x) @ x + 1
    gradient = mg.grad(T.log(T.switch(h > 0, h, 0.2 * h)).sum(), x)
    assert "isnan" not in mg.debugprint(gradient, file="str")


def test_jacobian_and_hessian(backend, rng):
    def matrices(x, w):
        return [*T.jacobian(T.tanh(x @ w), [x, w]), T.hessian((x**3).sum() + x[0] * x[1], x)]

    w = rng.normal(size=(3, 2))
    slopes = 1 - np.tanh(X @ w) ** 2
    hessian = np.diag(6 * X) + [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    expected = [(w * slopes).T, np.einsum("i,jk->jik", X, np.diag(slopes)), hessian]
    assert_same(run(matrices, X, w), expected)


def test_the_hessian_of_a_linear_cost_and_the_jacobian_of_a_scalar():
    found = run(lambda x: [T.hessian(x.sum(), x), T.jacobian((x * x).sum(), x)], X)
    assert_same(found, [np.zeros((3, 3)), 2 * X])
