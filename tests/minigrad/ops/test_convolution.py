"""Convolution and pooling against SciPy and plain loops."""

import numpy as np
import pytest
import scipy.signal

import minigrad as mg
import minigrad.tensor as T
from minigrad.ops.windows import AddWindows, Sliding
from minigrad.tensor.nnet import conv2d, conv2d_transpose
from minigrad.tensor.signal.pool import pool_2d
from tests.minigrad.helpers import assert_same, inputs_like, run

pytest.importorskip("hypothesis")
from hypothesis import given, settings
from hypothesis import strategies as st

MODES = "max", "sum", "average_inc_pad", "average_exc_pad"


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


def padding_of(border_mode, spans):
    if isinstance(border_mode, str):
        border_mode = [{"valid": 0, "half": n // 2, "full": n - 1}[border_mode] for n in spans]
    sides = [border_mode] * 2 if isinstance(border_mode, int) else border_mode
    return [(side, side) if isinstance(side, int) else side for side in sides]


def scipy_conv2d(x, w, border_mode, subsample, filter_flip, filter_dilation):
    spans = [(n - 1) * step + 1 for n, step in zip(w.shape[2:], filter_dilation, strict=True)]
    spread = np.zeros((*w.shape[:2], *spans))
    spread[..., :: filter_dilation[0], :: filter_dilation[1]] = w
    x = np.pad(x, [(0, 0), (0, 0), *padding_of(border_mode, spans)])
    slide = scipy.signal.convolve2d if filter_flip else scipy.signal.correlate2d
    maps = [[sum(map(slide, image, kernel, ["valid"] * 9)) for kernel in spread] for image in x]
    return np.array(maps)[..., :: subsample[0], :: subsample[1]]


@st.composite
def convolutions(draw):
    batch, channels, filters = (draw(st.integers(1, 3)) for _ in range(3))
    size, dilation = draw(pairs(1, 4)), draw(pairs(1, 3))
    named = st.sampled_from(["valid", "half", "full"])
    border = draw(named | st.integers(0, 3) | pairs(0, 4) | st.tuples(pairs(0, 4), pairs(0, 4)))
    spans = [(n - 1) * step + 1 for n, step in zip(size, dilation, strict=True)]
    image = [
        max(1, span - sum(padding)) + draw(st.integers(0, 6))
        for span, padding in zip(spans, padding_of(border, spans), strict=True)
    ]
    options = {"border_mode": border, "subsample": draw(pairs(1, 4))}
    options |= {"filter_flip": draw(st.booleans()), "filter_dilation": dilation}
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=(batch, channels, *image)), rng.normal(size=(filters, channels, *size))
    return x, w, options


def transposed(g, w, shape, subsample=(1, 1), **options):
    return conv2d_transpose(g, w, shape, input_dilation=subsample, **options)


@settings(max_examples=80)
@given(convolutions())
def test_convolution_and_its_gradients_agree_with_scipy(case):
    x, w, options = case
    expected, rng = scipy_conv2d(x, w, **options), np.random.default_rng(1)
    g, other_x, other_w = (rng.normal(size=a.shape) for a in (expected, x, w))

    def formula(x, w, g):
        y = conv2d(x, w, **options)
        return [y, *mg.grad((y * g).sum(), [x, w]), transposed(g, w, x.shape, **options)]

    y, to_x, to_w, back = run(formula, x, w, g)
    assert_same(y, expected)
    assert_same(back, to_x)
    # The convolution is linear in each operand, so its gradients are its transposes.
    assert np.vdot(to_x, other_x) == pytest.approx(np.vdot(g, scipy_conv2d(other_x, w, **options)))
    assert np.vdot(to_w, other_w) == pytest.approx(np.vdot(g, scipy_conv2d(x, other_w, **options)))


def looped_pool(x, ws, ignore_border, stride, pad, mode):
    """The result, and the gradient of its sum."""
    starts = []
    for length, size, step, margin in zip(x.shape[-2:], ws, stride, pad, strict=True):
        if ignore_border:
            starts.append(range(-margin, length + margin - size + 1, step))
        else:  # each window that has a pixel which the one before it has not
            starts.append([s for s in range(0, length, step) if not s or s - step + size < length])
    y, gradient = np.zeros((*x.shape[:-2], *map(len, starts))), np.zeros(x.shape)
    for *outer, i, j in np.ndindex(y.shape):
        top, left = starts[0][i], starts[1][j]
        at = (*outer, slice(max(top, 0), top + ws[0]), slice(max(left, 0), left + ws[1]))
        share = np.ones(x[at].shape)
        if mode == "max":
            share = np.eye(share.size)[x[at].argmax()].reshape(share.shape)
        elif mode != "sum":
            share /= np.prod(ws) if mode == "average_inc_pad" and ignore_border else share.size
        y[(*outer, i, j)] = (x[at] * share).sum()
        gradient[at] += share
    return [y, gradient]


def pool_and_gradient(x, *options):
    y = pool_2d(x, *options)
    return [y, mg.grad(y.sum(), x)]


@st.composite
def poolings(draw):
    shape = (*draw(st.lists(st.integers(1, 2), max_size=2)), *draw(pairs(1, 9)))
    ws, ignore_border = draw(pairs(1, 4)), draw(st.booleans())
    pad = tuple(draw(st.integers(0, (n - 1) * ignore_border)) for n in ws)
    x = np.random.default_rng(0).integers(-4, 0, shape).astype(float)  # ties, and all below 0
    return x, (ws, ignore_border, draw(pairs(1, 5)), pad, draw(st.sampled_from(MODES)))


@settings(max_examples=150)
@given(poolings())
def test_pooling_and_its_gradient_agree_with_a_loop(case):
    x, options = case
    assert_same(run(lambda x: pool_and_gradient(x, *options), x), looped_pool(x, *options))


def network(x, w, v):
    """Every path through the compiler's layouts: maxout, overhang, padding, stride, flattening."""
    h = conv2d(x, w, border_mode=(3, 1), filter_flip=False) + w.sum((1, 2, 3))[:, None, None]
    h = h.reshape((h.shape[0], -1, 2, h.shape[2], h.shape[3])).max(2)
    h = T.tanh(pool_2d(h, (3, 2), stride=(2, 2)))
    h = conv2d_transpose(h, v, (None, None, 11, 8), input_dilation=(2, 2), filter_dilation=(2, 1))
    return pool_2d(h, (2, 3), True, pad=(1, 1), mode="average_exc_pad").flatten(2)


def test_each_back_end_computes_what_was_checked(backend, rng):
    arrays = [rng.normal(size=s) for s in [(17, 2, 6, 8), (4, 2, 3, 3), (2, 3, 2, 2)]]

    def formula(*xs):
        y = network(*xs)
        return [y, *mg.grad(T.sqr(y).sum(), xs)]

    assert_same(run(formula, *arrays), run(formula, *arrays, backend="numpy"))


@settings(max_examples=60)
@given(
    st.builds(Sliding, *[st.integers(1, 4)] * 3, st.integers(0, 5)), pairs(0, 6), st.integers(0, 1)
)
def test_kernels_add_up_windows_as_numpy_does(sliding, lengths, axis):
    count, length = lengths
    windows = np.random.default_rng(0).normal(size=(count, 2, sliding.size)).swapaxes(0, axis)
    node = AddWindows(axis, sliding)(T.constant(windows), T.constant(length))
    assert_same(node.op.expand(node).eval(), node.eval())


def small_network(x, w):
    h = conv2d(x, w, filter_shape=(2, 1, 2, 2), border_mode="half", subsample=(2, 1))
    return pool_2d(T.sin(h), (2, 3), stride=(1, 2))


SMALL_SHAPES = [(2, 1, 4, 3), (2, 1, 2, 2)]


def test_gradients_to_second_order(rng):
    def gradient(x, w):
        return T.concatenate(
            [g.flatten() for g in mg.grad(T.sin(small_network(x, w)).sum(), [x, w])]
        )

    for f in small_network, gradient:
        mg.verify_grad(f, [rng.normal(size=shape) for shape in SMALL_SHAPES], abs_tol=1e-5)


def test_a_tied_maximum_has_one_winner(backend):
    x, options = np.ones((2, 5, 5)), ((2, 2), False, (2, 2), (0, 0), "max")
    assert_same(run(lambda x: pool_and_gradient(x, *options), x), looped_pool(x, *options))


def test_a_new_batch_size_needs_no_new_kernel():
    pytest.importorskip("numba")
    xs = inputs_like(*np.zeros((3, 1, 1, 1, 1)))
    f = mg.function(xs, mg.grad(network(*xs).sum(), xs[1:]), backend="numba")
    filters = np.zeros((4, 2, 3, 3)), np.zeros((2, 3, 2, 2))
    assert len({f.explain("source", np.zeros((n, 2, 6, 8)), *filters) for n in (17, 50)}) == 1


def test_the_two_rounding_rules():
    x = np.zeros((1, 1, 33, 9))
    assert run(lambda x: pool_2d(x, (4, 2), stride=(2, 2)), x).shape == (1, 1, 16, 5)
    assert run(lambda x: pool_2d(x, ds=(4, 2), ignore_border=True, st=(2, 2)), x).shape[2:] == (
        15,
        4,
    )


def test_integers_are_exact_and_empty_batches_are_empty():
    x, w = np.arange(-16, 0).reshape(1, 1, 4, 4), np.array([[[[1, 2], [3, 4]]]])
    assert_same(run(conv2d, x, w)[0, 0], scipy.signal.convolve2d(x[0, 0], w[0, 0], "valid"))
    assert_same(run(lambda x: pool_2d(x, (3, 3))[0, 0], x), np.array([[-6, -5], [-2, -1]]))

    def formula(x, w):
        y = pool_2d(conv2d(x, w), (2, 2))
        return [y, mg.grad(y.sum(), w)]

    assert_same(run(formula, x[:0] * 1.0, w * 1.0), [np.zeros((0, 1, 2, 2)), w * 0.0])


MISTAKES = {
    "have 2 channels, and the filters 1": lambda x, w: conv2d(x, w[:, :1]),
    "filter 7 long cannot slide over 5": lambda x, w: conv2d(x, w, filter_dilation=(3, 1)),
    "shape that was declared": lambda x, w: conv2d(x, w, image_shape=(None, 2, 5, 6)),
    "border_mode is 'valid', .* not 'same'": lambda x, w: conv2d(x, w, border_mode="same"),
    "border_mode is 'valid', .* not -1": lambda x, w: conv2d(x, w, border_mode=-1),
    "subsample must be two": lambda x, w: conv2d(x, w, subsample=(0, 1)),
    "input must have 4 axes": lambda x, w: conv2d(x[0], w),
    r"needs an input of shape \(1, 2, 6, 6\)": lambda x, w: transposed(x, w, (1, 2, 8, 8)),
    "ws must be two": lambda x, w: pool_2d(x, 2),
    "pad needs ignore_border": lambda x, w: pool_2d(x, (2, 2), pad=(1, 1)),
    "would hold no pixel": lambda x, w: pool_2d(x, (2, 2), True, pad=(2, 0)),
    "mode is one of": lambda x, w: pool_2d(x, (2, 2), mode="mean"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(MISTAKES[message], np.zeros((1, 2, 5, 5)), np.zeros((2, 2, 3, 3)))
