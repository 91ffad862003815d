"""Every gradient rule against finite differences, to first and second order."""

import math
from dataclasses import dataclass

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from minigrad.autodiff import sweep
from minigrad.graph import Op
from minigrad.ops import scalars
from minigrad.ops.elementwise import Elementwise, ScalarFunction
from tests.minigrad.helpers import assert_same, concrete_ops, inputs_like
from tests.minigrad.ops.test_convolution import SMALL_SHAPES, small_network

pytest.importorskip("hypothesis")
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp


@dataclass
class Setting:
    shape: tuple
    other: tuple
    """A shape that broadcasts with `shape`."""
    axes: tuple
    axis: int
    order: tuple
    key: tuple
    keepdims: bool
    width: int

    def points(self, shapes):
        """Arrays between 0.15 and 0.85, with no two elements close enough to swap places."""
        sizes = [math.prod(shape) for shape in shapes]
        values = np.random.default_rng(0).permutation(np.linspace(0.151, 0.853, sum(sizes)))
        pieces = np.split(values, np.cumsum(sizes))
        return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=False)]


@st.composite
def any_setting(draw):
    shapes = hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=3)
    shape, other = draw(shapes).input_shapes
    shape = shape or (1,)
    axis = st.integers(-len(shape), len(shape) - 1)
    return Setting(
        shape,
        other,
        axes=draw(st.none() | hnp.valid_tuple_axes(len(shape))),
        axis=draw(axis),
        order=tuple(draw(st.permutations(range(len(shape))))),
        key=draw(hnp.basic_indices(shape, allow_newaxis=True)),
        keepdims=draw(st.booleans()),
        width=draw(st.integers(1, 3)),
    )


TYPICAL = Setting((3, 19), (1, 19), (0,), -1, (1, 0), (slice(1, None), slice(None, None, -2)), 0, 2)


def named(names):
    return {name: getattr(T, name) for name in names.split()}


UNARY = named("neg sqr sqrt exp expm1 log log1p log2 log10 erf")
UNARY |= named("sin cos tan arcsin arccos arctan sinh cosh tanh arctanh exp2")
UNARY |= {
    "abs": lambda x: abs(x - 0.5),
    "relu": lambda x: T.nnet.relu(x - 0.5),
    "sigmoid": T.nnet.sigmoid,
    "softplus": T.nnet.softplus,
    "cube": lambda x: (x - 0.5) ** 3,
    "log of sigmoid": lambda x: T.log(T.nnet.sigmoid(x)),
    "log of 1 - sigmoid": lambda x: T.log(1 - T.nnet.sigmoid(x).T),
    "log of 1 + exp": lambda x: T.log(1 + T.exp(x)),
    "steps": lambda x: x * T.floor(x + 1) + T.sgn(x) + T.cast(x + 1, "int32"),
    "flatten": T.flatten,
}
BINARY = named("add sub mul true_div pow maximum minimum") | {
    "mod": lambda a, b: T.mod(a + math.pi, b),
    "switch": lambda a, b: T.switch(a > b, a * b, b),
    "broadcast_to": lambda a, b: T.broadcast_to(a, (a + b).shape) * b,
}
REDUCTIONS = named("sum prod mean var max min logsumexp")


