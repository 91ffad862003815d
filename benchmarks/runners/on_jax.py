"""JAX: one jitted call a step, with its state donated. XLA flushes subnormals on a CPU."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import gan2014
from benchmarks.runners import Arrays, Job, Problem, formulas, lenet
from benchmarks.runners.formulas import DROPOUT, LAYERS, NOISE, PARZEN_BLOCK

jax.config.update("jax_default_matmul_precision", "highest")  # A GPU would use TF32.
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
XP = SimpleNamespace(
    **{name: getattr(jnp, name) for name in ("tanh", "exp", "sqrt", "max", "equal", "concatenate")},
    **{name: getattr(jax.nn, name) for name in ("relu", "sigmoid", "softplus", "logsumexp")},
    float32=jnp.float32,
    affine=lambda x, w, b: x @ w + b,
    back=lambda d, w: d @ w.T,
)


def put(arrays: Any, device: str) -> Any:
    """Copies, since on a CPU a donated buffer could otherwise be the problem's own array."""
    return jax.device_put(jax.tree.map(np.array, arrays), jax.devices(device)[0])


def gan(problem: Problem, device: str = "cpu") -> Job:
    n, momentum = problem["batch"], problem["momentum"]
    data = put((gan2014.load_mnist().train.reshape(-1, 784), problem["order"]), device)
    state: dict[str, Any] = {}

    def draw(steps: Any) -> list[Any]:
        key = jax.random.key(0)  # On a CPU, Threefry is quicker than "rbg".
        z_key, *keys = jax.random.split(jax.random.fold_in(key, steps), 4)
        z = jax.random.uniform(z_key, (n, 100), minval=-NOISE, maxval=NOISE)
        masks = []
        for k, (width, keep) in zip(keys, DROPOUT, strict=True):
            # Each random word gives two elements 16 bits each.
            words = jax.random.bits(k, (2 * n, width // 2), jnp.uint32)
            bits = jax.lax.bitcast_convert_type(words, jnp.uint16).reshape(2 * n, width)
            masks.append(bits < round(keep * 2**16))
        return [z, *masks]

    @partial(jax.jit, donate_argnums=0)
    def step(old: Any, images: Any, order: Any, draws: Any = None) -> Any:
        z, *masks = draws or draw(old["steps"])
        x = images[jax.lax.dynamic_slice(order, [old["position"]], [n])] / jnp.float32(255)
        losses, pairs = formulas.game(XP, old, x, z, masks, n)
        gradients = {}
        for (weight, bias), (a, d) in zip(LAYERS, pairs, strict=True):
            gradients |= {weight: a.T @ d, bias: d.sum(0)}
        rate = jnp.maximum(1e-6, 0.1 * jnp.exp(old["steps"] * -np.log(1.000004)))
        new = {"steps": old["steps"] + 1, "position": old["position"] + n}
        new |= {"d_loss": old["d_loss"] + losses[0], "g_loss": old["g_loss"] + losses[1]}
        for name, gradient in gradients.items():
            change = momentum * old[f"{name}_velocity"] - rate * gradient
            new |= {f"{name}_velocity": change, name: old[name] + change}
        return new

    def reset() -> None:
        counters = {"steps": np.int32(problem["start"]["steps"]), "position": np.int32(0)}
        sums = {"d_loss": np.float32(0), "g_loss": np.float32(0)}
        state.update(put(formulas.regroup(problem["start"], 240) | counters | sums, device))

    def check() -> Arrays:
        for draws in problem["draws"]:
            state.update(step(state, *data, draws))
        arrays = jax.tree.map(np.array, state)
        return formulas.regroup(arrays, 5) | {name: arrays[name] for name in ("d_loss", "g_loss")}

    def wait() -> None:
        jax.block_until_ready(state)

    parts = {"step": step, "state": state, "data": data}
    return Job(lambda: state.update(step(state, *data)), check, reset, wait, parts)


def classifier(problem: Problem, device: str = "cpu") -> Job:
    x, y = put((problem["x"], problem["y"]), device)
    state: Any = None

    def cross_entropy(parameters: Any, x: Any, y: Any) -> Any:
        logs = jax.nn.log_softmax(formulas.logits(XP, parameters, x))
        return -(logs * jax.nn.one_hot(y, logs.shape[1])).sum() / len(y)

    @partial(jax.jit, donate_argnums=0)
    def step(old: Any, x: Any, y: Any) -> Any:
        parameters, velocities = old
        loss, gradients = jax.value_and_grad(cross_entropy)(parameters, x, y)
        velocities = jax.tree.map(
            lambda v, g: problem["momentum"] * v - problem["rate"] * g, velocities, gradients
        )
        return (jax.tree.map(jnp.add, parameters, velocities), velocities), loss

    def call() -> Any:
        nonlocal state
        state, loss = step(state, x, y)
        return loss

    def reset() -> None:
        nonlocal state
        values = list(problem["start"].values())
        state = put((values, [0 * value for value in values]), device)

    def check() -> Arrays:
        losses = formulas.numbered([call() for _ in range(problem["steps"])])
        return dict(zip(problem["start"], map(np.array, state[0]), strict=True)) | losses

    return Job(call, check, reset, lambda: jax.block_until_ready(state))


def formula(problem: Problem, device: str = "cpu") -> Job:
    arrays = put(problem["inputs"], device)
    f = jax.jit(partial(getattr(formulas, problem["name"]), XP))
    return Job(lambda: jax.block_until_ready(f(*arrays)), lambda: formulas.numbered(f(*arrays)))


def sampling(problem: Problem, device: str = "cpu") -> Job:
    weights, shape = put(problem["weights"], device), problem["z"].shape

    @jax.jit
    def sample(weights: Any, seed: Any, z: Any = None) -> Any:
        if z is None:
            z = jax.random.uniform(jax.random.key(seed), shape, minval=-NOISE, maxval=NOISE)
        return formulas.generator(XP, weights, z)[-1]

    return Job(
        lambda: np.asarray(sample(weights, 0)),
        lambda: {"samples": np.asarray(sample(weights, 0, problem["z"]))},
    )


def parzen(problem: Problem, device: str = "cpu") -> Job:
    """From arrays on the host to scores on the host."""

    @jax.jit
    def sums(images: Any, samples: Any) -> Any:
        half_lengths = (samples * samples).sum(1) / 2
        return jax.lax.map(
            lambda block: formulas.parzen_sums(XP, block, samples, half_lengths, problem["sigma"]),
            images.reshape(-1, PARZEN_BLOCK, images.shape[1]),
        )

    def score() -> Arrays:
        arrays = jax.device_put((problem["images"], problem["samples"]), jax.devices(device)[0])
        return formulas.parzen_densities(list(np.asarray(sums(*arrays))), problem)

    return Job(score, score)


tutorial = lenet.in_jax  # The only one that is timed beside JAX.
