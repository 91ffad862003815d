"""Shared variables, and who may write to which memory."""

import itertools

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from tests.minigrad.helpers import assert_same, compile_for, next_line

UPDATES = {
    "its own transpose": lambda xp, a, b: [a.T, b + b.T],
    "a swap": lambda xp, a, b: [b, a],
    "each from the other": lambda xp, a, b: [a + b, a - b],
    "one value for both": lambda xp, a, b: [a * b] * 2,
    "reversed and shifted": lambda xp, a, b: [a[::-1], xp.concatenate([b[-1:], b[:-1]])],
    "a row of its own": lambda xp, a, b: [a - a[0], b - b[:, :1] * b[3, 3]],
    "its own sums": lambda xp, a, b: [a - a.mean(0), b - b.max(1, keepdims=True)],
    "its own product": lambda xp, a, b: [a @ a / 6, b - a @ b / 6],
    "a permutation": lambda xp, a, b: [a[np.arange(37) * 5 % 37], b],
    "a new shape": lambda xp, a, b: [a[1:], xp.concatenate([b, a])],
}


@pytest.mark.parametrize("name", UPDATES)
def test_updates_and_outputs_read_the_old_values(backend, rng, name):
    values = list(rng.normal(size=(2, 37, 37)).astype("float32"))
    a, b = map(mg.shared, values)
    f = mg.function([], [a, b.T], zip([a, b], UPDATES[name](T, a, b), strict=True))
    for _ in range(3):
        assert_same(f(), [values[0], values[1].T])
        values = UPDATES[name](np, *values)
        assert_same([a.get_value(), b.get_value()], values)


def test_one_players_update_does_not_reach_the_others_gradient(backend, rng):
    z, g, d = rng.normal(size=(3, 20, 20))
    first, second = mg.shared(g), mg.shared(d)
    cost = T.sqr(T.dot(T.dot(z, first), second)).sum() / 2
    updates = [(w, w - 0.01 * mg.grad(cost, w)) for w in (second, first)]
    mg.function([], updates=updates)()
    error = z @ g @ d
    assert_same(first.get_value(), g - 0.01 * z.T @ error @ d.T)
    assert_same(second.get_value(), d - 0.01 * (z @ g).T @ error)


def test_an_update_of_a_few_rows(backend):
    table, rows = mg.shared(np.ones((5, 3))), T.lvector()
    f = mg.function([rows], updates={table: table - mg.grad(T.sqr(table[rows]).sum(), table)})
    f([4, 1, 4])
    assert_same(table.get_value(), np.outer([1.0, -1, 1, 1, -3], np.ones(3)))


def test_functions_on_any_back_ends_take_turns_on_one_weight(backend, rng):
    value, x = rng.normal(size=(2, 19, 19)) / 4
    w = mg.shared(value)
    turns = [
        (lambda w: x @ w, backend),
        (lambda w: w.T @ x + 1, backend),
        (lambda w: w * 0.5, "numpy"),
    ]
    turns = [(rule, mg.function([], updates={w: rule(w)}, backend=on)) for rule, on in turns]
    read = mg.function([], w @ x)
    for turn in 0, 1, 2, 0, 2, 1, 1, "set", 0, "set", 2:
        if turn == "set":
            w.set_value(value := value + 1)
        else:
            turns[turn][1]()
            value = turns[turn][0](value)
        assert_same([read(), w.get_value()], [value @ x, value])
        assert w.get_value().flags.c_contiguous


def test_a_shared_variable_owns_its_value(backend):
    given = np.ones((2, 3)).T
    w = mg.shared(given, borrow=True)
    given[:] = w.get_value(borrow=True)[:] = 5
    x = T.dmatrix()
    f = mg.function([x], [w, x], {w: x})
    old, new = f(given)
    assert_same(old, np.ones((3, 2)))
    given[:] = old[:] = new[:] = 7
    assert_same(w.get_value(), np.full((3, 2), 5.0))
    w.set_value(np.zeros((1, 4)))
    assert_same(f(given)[0], np.zeros((1, 4)))


def test_outputs_share_memory_with_nothing(backend):
    def outputs(x):
        y = x * 2
        return [x, x.T, x * 1, y, y, y[0], y.reshape(-1), T.constant(np.ones(3)), T.zeros(2)]

    x = np.ones((2, 3))
    f = compile_for(outputs, x)
    first = f(x)
    kept = [array.copy() for array in first]
    second = f(x + 1)
    assert_same(first, kept)
    assert all(array.flags.writeable and array.flags.c_contiguous for array in first)
    assert not any(
        np.shares_memory(a, b) for a, b in itertools.combinations([x, *first, *second], 2)
    )


def test_arguments_may_be_aliased_strided_unaligned_or_read_only(backend, rng):
    base = rng.normal(size=(40, 40)).astype("float32")
    before, square = base.copy(), base[:20, :20]
    unaligned = np.frombuffer(b"x" + square.tobytes(), "float32", offset=1).reshape(20, 20)
    views = [square, square.T, base[::2, ::-2], np.broadcast_to(base[0, :20], (20, 20)), unaligned]
    f = compile_for(lambda a, b: [a + b, a @ b], square, square)
    for a, b in itertools.product(views, repeat=2):
        assert_same(f(a, b), [a + b, a @ b])
    assert_same(base, before, tolerance=0)


def test_an_update_of_the_wrong_type_cites_the_line_that_widened_it():
    w = mg.shared(np.zeros(3, "float32"), name="w")
    gradient = mg.grad(T.sqr(w).sum(), w)
    line = next_line()
    step = np.float64(0.1) * gradient
    new = T.tanh(w - step)
    with pytest.raises(TypeError, match=rf"(?s)w is float32.*update is float64.*{line}"):
        mg.function([], updates={w: new})


def test_plain_numbers_as_updates():
    w, n = mg.shared(np.float64(1)), mg.shared(np.int32(1))
    mg.function([], updates={w: T.constant(0.1), n: 0})()
    assert (w.get_value(), n.get_value()) == (0.1, 0)


def test_default_updates_follow_one_another_and_give_way():
    a, b, x = mg.shared(0), mg.shared(10), T.lscalar()
    a.default_update, b.default_update = a + b, b + x
    mg.function([], a, givens={x: 1})()
    assert (a.get_value(), b.get_value()) == (10, 11)
    mg.function([], a, {a: a * 2})()
    assert (a.get_value(), b.get_value()) == (20, 11)
