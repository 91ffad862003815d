import numpy as np
import pytest
import scipy.stats

import minigrad as mg
import minigrad.tensor as T
from minigrad.ops import random
from minigrad.ops.threefry import threefry
from tests.minigrad.helpers import assert_same, run

# Key, counter and result, two words each: the known answers published with Random123.
KNOWN_ANSWERS = [
    [0x00000000, 0x00000000, 0x00000000, 0x00000000, 0x6B200159, 0x99BA4EFE],
    [0xFFFFFFFF, 0xFFFFFFFF, 0xFFFFFFFF, 0xFFFFFFFF, 0x1CB996FC, 0xBB002BE7],
    [0x13198A2E, 0x03707344, 0x243F6A88, 0x85A308D3, 0xC4923A9C, 0x483DF7A0],
]


def test_threefry_gives_the_published_answers(backend):
    key, counter, expected = np.array(KNOWN_ANSWERS, "<u4").view("<i8").T
    assert_same(run(threefry, key, counter), expected)


def draws(seed, backend, size=(300, 70)):
    stream = mg.RandomStreams(seed)
    outputs = [
        stream.uniform(size, -1, 3),
        stream.uniform(size, dtype="float64"),
        stream.binomial(size, p=0.2, dtype="bool"),
        stream.binomial(size, n=5, p=0.3),
        stream.normal(size, 2, 0.5),
    ]
    return stream, mg.function([], outputs, backend=backend)


def test_every_back_end_draws_the_same_numbers(backend):
    (_, f), (_, reference) = draws(7, backend), draws(7, "numpy")
    for _ in range(3):
        found, expected = f(), reference()
        assert_same(found[:-1], expected[:-1], tolerance=0)
        assert_same(found[-1], expected[-1], tolerance=1e-6)


def test_the_distributions():
    wide, unit, mask, count, normal = (x.ravel() for x in draws(1, "numpy")[1]())
    stats = scipy.stats
    fits = [
        stats.kstest(wide, stats.uniform(-1, 4).cdf),
        stats.kstest(unit, stats.uniform().cdf),
        stats.binomtest(mask.sum(), mask.size, 0.2),
        stats.chisquare(np.bincount(count), stats.binom(5, 0.3).pmf(range(6)) * count.size),
        stats.kstest(normal, stats.norm(2, 0.5).cdf),
    ]
    assert min(fit.pvalue for fit in fits) > 1e-3


def test_sites_steps_seeds_and_neighbours_are_independent(backend):
    samples = []
    for seed in 0, 1:
        stream = mg.RandomStreams(seed)
        f = mg.function([], [stream.uniform(10_000) for _ in range(2)])
        samples += f() + f() + f()
    samples.append(np.roll(samples[0], 1))
    assert abs(np.corrcoef(samples) - np.eye(len(samples))).max() < 0.05


def test_one_draw_used_twice_is_one_value(backend):
    u = mg.RandomStreams(0).uniform((20, 20))
    whole, turned = mg.function([], [u + 0, u.T * 2])()
    assert_same(turned, whole.T * 2, tolerance=0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("bits", [0, -1])
def test_the_most_extreme_bits_give_neither_0_nor_1(backend, monkeypatch, dtype, bits):
    monkeypatch.setattr(random, "threefry", lambda key, counter: counter * 0 + bits)
    stream = mg.RandomStreams(0)
    outputs = [stream.uniform(3, dtype=dtype), stream.normal(3, dtype=dtype)]
    outputs += [stream.binomial(3, p=0), stream.binomial(3, p=1)]
    uniform, normal, never, always = mg.function([], outputs)()
    assert ((uniform > 0) & (uniform < 1) & np.isfinite(normal)).all()
    assert not never.any() and always.all()


def test_restoring_the_state_or_the_seed_repeats_the_draws(backend):
    stream, f = draws(3, backend)
    first, state, second = f(), stream.state.get_value(), f()
    stream.state.set_value(state)
    assert_same(f(), second, tolerance=0)
    stream.seed(3)
    assert_same(f(), first, tolerance=0)


def test_only_a_function_that_draws_moves_the_stream():
    stream, other, x = mg.RandomStreams(0), mg.RandomStreams(0), T.vector()
    noise = stream.uniform(x.shape)
    mg.function([x], other.uniform(x.shape))([1])
    mg.function([x], x + noise, givens={noise: x})([1])
    assert stream.state.get_value()[1] == 0
    mg.function([x], noise)([1])
    assert stream.state.get_value()[1] == 1


def test_a_gradient_sees_the_same_mask_as_its_cost(backend):
    x = T.vector()
    dropped = x * mg.RandomStreams(0).binomial(p=0.5 * T.ones_like(x))
    value, gradient = mg.function([x], [dropped, mg.grad(dropped.sum(), x)])(np.ones(100))
    assert 20 < value.sum() < 80
    assert_same(gradient, value)


def test_bad_parameters():
    stream = mg.RandomStreams(0)
    with pytest.raises(ValueError, match="between 0 and 1"):
        stream.binomial(3, p=1.5)
    with pytest.raises(TypeError, match="non-negative integer"):
        stream.binomial(3, n=-1)
    with pytest.raises(TypeError, match="gives floats"):
        stream.uniform(3, dtype="int32")


def test_integers_and_classes_come_up_as_often_as_they_should():
    stream, odds = mg.RandomStreams(0), np.array([[0.2, 0, 0.8], [0.5, 0.5, 0]])
    draws = [stream.random_integers((6000,), -1, 1), stream.multinomial((3000, 2), 2, odds)]
    integers, counts, single = mg.function([], [*draws, stream.multinomial(pvals=odds)])()
    np.testing.assert_allclose(np.bincount(integers + 1), [2000] * 3, rtol=0.06)
    np.testing.assert_allclose(counts.mean(0), 2 * odds, rtol=0.08)
    assert (counts.sum(-1) == 2).all() and single.sum(-1).tolist() == [1, 1]