def _gather(s, x):
    rows = np.array([0, -1, 0, s.shape[0] // 2])
    return x[rows] if len(s.shape) == 1 else x[rows[:, None], ..., [-1, 0, 0]]


OTHERS = {
    "softmax": lambda s, x: T.nnet.softmax(x, s.axis),
    "logsoftmax": lambda s, x: T.nnet.logsoftmax(x, s.axis),
    "log of softmax": lambda s, x: T.log(T.nnet.softmax(x, s.axis)[s.key]),
    "transpose": lambda s, x: x.transpose(s.order),
    "dimshuffle": lambda s, x: x.dimshuffle("x", *s.order, "x").dimshuffle(*range(x.ndim + 1)),
    "reshape": lambda s, x: x.reshape((-1, x.shape[s.axis])),
    "slice": lambda s, x: x[s.key],
    "gather": _gather,
    "scan": lambda s, x: mg.scan(lambda row, h: T.sin(h * row), x, x[0])[0],
    "cumsum": lambda s, x: T.cumsum(x, s.axis),
    "scalar_op": lambda s, x: mg.scalar_op(T.exp, lambda g, y, x: [g * y])(x),
    "array_op": lambda s, x: mg.array_op(np.exp, lambda g, y, x: [g * y])(x),
    "concatenate": lambda s, x: T.concatenate([x, x * x, x], s.axis),
    "stack": lambda s, x: T.stack([x, T.exp(x)], s.axis),
}

CASES = {}
for name, f in UNARY.items():
    CASES[name] = lambda s, f=f: (f, [s.shape])
for name, f in BINARY.items():
    CASES[name] = lambda s, f=f: (f, [s.shape, s.other])
for name, f in REDUCTIONS.items():
    CASES[name] = lambda s, f=f: (lambda x: f(x, s.axes, keepdims=s.keepdims), [s.shape])
for name, f in OTHERS.items():
    CASES[name] = lambda s, f=f: (lambda x: f(s, x), [s.shape])
CASES["dot"] = lambda s: (T.dot, [s.shape, (s.shape[-1], s.width)])
CASES["batched_dot"] = lambda s: (T.batched_dot, [(2, *s.shape), (2, s.shape[-1], s.width)])
CASES["dot with a vector"] = lambda s: (T.dot, [s.shape, s.shape[-1:]])
CASES["dot with a stack"] = lambda s: (T.dot, [s.shape, (2, s.shape[-1], s.width)])


def gradient_of(f):
    """As one vector. The sine makes the gradient that reaches `f` depend on the point too."""

    def gradient(*xs):
        return T.concatenate([g.flatten() for g in mg.grad(T.sin(f(*xs)).sum(), xs)])

    return gradient


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=8)
@given(any_setting())
def test_first_and_second_order(name, setting):
    f, shapes = CASES[name](setting)
    mg.verify_grad(f, setting.points(shapes))
    mg.verify_grad(gradient_of(f), setting.points(shapes), abs_tol=1e-5)


def _through_float32(x):
    return T.sqr(x.astype("float32")).astype("float64")


@settings(max_examples=8)
@given(any_setting())
def test_cast_to_first_and_second_order(setting):
    for f in _through_float32, gradient_of(_through_float32):
        mg.verify_grad(f, setting.points([setting.shape]), eps=1e-2, abs_tol=2e-3)


def test_each_back_end_computes_the_gradients_that_were_checked(backend):
    points, inputs, gradients = {}, {}, []
    for case in CASES.values():
        f, shapes = case(TYPICAL)
        for at, point in enumerate(TYPICAL.points(shapes)):
            points.setdefault((at, point.shape), point)
            inputs.setdefault((at, point.shape), *inputs_like(point))
        xs = [inputs[key] for key in enumerate(shapes)]
        gradients += mg.grad(T.sqr(f(*xs)).sum(), xs)
    found, checked = (
        mg.function([*inputs.values()], gradients, backend=name)(*points.values())
        for name in (backend, "numpy")
    )
    assert_same(found, checked)


def test_no_rule_goes_unchecked(monkeypatch):
    checked, chain_rule = set(), sweep._chain_rule

    def spy(node, *rest):
        checked.add(node.op.function if isinstance(node.op, Elementwise) else type(node.op))
        return chain_rule(node, *rest)

    monkeypatch.setattr(sweep, "_chain_rule", spy)
    elsewhere = [(_through_float32, [(2,)]), (small_network, SMALL_SHAPES)]
    for f, shapes in [*(case(TYPICAL) for case in CASES.values()), *elsewhere]:
        gradient_of(gradient_of(f))(*inputs_like(*map(np.zeros, shapes)))

    ops = {op for op in concrete_ops() - {Elementwise} if op.grad is not Op.grad}
    rows = {row for row in vars(scalars).values() if isinstance(row, ScalarFunction)}
    assert {*ops, *(row for row in rows if row.grad)} - checked == set()
    flat = {row.name for row in rows if not (row.grad or row.predicate or row.domain == "bits")}
    assert flat == {"int_div", "sgn"}, "any other function of floats needs a gradient"
