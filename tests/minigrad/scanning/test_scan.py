"""A scan gives what a Python loop gives, and its gradient is that of the unrolled graph."""

from dataclasses import dataclass

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from minigrad.ir import HostCall
from minigrad.ops.kinds import Lowered
from tests.minigrad.helpers import assert_same, compile_for, next_line, run


def unrolled(steps):
    """What `scan` means, for a known number of steps."""

    def scan(fn, sequences=(), outputs_info=(), non_sequences=(), go_backwards=False, **_):
        infos, rows = list(outputs_info), []
        for t in range(steps):
            now = [x[-1 - t if go_backwards else t] for x in sequences]
            outputs = fn(*now, *(x for x in infos if x is not None), *non_sequences)
            rows.append(outputs if isinstance(outputs, list) else [outputs])
            infos = [x if x is None else new for x, new in zip(infos, rows[-1], strict=False)]
        histories = [T.stack(column) for column in zip(*rows, strict=True)]
        return histories[0] if len(histories) == 1 else histories, {}

    return scan


def recurrent(scan, x, words, h0, w, table):
    """Two states, an output that is none, an embedding, slices, and weights given both ways."""
    bias, width = T.tanh(w[0]), h0.shape[1]

    def step(x_t, word, h, c, w):
        gates = T.dot(h, w) + bias
        c = c * T.nnet.sigmoid(gates[:, :width]) + x_t * table[word]
        return [T.tanh(c + gates[:, width:]), (c * c).sum(), c]

    (h, energy, c), _ = scan(step, [x, words], [h0, None, T.ones_like(h0)], [w])
    return h.mean() + energy[1] + c[-1].sum()


def backwards_on_vectors(scan, x, words, h0, w, table):
    def step(x_t, h):
        return T.tanh(T.dot(w[:, :3], h) + T.dot(h, w[:, 3:]) + x_t[0])

    h, _ = scan(step, [x], [h0[0]], go_backwards=True)
    return (h * x[:, 1]).sum()


def nested(scan, x, words, h0, w, table):
    def outer(x_t, h):
        inner, _ = scan(lambda s: T.sin(s @ w[:, :3] + x_t), [], [h], n_steps=x.shape[0])
        return inner[-1] + inner[0]

    return (scan(outer, [x], [h0])[0] ** 2).sum()


def swapping(scan, x, words, h0, w, table):
    """Outputs that are simply a row, an old state, a constant, or the same as another."""
    infos = [h0, h0 * 2, None, None, None, None]
    outputs, _ = scan(lambda x_t, a, b: [b, a * x_t, x_t, a, w, a * x_t], [x], infos)
    return sum((y * y).sum() * n for n, y in enumerate(outputs))


MODELS = [recurrent, backwards_on_vectors, nested, swapping]


def arguments(steps=4):
    rng = np.random.default_rng(steps)
    x, h0, w, table = (rng.normal(size=s) for s in [(steps, 2, 3), (2, 3), (3, 6), (5, 3)])
    return x, rng.integers(-5, 5, steps), h0, w, table


def with_gradients(models, scan, order=1):
    def formula(*inputs):
        floats = [x for x in inputs if x.is_float]
        results = [sum(model(scan, *inputs) for model in models) + sum(x.sum() for x in floats)]
        for _ in range(order):
            results += mg.grad(sum((x * x).sum() for x in results), floats)
        return results

    return formula


def test_values_and_gradients_are_those_of_the_unrolled_loop(backend):
    models = MODELS if backend == "numpy" else [recurrent]
    expected = run(with_gradients(models, unrolled(4)), *arguments(), backend="numpy")
    f = compile_for(with_gradients(models, mg.scan), *arguments())
    for _ in range(3):  # on a GPU: launched, captured, replayed
        assert_same(f(*arguments()), expected)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("steps", [2, 3])
def test_second_derivatives(model, steps):
    expected = run(with_gradients([model], unrolled(steps), 2), *arguments(steps))
    assert_same(run(with_gradients([model], mg.scan, 2), *arguments(steps)), expected)


def test_any_number_of_steps_nested_or_not(backend):
    n, x = T.iscalar(), T.dvector()
    (powers, old), _ = mg.scan(lambda p: [p * x, p], None, [T.ones_like(x), None], n_steps=n)
    twice, _ = mg.map(lambda p: mg.scan(lambda q: q * x, None, p, n_steps=2)[0][-1], powers)
    f, value = mg.function([n, x], [powers, old, twice]), np.array([2.0, 3.0])
    for steps in 0, 1, 5:
        exponents = np.arange(steps)[:, None]
        assert_same(f(steps, value), [value ** (exponents + more) for more in (1, 0, 3)])


