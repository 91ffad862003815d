"""The arithmetic that the frameworks share. `xp` holds one framework's array functions.

The peers' MNIST step is tuned by hand, beyond what their autodiff gives: see `game`.
"""

import math
from typing import Any

import numpy as np

from benchmarks.runners import Arrays, Problem

NOISE = math.sqrt(3)
DROPOUT = (784, 0.8), (240, 0.5), (240, 0.5)  # Each D layer's inputs, and the share kept.
LAYERS = [(f"{net}_W{i}", f"{net}_b{i}") for net in "gd" for i in range(3)]
PARAMETERS = [name for layer in LAYERS for name in layer]
PARZEN_BLOCK = 1000


def chain(xp: Any, x: Any, y: Any) -> list[Any]:
    for _ in range(4):
        x = xp.tanh(x * y + 0.5) * 1.5 - xp.sigmoid(x - y) * x * 0.25
        y = xp.sqrt(x * x + 1) - xp.exp(-y * y)
    return [x + y]


def reduce_0(xp: Any, x: Any) -> list[Any]:
    return [x.sum(0), xp.max(x, 0)]


def reduce_1(xp: Any, x: Any) -> list[Any]:
    return [x.sum(1), xp.max(x, 1)]


def logits(xp: Any, parameters: list[Any], x: Any) -> Any:
    for i in range(0, len(parameters), 2):
        x = xp.affine(xp.tanh(x) if i else x, *parameters[i : i + 2])
    return x


def generator(xp: Any, p: dict[str, Any], z: Any) -> list[Any]:
    """The input of each layer, then the images."""
    first = xp.relu(xp.affine(z, p["g_W0"], p["g_b0"]))
    second = xp.relu(xp.affine(first, p["g_W1"], p["g_b1"]))
    return [z, first, second, xp.sigmoid(xp.affine(second, p["g_W2"], p["g_b2"]))]


def game(xp: Any, p: dict[str, Any], x: Any, z: Any, masks: list[Any], n: int) -> tuple[Any, Any]:
    """Both losses, and for each of LAYERS the pair (a, d) whose a.T @ d is its weight's gradient.

    The real and fake rows go through D together. D has one logit a row, so a single backward pass
    serves both losses, each scaling its rows, and only the fake rows go back to the image.
    """
    *g_inputs, fake = generator(xp, p, z)
    scales = [xp.float32(mask) * (1 / keep) for mask, (_, keep) in zip(masks, DROPOUT, strict=True)]
    inputs, winners = [xp.concatenate([x, fake]) * scales[0]], []
    for i in 0, 1:
        pieces = xp.affine(inputs[i], p[f"d_W{i}"], p[f"d_b{i}"]).reshape((2 * n, 5, 240))
        best = xp.max(pieces, 1)
        winners.append(xp.equal(pieces, best[:, None]))
        inputs.append(best * scales[i + 1])
    logit = xp.affine(inputs[2], p["d_W2"], p["d_b2"])
    d_loss = (xp.softplus(-logit[:n]).mean() + xp.softplus(logit[n:]).mean()) * 0.5
    g_loss = xp.softplus(-logit[n:]).mean()

    doubt = xp.sigmoid(-logit)
    by_d = xp.concatenate([-doubt[:n], xp.sigmoid(logit[n:])]) * (0.5 / n)
    by_g = doubt[n:] * (-1 / n)
    d1 = (winners[1] * (p["d_W2"].T * scales[2])[:, None]).reshape((2 * n, 1200))
    d0 = (winners[0] * (xp.back(d1, p["d_W1"]) * scales[1])[:, None]).reshape((2 * n, 1200))
    g2 = xp.back(d0[n:], p["d_W0"]) * (scales[0][n:] * by_g) * (fake * (1 - fake))
    g1 = xp.back(g2, p["g_W2"]) * (g_inputs[2] > 0)
    g0 = xp.back(g1, p["g_W1"]) * (g_inputs[1] > 0)
    deltas = [g0, g1, g2, d0 * by_d, d1 * by_d, by_d]
    return [d_loss, g_loss], list(zip(g_inputs + inputs, deltas, strict=True))


def learning_rate(steps: int) -> float:
    return max(1e-6, 0.1 / 1.000004**steps)


def regroup(state: Arrays, groups: int) -> Arrays:
    """Parameters and velocities, with D's maxout columns read as `groups` groups and transposed.

    240 puts each piece's units side by side, where the peers' maxima vectorise; 5 undoes that.
    """
    return {
        name: array.reshape(-1, groups, 1200 // groups).swapaxes(1, 2).reshape(array.shape)
        if name[0] == "d" and array.shape[-1] == 1200
        else array
        for name, array in state.items()
        if name[:4] in PARAMETERS
    }


def parzen_sums(xp: Any, images: Any, samples: Any, half_lengths: Any, sigma: float) -> Any:
    """For a block of images, the log of the sum of the unnormalised Gaussians."""
    closeness = (xp.back(images, samples) - half_lengths) * sigma**-2
    return xp.logsumexp(closeness, 1) - (images * images).sum(1) * (0.5 * sigma**-2)


def parzen_densities(sums: list[Any], problem: Problem) -> Arrays:
    count, pixels = problem["samples"].shape
    normaliser = math.log(count) + pixels * math.log(problem["sigma"] * math.sqrt(2 * math.pi))
    return {"log densities": np.concatenate(sums) - normaliser}


def numbered(outputs: Any) -> Arrays:
    return {f"output {i}": np.asarray(output) for i, output in enumerate(outputs)}
