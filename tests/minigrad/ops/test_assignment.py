"""Writing to part of an array, masks, and running totals."""

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from tests.minigrad.helpers import assert_like_numpy, assert_same, next_line, run

KEYS = [
    np.s_[:],
    np.s_[1],
    np.s_[-1, ::-2, None],
    np.s_[1:, ..., 2],
    np.s_[[0, 2, 0]],
    np.s_[:, [1, -1, 1], 1:3],
    np.s_[[0, 1, 0], :, [3, 3, 3]],
    np.s_[5:],
    np.s_[..., np.array([True, False, True, True, False])],
]


def assigned(x, key, y, add):
    x = x.copy()
    if add:
        np.add.at(x, key, y)
    else:
        x[key] = y
    return x


def test_setting_and_adding_agree_with_numpy(backend, rng):
    cases = [(key, add) for key in (KEYS if backend == "numpy" else KEYS[2:7:4]) for add in (0, 1)]
    assert_like_numpy(
        lambda x: [(T.set_subtensor, T.inc_subtensor)[add](x[k], x[::-1][k]) for k, add in cases],
        rng.normal(size=(3, 4, 5)),
        oracle=lambda x: [assigned(x, k, x[::-1][k], add) for k, add in cases],
    )


@pytest.mark.parametrize("assign", [T.set_subtensor, T.inc_subtensor])
@pytest.mark.parametrize("key", KEYS, ids=str)
def test_gradients_of_assignment(assign, key, rng):
    x = rng.normal(size=(3, 4, 5))
    for y in x[key] + 1, np.array(2.0):
        mg.verify_grad(lambda x, y: assign(x[key], y), [x, y], n_tests=1)


def test_only_the_last_subscript_is_assigned_through():
    x = np.arange(6.0).reshape(2, 3)
    assert_same(run(lambda x: T.set_subtensor(x[1][0], 9), x), np.array([9.0, 4, 5]))
    assert_same(run(lambda x: T.inc_subtensor(x[1][:], 1), x), x[1] + 1)


def test_a_bad_assignment_says_why():
    x, y = T.ivector(), T.ivector()
    with pytest.raises(TypeError, match="only a part"):
        T.set_subtensor(x + 1, 0)
    with pytest.raises(TypeError, match="float32 cannot be added to int32"):
        T.inc_subtensor(x[:2], 0.5)
    line = next_line()
    f = mg.function([x, y], T.set_subtensor(x[:2], y))
    with pytest.raises(mg.ShapeError, match=line):
        f([1, 2, 3], [1, 2, 3])


def test_rows_of_a_shared_variable_are_updated_unless_an_index_is_bad(backend):
    table, rows = mg.shared(np.zeros((4, 2), "float32")), T.ivector()
    step = mg.function([rows], updates={table: T.inc_subtensor(table[rows], 1)})
    step([0, 3, 0])
    with pytest.raises(IndexError):
        step([1, 4, 1])
    assert table.get_value()[:, 0].tolist() == [2, 0, 0, 1]


def test_masks(backend, rng):
    x = rng.normal(size=(3, 7))
    assert_like_numpy(lambda x: x[:, x[0] > 0], x)


def test_a_mask_that_depends_only_on_shapes(backend):
    assert_same(run(lambda x: x[T.arange(x.size) > 2], np.arange(5.0)), np.array([3.0, 4]))


def test_masks_of_several_axes(rng):
    x = rng.normal(size=(3, 7))
    assert_like_numpy(lambda x: [x[x > 0], x[x > 9]], x)
    assert_same(run(lambda x: T.set_subtensor(x[x < 0], 0), x), np.maximum(x, 0))


@pytest.mark.parametrize("length", [1, 2, 4])
def test_a_mask_of_the_wrong_length_is_refused(length):
    with pytest.raises(mg.ShapeError):
        run(lambda x, mask: x[mask], np.zeros(3), np.ones(length, bool))


def test_running_totals(backend, rng):
    def totals(x, counts):
        return [x.cumsum(0), x.cumsum(-1), x[:0].cumsum(0), x[:1].cumsum(0), counts.cumsum()]

    x, counts = rng.normal(size=(5, 75)), rng.integers(100, size=(2, 3), dtype="int8")
    x[2, 70] = np.inf  # which must not reach back
    assert_like_numpy(totals, x, counts)


def test_a_long_float32_running_total_does_not_drift(backend):
    found = run(T.cumsum, np.full(100_000, 0.1, "float32"))
    np.testing.assert_allclose(found, 0.1 * np.arange(1, 100_001), rtol=1e-6)


def test_labels_are_sliced_before_they_are_cast(backend):
    labels, i = T.cast(mg.shared(np.arange(1000, dtype="float32")), "int32"), T.lscalar()
    f = mg.function([i], labels[i * 30 : (i + 1) * 30])
    assert_same(f(33), np.arange(990, 1000, dtype="int32"))
    assert "int32[1000]" not in f.explain("optimized", 0)