def test_no_steps_leave_a_state_and_its_gradient_as_they_were():
    x, start, w = T.dmatrix(), T.dvector(), T.dmatrix()
    last, _ = mg.reduce(lambda row, h: h @ w + row, x, start)
    f = mg.function([x, start, w], [last, *mg.grad(last.sum(), [x, start, w])])
    expected = [np.array([1.0, 2.0]), np.zeros((0, 2)), np.ones(2), np.zeros((2, 2))]
    assert_same(f(np.zeros((0, 2)), [1, 2], np.eye(2)), expected)


def test_sequences_are_cut_to_the_shortest_or_to_n_steps():
    x = T.dvector()
    shortest, _ = mg.scan(lambda a, i: a * i, [{"input": x, "taps": [0]}, T.arange(10_000)])
    first, _ = mg.scan(lambda a: a * 2, x, n_steps=2)
    last, _ = mg.scan(lambda a: a * 2, x, n_steps=2, go_backwards=True)
    results = mg.function([x], [shortest, first, last, mg.grad(last[0] + first.sum(), x)])(
        [5, 6, 7]
    )
    assert [y.tolist() for y in results] == [[0, 6, 14], [10, 12], [14, 12], [2, 2, 2]]


def test_folds_and_constant_sequences():
    digits = np.array([1, 2, 3])
    left, right = (fold(lambda d, n: 10 * n + d, digits, 0)[0] for fold in (mg.foldl, mg.foldr))
    assert mg.function([], [left, right, T.ones(left).sum()])() == [123, 321, 123]


def test_a_step_may_take_a_gradient_and_a_size_from_outside():
    x, n = T.dvector(), T.lscalar()
    y = x**2 * x[0]
    jacobian, _ = mg.scan(lambda i, y, x: T.grad(y[i], x), T.arange(y.shape[0]), None, [y, x])
    padded, _ = mg.map(lambda row: T.concatenate([row, T.ones(n + row.shape[0])]), jacobian)
    f = mg.function([x, n], padded)
    assert f([1, 2], -2).tolist() == [[3, 0], [4, 4]]
    assert f([1, 2], -1).tolist() == [[3, 0, 1], [4, 4, 1]]


def test_givens_reach_into_the_step_and_its_gradient():
    x, a = T.dvector(), T.dscalar()
    scale = T.exp(a)
    total, _ = mg.reduce(lambda x_t, s: s + (scale * x_t) ** 2, x, np.float64(0))
    f = mg.function([x], [total, mg.grad(total, x)], givens={scale: 3.0})
    assert_same(f([1, 2]), [np.array(45.0), np.array([18.0, 36.0])])


def test_a_step_is_stabilised_and_so_is_its_gradient():
    x = T.matrix()

    def step(row):
        p = T.nnet.softmax(row)
        return p, -T.log(p[0])

    (p, loss), _ = mg.scan(step, x)
    f = mg.function([x], [loss, mg.grad(loss.sum() + p.sum(), x)])
    assert [y.tolist() for y in f([[0, 500]])] == [[500], [[-1, 1]]]


def test_a_shared_variable_that_the_step_updates(backend):
    total = mg.shared(np.array([1.0, 2.0]))
    seen, updates = mg.scan(lambda k: (total + k, {total: total * 2}), None, None, total + 0, 3)
    nothing, more = mg.scan(lambda: [(total, total * 2)], n_steps=3)
    assert nothing is None and list(more) == [total]
    mg.function([], seen)()
    assert mg.function([], seen, updates=updates + [])().tolist() == [[2, 4], [3, 6], [5, 10]]
    assert total.get_value().tolist() == [8, 16]


def draws():
    stream = mg.RandomStreams(3)
    outside = stream.uniform((3,))
    (inside, same), updates = mg.scan(lambda: [stream.uniform((3,)), outside], n_steps=4)
    f = mg.function([], [inside, same], updates=updates)
    return [*f(), *f()]


def test_draws_differ_by_step_and_by_call_but_not_by_back_end(backend):
    inside, outside, next_inside, _ = found = draws()
    assert len(np.unique([inside, next_inside])) == 24 and len(np.unique(outside)) == 3
    mg.config.backend = "numpy"
    assert_same(found, draws(), tolerance=0)


