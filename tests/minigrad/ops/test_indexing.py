import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from tests.minigrad.helpers import assert_like_numpy, assert_same, compile_for, next_line

pytest.importorskip("hypothesis")
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp


def counted(*shape):
    return np.arange(np.prod(shape), dtype="float32").reshape(shape)


@settings(max_examples=100)
@given(st.data(), hnp.array_shapes(min_dims=0, min_side=0))
def test_any_basic_index(data, shape):
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    assert_like_numpy(lambda x: x[key], counted(*shape))


@settings(max_examples=100)
@given(st.data())
def test_any_mixture_of_arrays_numbers_and_slices(data):
    arrays = st.sampled_from([np.array([1, -2]), np.array([[0], [1], [1]])])
    items = data.draw(st.lists(arrays | st.integers(-2, 1) | st.slices(3), max_size=4))
    for extra in data.draw(st.sets(st.sampled_from([None, ...]))):
        items.insert(data.draw(st.integers(0, len(items))), extra)
    assert_like_numpy(lambda x: x[tuple(items)], counted(2, 3, 4, 5))


def test_slices_and_gathers_in_a_kernel(backend):
    def parts(x, i, j):
        slices = [x[1], x[:, -1], x[::-1, 3:], x[1:, ::-3], x[:, 1::5], x[2:2], x[::2, None, 40:]]
        return [*slices, x[i], x[:, j], x[i, j], x[i[:, None], j], (x * 2)[i][:, j][1:]]

    i, j = np.array([4, -5, 0, 0], "int8"), np.array([34, -1, 7, -35], "int32")
    assert_like_numpy(parts, counted(5, 35), i, j)


@pytest.mark.parametrize("step", [1, -2])
def test_symbolic_bounds_are_clamped_as_in_python(backend, step):
    x = counted(6)
    f = compile_for(lambda x, start, stop: x[start:stop:step], x, 0, 0)
    for start in -9, -2, 0, 3, 9:
        for stop in -9, -1, 0, 4, 9:
            assert_same(f(x, start, stop), x[start:stop:step])


def test_one_index_on_axes_of_different_lengths(backend):
    x = counted(5, 3)
    f = compile_for(lambda x, i: x[i, i], x, [0])
    assert_same(f(x, [-1, 0]), x[[-1, 0], [-1, 0]])
    with pytest.raises(IndexError):
        f(x, [4, 0])


READS = {
    "a gather": lambda x, i: x[i],
    "one element": lambda x, i: x[i[-1]],
    "a column": lambda x, i: x.T[:, i].sum(),
    "a gather's gradient": lambda x, i: mg.grad(x[i].sum(), x),
    "a gather that is half used": lambda x, i: x[i][:1],
    "a constant": lambda x, i: T.ones_like(x)[i],
}


@pytest.mark.parametrize("name", READS)
def test_an_index_out_of_range_is_an_error(backend, name):
    f = compile_for(READS[name], counted(4, 2), [0])
    for rows in 1, 4:
        x = counted(rows, 2)
        good = f(x, [0, -rows])
        for bad in rows, -rows - 1, 2**40, -(2**63):
            with pytest.raises(IndexError, match=f"axis of length {rows}"):
                f(x, [0, bad])
        assert_same(f(x, [0, -rows]), good)


def test_a_bad_index_cites_its_line_and_updates_nothing(backend):
    w, calls, i = mg.shared(counted(4, 2)), mg.shared(0), T.lvector()
    line = next_line()
    cost = w[i].sum()
    f = mg.function([i], cost, [(calls, calls + 1), (w, w - mg.grad(cost, w))])
    with pytest.raises(IndexError, match=line):
        f([1, 4])
    assert calls.get_value() == 0
    assert_same(w.get_value(), counted(4, 2))


def test_fixed_indices_and_empty_axes_are_checked_too(backend):
    for formula, x in (lambda x: x[3], counted(3)), (lambda x: x[[0]], counted(0)):
        with pytest.raises(IndexError):
            compile_for(formula, x)(x)
    assert_like_numpy(lambda x: x[[]], counted(0, 2))


@pytest.mark.parametrize(
    "key, error, message",
    [
        (1.0, TypeError, "must be an integer"),
        (T.scalar() > 0, TypeError, "array of booleans"),
        ((0, 0, 0), IndexError, "too many"),
        (slice(None, None, 0), TypeError, "step"),
        (slice(0.5), TypeError, "integer scalar"),
    ],
)
def test_bad_subscripts(key, error, message):
    with pytest.raises(error, match=message):
        T.matrix()[key]
