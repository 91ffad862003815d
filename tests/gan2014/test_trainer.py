from dataclasses import replace

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from gan2014 import RECIPES, BackendMismatch, Dense, Diverged, InputError, Recipe, Trainer
from gan2014.models.game import Game
from gan2014.models.layers import dropout
from gan2014.training.crosscheck import check_against_numpy
from gan2014.training.trainer import get_values


def everything(trainer):
    return get_values(trainer.state | trainer.epoch_state)


def test_the_papers_networks_have_their_sizes_and_initial_ranges(mnist):
    values = get_values(Trainer("paper", mnist.train[:200], backend="numpy").state)
    for player, limit, shapes in [
        ("g", 0.05, [(100, 1200), (1200, 1200), (1200, 784)]),
        ("d", 0.005, [(784, 1200), (240, 1200), (240, 1)]),
    ]:
        for i, shape in enumerate(shapes):
            weight = values[f"{player}_W{i}"]
            assert (weight.shape, weight.dtype) == (shape, "float32")
            assert abs(weight).max() == pytest.approx(limit, rel=0.03)


def test_dropout_keeps_its_share_and_the_mean(backend):
    x = T.matrix("x")
    f = mg.function([x], dropout(x, 0.8, mg.RandomStreams(0)), backend=backend)
    result = f(np.ones((200, 500), "float32"))
    assert set(np.unique(result)) == {0, 1.25}
    assert result.mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("noise", ["uniform", "normal"])
def test_noise_has_unit_variance(recipe, noise):
    game = Game(replace(recipe, noise=noise, generator=(Dense(8, "linear", 0),)))
    game.generator.weights[0].set_value(np.eye(8))
    count = T.lscalar("n")
    z = mg.function([count], game.generate(count, mg.RandomStreams(0)))(5000)
    assert (z.mean(), z.var()) == pytest.approx((0, 1), abs=0.03)
    assert (abs(z).max() < 1.74) == (noise == "uniform")


@pytest.mark.parametrize("logit", [-500.0, 500.0])
def test_the_losses_stay_finite_when_the_discriminator_is_certain(recipe, small, backend, logit):
    trainer = Trainer(recipe, small.train, backend=backend)
    trainer.state["d_b2"].set_value(np.array([logit]))
    trainer.step(50)
    assert trainer.loss_sums["d_loss"].get_value() == pytest.approx(250, abs=1)
    assert all(np.isfinite(value).all() for value in everything(trainer).values())


def test_each_epoch_visits_every_image_in_a_new_order(recipe, small):
    trainer = Trainer(recipe, small.train, backend="numpy")
    orders = []
    for epoch in 1, 2:
        losses = trainer.run_epoch(epoch)
        orders.append(trainer.order.get_value().tolist())
        assert sorted(orders[-1]) == list(range(230))
        assert trainer.position.get_value() == 230
        assert losses["d_loss"] == pytest.approx(np.log(2), abs=0.1)
    assert orders[0] != orders[1]
    assert trainer.steps.get_value() == 10


def test_divergence_names_its_step(recipe, small, backend):
    trainer = Trainer(recipe, small.train, backend=backend)
    trainer.run_epoch(1)

    def poison():
        if trainer.steps.get_value() == 7:
            trainer.state["d_b2"].set_value(np.array([np.nan]))

    with pytest.raises(Diverged, match="step 8, in epoch 2"):
        trainer.run_epoch(2, poison)


def test_checking_and_timing_leave_no_trace(recipe, small, backend):
    trainer = Trainer(recipe, small.train, backend=backend)
    trainer.run_epoch(1)
    before = everything(trainer)
    check_against_numpy(trainer)
    assert trainer.seconds_per_epoch() > 0
    np.testing.assert_equal(everything(trainer), before)


@pytest.mark.parametrize("frozen", ["steps", "momentum", "random", "position"])
def test_the_check_catches_a_value_frozen_by_replay(recipe, small, frozen):
    trainer = Trainer(recipe, small.train, backend="numpy")
    before = everything(trainer)
    variable, honest_step = (trainer.state | trainer.epoch_state)[frozen], trainer.step

    def step(count):
        # The step reads the old value, yet the variable seems to advance as it should.
        current = variable.get_value()
        variable.set_value(before[frozen])
        honest_step(count)
        variable.set_value(current + (variable.get_value() - before[frozen]))

    trainer.step = step
    with pytest.raises(BackendMismatch, match="d_W0"):
        check_against_numpy(trainer)
    np.testing.assert_equal(everything(trainer), before)


def test_an_altered_recipe_is_not_called_the_papers():
    paper = RECIPES["paper"]
    assert Recipe.from_dict(paper.to_dict()) == paper
    assert paper.label == "paper"
    assert replace(paper, learning_rate=0.2).label == "custom"


def test_impossible_recipes_are_refused(recipe, mnist):
    with pytest.raises(InputError, match=r"49 values.*\(28, 28\)"):
        Trainer(recipe, mnist.train[:10])
    with pytest.raises(InputError, match="one sigmoid unit"):
        replace(recipe, discriminator=recipe.discriminator[:-1])
    with pytest.raises(InputError, match="marginals"):
        replace(recipe, generator=recipe.generator[::-1])
    with pytest.raises(InputError, match="batch_size"):
        replace(recipe, batch_size=0)
    with pytest.raises(InputError, match="choose from paper"):
        Trainer("papr", mnist.train[:10])
    with pytest.raises(InputError, match="optimiser must be 'sgd' or 'adam'"):
        replace(recipe, optimiser="Adam")
    with pytest.raises(InputError, match="needs updates='alternating'"):
        replace(recipe, discriminator_steps=2)