def test_nested_draws_all_differ_and_a_gradient_sees_the_same_ones():
    stream, x = mg.RandomStreams(0), T.dvector()
    noisy, _ = mg.map(lambda a: mg.scan(lambda: a * stream.normal(()), n_steps=3)[0], x)
    values, gradient = mg.function([x], [noisy, mg.grad(noisy.sum(), x)])(np.ones(4))
    assert len(np.unique(values)) == 12
    assert_same(gradient, values.sum(1))


@dataclass(frozen=True)
class ReverseOnHost(Lowered):
    def numpy(self, node, x):
        return f"{x}[::-1]"

    def lower(self, node, build):
        source = build.stored(node.inputs[0])
        build.emit(HostCall(lambda x: [x[::-1]], [source], [build.allocate(node)]))


def test_a_bad_index_in_a_step_changes_nothing(backend):
    table, at = mg.shared(np.array([[1.0, 2.0], [3.0, 5.0]])), T.lvector()
    for turn, expected in (lambda x: x, [4, 7]), (ReverseOnHost(), [6, 5]):
        line = next_line()
        total, _ = mg.reduce(lambda i, s, turn=turn: turn(s) + table[i], at, np.zeros(2))
        f = mg.function([at], total, updates={table: table + 1})
        table.set_value([[1, 2], [3, 5]])
        with pytest.raises(IndexError, match=line):
            f([0, 2])
        assert f([1, 0]).tolist() == expected


def test_only_what_is_read_is_computed_and_kept():
    def chain(x):
        (a, _, b), _ = mg.scan(
            lambda a, unread: [T.cos(a), T.exp(unread), a + 1], None, [x, x, None], n_steps=10**6
        )
        return a[-1] + b[-1]

    f = compile_for(chain, x := np.ones(3), backend="numba")
    assert "exp" not in f.explain("source", x)
    schedule = f.explain("schedule", x)
    assert "repeat 1000000 times" in schedule and "[1000000" not in schedule


def test_a_new_length_needs_no_new_kernel_and_no_new_plan_of_the_step(monkeypatch):
    backend = pytest.importorskip("minigrad.backends.numba.plan")
    f = compile_for(with_gradients([recurrent], mg.scan), *arguments(), backend="numba")
    assert len({f.explain("source", *arguments(steps)) for steps in (9, 10, 23)}) == 1
    f(*arguments(4))
    monkeypatch.setattr(backend, "NumbaPlan", lambda *parts: made.append(parts) or (lambda x: []))
    made = []
    f(*arguments(5))
    assert len(made) == 1


X = T.vector()


@pytest.mark.parametrize(
    ("error", "message", "options"),
    [
        (NotImplementedError, "taps", {"sequences": {"input": X, "taps": [-1, 0]}}),
        (NotImplementedError, "taps", {"outputs_info": {"initial": X, "taps": [-2]}, "n_steps": 2}),
        (NotImplementedError, "truncate_gradient", {"sequences": X, "truncate_gradient": 3}),
        (TypeError, "not 'inital'", {"outputs_info": {"inital": X}, "n_steps": 2}),
        (ValueError, "needs n_steps", {"outputs_info": X}),
        (TypeError, "needs an axis", {"sequences": X[0]}),
        (TypeError, "integer scalar", {"outputs_info": X, "n_steps": 2.5}),
        (ValueError, "1 outputs, but outputs_info has 2", {"outputs_info": [X, X], "n_steps": 2}),
        (TypeError, r"starts as int64\[\], but .* float32", {"sequences": X, "outputs_info": 0}),
        (mg.ShapeError, "go_backwards", {"outputs_info": X, "n_steps": -1}),
        (mg.ShapeError, "n_steps is 4, but a sequence has 3 rows", {"sequences": X, "n_steps": 4}),
        (mg.ShapeError, r"\(1,\), but .*\(3,\)", {"sequences": X[None], "outputs_info": X[:1]}),
    ],
)
def test_a_mistake_is_named_with_its_line(error, message, options):
    with pytest.raises(error, match=f"(?s){message}.*test_scan.py"):
        mg.function([X], mg.scan(lambda *xs: sum(xs), **options)[0])([1, 2, 3])


def test_shapes_cannot_change_from_step_to_step():
    sums, _ = mg.map(lambda i: X[:i].sum(), T.arange(3))
    with pytest.raises(mg.ShapeError, match="every step must have the same shapes"):
        mg.function([X], sums)([1, 2, 3])
