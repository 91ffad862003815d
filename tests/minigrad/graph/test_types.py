"""Promotion, and which values an input or a shared variable accepts."""

import itertools

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from minigrad.graph.types import DTYPES, FLOATS
from tests.minigrad.helpers import assert_like_numpy, assert_same, run


def test_promotion_is_numpys_except_that_integers_never_widen_a_float():
    for a, b in itertools.product(DTYPES, repeat=2):
        floats = [dtype for dtype in (a, b) if dtype in FLOATS]
        assert (T.vector(dtype=a) * T.scalar(dtype=b)).dtype == np.result_type(*floats or (a, b))


@pytest.mark.parametrize("floatX", FLOATS)
def test_python_numbers_adapt(floatX):
    mg.config.floatX = floatX
    assert T.matrix().dtype == mg.shared(0.5).dtype == T.zeros(3).dtype == floatX
    for dtype in DTYPES:
        x = T.vector(dtype=dtype)
        assert (x * 2).dtype == np.result_type(dtype, 2)
        as_float = dtype if dtype in FLOATS else floatX
        assert (0.5 * x).dtype == (x / 2).dtype == T.exp(x).dtype == x.mean().dtype == as_float


def test_float32_is_not_widened_by_a_shape_a_mask_or_a_literal(backend):
    assert_like_numpy(
        lambda x: x / x.shape[0] * (x > 0) * 0.1 + (x > 1) / 3.0,
        np.array([1, 2, 7], "float32"),
        oracle=lambda x: x / 3 * 0.1 + np.float32(x > 1) / 3,
        tolerance=0,
    )


def test_a_float64_literal_is_not_rounded_to_float32(backend):
    assert_like_numpy(lambda x: [x * 0.1, x + 1e-300, x * 1e300], np.zeros(2) + [0, 1], tolerance=0)
    assert run(lambda x: T.switch(x > 0, x, 0.1), np.float64(-1)) == 0.1


def test_large_integers_are_exact(backend):
    x = np.array([2**53 + 1, -5])
    assert_like_numpy(lambda x: [x + (2**62 + 1), x > -(2**63), x.astype("int8") < 1000], x)


def test_an_array_on_the_left_builds_a_graph():
    assert_same(run(lambda x: np.arange(2.0) - x, np.ones(2)), np.array([-1.0, 0]))
    assert (np.float32(2) * T.vector()).dtype == "float32"


@pytest.mark.parametrize(
    "dtype, value",
    [
        ("float32", np.array([0.1, 2])),
        ("float32", [1, 2]),
        ("float32", np.array([0.1, 2], ">f4")),
        ("int32", np.array([7, -(2**31)])),
        ("int32", []),
        ("bool", [0, 1]),
    ],
)
def test_values_are_cast_within_their_kind(backend, dtype, value):
    x, w = T.vector(dtype=dtype), mg.shared(np.zeros(1, dtype))
    w.set_value(value)
    assert_same(mg.function([x], [x, w])(value), [np.array(value, dtype)] * 2, tolerance=0)


@pytest.mark.parametrize(
    "value, message",
    [
        ([0.5], "is int32, but the value is float64"),
        ([2**31], "cannot hold"),
        ([[1]], r"needs 1 axes, but the value has shape \(1, 1\)"),
        (["1"], "the value is <U1"),
        ([None], "the value is object"),
    ],
)
def test_values_that_would_change_are_refused(value, message):
    labels, w = T.ivector("labels"), mg.shared(np.ones(1, "int32"), name="labels")
    for accept in mg.function([labels], labels), w.set_value:
        with pytest.raises(TypeError, match=f"labels.*{message}"):
            accept(value)
    assert w.get_value() == [1]


def test_downcasting_on_request():
    x = T.ivector()
    assert mg.function([x], x, allow_input_downcast=True)([2.7]) == [2]


def test_unknown_dtypes_are_refused():
    with pytest.raises(TypeError, match="no dtype complex128"):
        mg.shared(np.zeros(2, complex))
    mg.config.floatX = "int32"
    with pytest.raises(ValueError, match="floatX is 'float32' or 'float64'"):
        T.vector()
