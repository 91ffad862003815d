"""What errors say, and how large a graph may be."""

import sys

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from minigrad.graph import rebuild
from tests.minigrad.helpers import assert_same, next_line


def test_a_shape_error_names_the_op_the_shapes_and_the_line(backend):
    x, w = T.matrix(), mg.shared(np.zeros((5, 2), "float32"))
    line = next_line()
    y = T.dot(x, w)
    for output in y, mg.grad(T.tanh(y).sum(), w):
        f = mg.function([x], output)
        with pytest.raises(mg.ShapeError) as caught:
            f(np.zeros((3, 4)))
        for part in "dot(float32[3, 4], float32[5, 2])", line, "y = T.dot(x, w)":
            assert part in str(caught.value)
        assert f(np.zeros((3, 5))).shape[1] == 2


def test_so_does_a_failure_to_broadcast():
    a, b = T.matrix(), T.vector()
    line = next_line()
    f = mg.function([a, b], a + b)
    with pytest.raises(mg.ShapeError, match=rf"(?s)add\(float32\[2, 3\], float32\[2\]\).*{line}"):
        f(np.zeros((2, 3)), np.zeros(2))


def test_a_type_error_comes_at_once():
    with pytest.raises(TypeError) as caught:
        line = next_line()
        T.concatenate([T.matrix(), T.vector()])
    assert "concatenate{0}(float32[?, ?], float32[?])" in str(caught.value)
    assert line in str(caught.value)


def test_a_variable_has_no_truth_length_or_value():
    x = T.vector()
    with pytest.raises(TypeError, match="switch"):
        bool(x > 0)
    with pytest.raises(TypeError, match="iterated"):
        list(x)
    with pytest.raises(TypeError, match="no value yet"):
        np.dot(np.eye(2), x)


def test_passes_leave_the_users_graph_as_it_was(backend):
    x = T.vector("x")
    y = T.log(T.nnet.sigmoid(x * 1)).sum()
    before = mg.debugprint(y, file="str")
    mg.function([x], [y, mg.grad(y, x)])(np.ones(3))
    rebuild([y], {x: T.vector()})
    assert mg.debugprint(y, file="str") == before


def test_a_chain_ten_thousand_deep(backend):
    assert sys.getrecursionlimit() < 10_000
    y = x = T.dvector()
    for _ in range(5_000):
        y = y * 1.0001 + 1
    growth = 1.0001**5_000
    found = mg.function([x], [y, mg.grad(y.sum(), x)])(np.zeros(3))
    assert_same(found, [np.full(3, (growth - 1) / 0.0001), np.full(3, growth)], tolerance=1e-9)


def test_shared_subgraphs_are_visited_once(backend):
    y = x = T.dscalar()
    for _ in range(200):
        y = y + y
    assert mg.function([x], [y, mg.grad(y, x)])(1) == [2.0**200] * 2
