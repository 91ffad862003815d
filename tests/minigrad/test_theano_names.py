"""The manual's table of Theano's names is true, and the spellings of real scripts work."""

import re
from collections import OrderedDict
from importlib import import_module
from operator import attrgetter

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from minigrad.absent import ABSENT
from minigrad.ifelse import ifelse
from tests.minigrad.helpers import ROOT, assert_same


def table():
    text = (ROOT / "docs/theano.rst").read_text(encoding="utf-8")
    for row in text.split("\n   * - ")[2:]:
        owner, status, names, _ = re.split(r"\n     -", row)
        for name in re.findall(r"``(.+?)``", names):
            yield owner.strip("`"), status.strip(), name


def owner_named(name):
    instances = {"Variable": T.matrix(), "RandomStreams": mg.RandomStreams()}
    return instances[name] if name in instances else import_module(name)


def test_each_name_has_the_status_that_the_table_gives_it():
    rows = list(table())
    assert len(rows) == len({(owner, name) for owner, _, name in rows}) > 200
    for owner, status, name in rows:
        if status == "absent":
            with pytest.raises(AttributeError, match=f"Theano's {name} is absent from {owner}: "):
                getattr(owner_named(owner), name)()
        else:
            assert status in ("supported", "different")
            attrgetter(name)(owner_named(owner))


def test_the_table_has_every_absent_name():
    listed = {(owner, name) for owner, status, name in table() if status == "absent"}
    assert listed == {(owner, name) for owner in ABSENT for name in ABSENT[owner]}


def test_a_misspelling_is_an_ordinary_error():
    with pytest.raises(AttributeError, match="has no attribute 'sigmiod'"):
        T.nnet.sigmiod(1)


def test_constructors():
    inputs = [T.wrow(), T.ftensor5(), *T.lvectors(2), T.dmatrices("a"), *T.iscalars("ij")]
    inputs += [T.TensorType("float64", [False, True, False])("t"), T.bvector().type("b")]
    assert [(x.dtype, x.ndim, x.name) for x in inputs] == [
        ("int16", 2, None),
        ("float32", 5, None),
        *[("int64", 1, None)] * 2,
        ("float64", 2, "a"),
        ("int32", 0, "i"),
        ("int32", 0, "j"),
        ("float64", 3, "t"),
        ("int8", 1, "b"),
    ]


def test_an_optimiser_as_scripts_write_one():
    params = OrderedDict(w=mg.shared(value=np.ones(2, mg.config.floatX), name="w", borrow=True))
    w = params["w"] or None
    (g,) = T.grad(cost=T.square(w).sum(), wrt=params.values())
    total = mg.shared(w.get_value(borrow=True) * 0.0, broadcastable=w.broadcastable)
    mg.function([], [], updates=[[total, total + g], [w, w - 0.25 * g]])()
    assert (w.eval().tolist(), total.eval().tolist()) == ([0.5, 0.5], [2, 2])


def test_eval_and_clone():
    x, y = T.dvectors("xy")
    total = (2 * x).sum()
    assert [total.eval({x: [1, n]}) for n in (1, 2)] == [4, 6]
    assert mg.clone(total, replace={x: y * y}).eval({y: [3]}) == 18
    assert_same(x.shape.eval({x: [1, 2]}), np.array([2]))
    with pytest.raises(mg.MissingInputError):
        total.eval()


def test_ifelse():
    x, c = T.dvector(), T.iscalar()
    f = mg.function([c, x], ifelse(c > 0, [x, c], [-x, 0]))
    assert [r.tolist() for r in f(2, [1]) + f(-2, [1])] == [[1], 2, [-1], 0]
    with pytest.raises(mg.ShapeError):
        ifelse(c, x, x[:1]).eval({c: 1, x: [1, 2]})


def test_assigning_to_a_variable_points_to_set_subtensor():
    with pytest.raises(TypeError, match="set_subtensor"):
        T.vector()[0] = 1


def test_default_values_and_borrowing():
    x, y, z = T.dscalars("xyz")
    inputs = [mg.In(x, borrow=True), mg.In(y, value=0), mg.In(z, value=2, name="scale")]
    f = mg.function(inputs, mg.Out((x + y) * z, borrow=True))
    assert [f(3), f(3, 1), f(3, scale=1), f(y=1, x=0)] == [6, 8, 3, 2]
    for bad in {"z": 1, "x": 1}, {"y": 1}:
        with pytest.raises(TypeError, match="takes the arguments"):
            f(**bad)


def test_no_default_updates_repeats_a_draw():
    draw = T.shared_randomstreams.RandomStreams(seed=3).normal((2,))
    again = mg.function([], draw, no_default_updates=True)
    assert_same(again(), again())
    assert not np.array_equal(draw.eval(), draw.eval())


def test_a_shape_stands_in_for_a_vector():
    x = T.vector()
    assert_same(mg.function([x], x.shape)([1, 2]), np.array([2]))
    assert x.reshape((-1, T.prod(x.shape[1:]))).eval({x: [1, 2]}).shape == (2, 1)
