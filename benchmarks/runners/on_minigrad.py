"""minigrad, through gan2014's own trainer, sampler and score where it has them."""

from dataclasses import replace
from types import SimpleNamespace

import gan2014
import minigrad as mg
import minigrad.tensor as T
from benchmarks import tutorials
from benchmarks.runners import Arrays, Job, Problem, formulas
from gan2014.evaluation.sampler import Sampler
from gan2014.models.game import Game
from gan2014.training.trainer import by_name, get_values, set_values

XP = SimpleNamespace(**vars(T), sigmoid=T.nnet.sigmoid, affine=lambda x, w, b: T.dot(x, w) + b)


def gan(problem: Problem, backend: str) -> Job:
    batch = problem["batch"]
    recipe = replace(gan2014.RECIPES["paper"], batch_size=batch)
    trainer = gan2014.Trainer(recipe, gan2014.load_mnist().train, backend=backend)

    def reset() -> None:
        set_values(trainer.state, problem["start"])
        trainer.start_epoch(problem["epoch"])

    def check() -> Arrays:
        for _ in problem["draws"]:
            trainer.step(batch)
        compared = {n: v for n, v in trainer.state.items() if n[:4] in formulas.PARAMETERS}
        return get_values(compared | trainer.loss_sums)

    return Job(lambda: trainer.step(batch), check, reset, trainer.steps.get_value)


def classifier(problem: Problem, backend: str) -> Job:
    named = by_name(mg.shared(value, name=name) for name, value in problem["start"].items())
    parameters = list(named.values())
    velocities = [mg.shared(0 * value) for value in problem["start"].values()]
    x, y = T.matrix("x"), T.lvector("y")
    chances = T.nnet.softmax(formulas.logits(XP, parameters, x))
    loss = -T.mean(T.log(chances)[T.arange(y.shape[0]), y])
    updates = []
    for p, v, gradient in zip(parameters, velocities, mg.grad(loss, parameters), strict=True):
        change = problem["momentum"] * v - problem["rate"] * gradient
        updates += [(v, change), (p, p + change)]
    step = mg.function([x, y], loss, updates=updates, backend=backend)
    inputs, labels = problem["x"], problem["y"]

    def reset() -> None:
        for p, v, value in zip(parameters, velocities, problem["start"].values(), strict=True):
            p.set_value(value)
            v.set_value(0 * value)

    def check() -> Arrays:
        losses = [step(inputs, labels) for _ in range(problem["steps"])]
        return get_values(named) | formulas.numbered(losses)

    return Job(lambda: step(inputs, labels), check, reset)


def formula(problem: Problem, backend: str) -> Job:
    arrays = problem["inputs"]
    inputs = [T.matrix() for _ in arrays]
    f = mg.function(inputs, getattr(formulas, problem["name"])(XP, *inputs), backend=backend)
    return Job(lambda: f(*arrays), lambda: formulas.numbered(f(*arrays)))


def sampling(problem: Problem, backend: str) -> Job:
    model = Game(gan2014.RECIPES["paper"])
    set_values(by_name(model.sampling_parameters), problem["weights"])
    sampler, count = Sampler(model, backend), len(problem["z"])
    return Job(lambda: sampler(count, 0), lambda: {"samples": sampler(count, 0)})


def parzen(problem: Problem, backend: str) -> Job:
    def score() -> Arrays:
        samples, images, sigma = problem["samples"], problem["images"], problem["sigma"]
        result = gan2014.parzen(samples, test=images, sigma=sigma, backend=backend)
        return {"log densities": result.per_image}

    return Job(score, score)


def tutorial(problem: Problem, backend: str) -> Job:
    mg.config.backend = backend
    return tutorials.job(problem)
