"""The LeNet tutorial in JAX and in PyTorch, with channels last, which both are fastest with."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from benchmarks.runners import Arrays, Job, Problem
from benchmarks.tutorials import CHECKED_STEPS, lenet
from benchmarks.tutorials.data import BATCHES


def _job(
    step: Callable[[int], Any], get: Callable[[], Arrays], put: Callable[[Arrays], Any]
) -> Job:
    """Neither library flips its filters, so both keep them flipped."""

    def flipped(arrays: Arrays) -> Arrays:
        return {k: (x[..., ::-1, ::-1] if x.ndim == 4 else x).copy() for k, x in arrays.items()}

    def check() -> Arrays:
        put(flipped(start))
        costs = np.array([step(i % BATCHES) for i in range(CHECKED_STEPS)])
        return {name: x - start[name] for name, x in flipped(get()).items()} | {"costs": costs}

    start, steps = lenet.start(), count()
    return Job(lambda: step(next(steps) % BATCHES), check, lambda: put(flipped(start)))


def in_jax(problem: Problem) -> Job:
    import jax
    import jax.numpy as jnp

    images, labels = lenet.data()
    xs, ys = (list(map(jnp.array, np.split(a, BATCHES))) for a in (images[:, 0, ..., None], labels))
    state: dict[str, Any] = {}

    def cost(p: dict[str, Any], h: Any, y: Any) -> Any:
        for w, b in (p["w1"], p["b1"]), (p["w2"], p["b2"]):
            h = jax.lax.conv_general_dilated(
                h, w, (1, 1), "VALID", dimension_numbers=("NHWC", "OIHW", "NHWC")
            )
            n, rows, columns, channels = h.shape
            h = jnp.tanh(h.reshape(n, rows // 2, 2, columns // 2, 2, channels).max((2, 4)) + b)
        h = jnp.tanh(h.transpose(0, 3, 1, 2).reshape(len(h), -1) @ p["w3"] + p["b3"])
        logs = jax.nn.log_softmax(h @ p["w4"] + p["b4"])
        return -(logs * jax.nn.one_hot(y, 10)).sum() / len(y)

    @partial(jax.jit, donate_argnums=0)
    def train(old: dict[str, Any], x: Any, y: Any) -> Any:
        value, gradients = jax.value_and_grad(cost)(old, x, y)
        return jax.tree.map(lambda p, g: p - lenet.RATE * g, old, gradients), value

    def step(batch: int) -> float:
        new, value = train(state, xs[batch], ys[batch])
        state.update(new)
        return float(value)

    return _job(
        step,
        lambda: jax.tree.map(np.array, state),
        lambda arrays: state.update(jax.tree.map(jnp.array, arrays)),
    )


def in_torch(problem: Problem, compiled: bool = False) -> Job:
    import torch
    import torch.nn.functional as F

    def tensor(array: np.ndarray) -> Any:
        x = torch.tensor(array)
        return x.to(memory_format=torch.channels_last) if x.ndim == 4 else x

    images, labels = lenet.data()
    xs, ys = (list(map(tensor, np.split(a, BATCHES))) for a in (images, labels.astype("int64")))
    p = {name: tensor(x).requires_grad_() for name, x in lenet.start().items()}
    optimizer = torch.optim.SGD(p.values(), lenet.RATE, fused=True)

    def cost(h: Any, y: Any) -> Any:
        for w, b in (p["w1"], p["b1"]), (p["w2"], p["b2"]):
            h = torch.tanh(F.max_pool2d(F.conv2d(h, w), 2) + b[:, None, None])
        h = torch.tanh(torch.addmm(p["b3"], h.flatten(1), p["w3"]))
        return F.cross_entropy(torch.addmm(p["b4"], h, p["w4"]), y)

    forward = torch.compile(cost, fullgraph=True, dynamic=False) if compiled else cost

    def step(batch: int) -> float:
        optimizer.zero_grad()
        value = forward(xs[batch], ys[batch])
        value.backward()
        optimizer.step()
        return float(value.item())

    return _job(
        step,
        lambda: {name: x.detach().numpy() for name, x in p.items()},
        lambda arrays: [p[name].data.copy_(tensor(x)) for name, x in arrays.items()],
    )
