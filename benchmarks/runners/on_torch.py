"""PyTorch, eager or under torch.compile, with in-place updates."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

import gan2014
from benchmarks.runners import Arrays, Job, Problem, formulas, lenet
from benchmarks.runners.formulas import DROPOUT, LAYERS, NOISE, PARZEN_BLOCK

torch.set_flush_denormal(True)  # Before any thread starts, so that all of them inherit it.
# MKL, the default, is slow on other makers' CPUs, so there large products go to PyTorch's oneDNN.
USE_ONEDNN = "AuthenticAMD" in Path("/proc/cpuinfo").read_text()


def onednn_linear(x: Any, w: Any, bias: Any) -> Any:
    return torch.ops.mkldnn._linear_pointwise(x, w, bias, "none", [], "")


# torch.compile takes that op only with constant weights, so it gets it under another name.
torch.library.define("benchmarks::linear", "(Tensor x, Tensor w, Tensor? bias) -> Tensor")
torch.library.impl("benchmarks::linear", "cpu", onednn_linear)
torch.library.register_fake("benchmarks::linear", lambda x, w, _: x.new_empty(len(x), len(w)))


def suits_onednn(x: Any, w: Any) -> bool:
    return USE_ONEDNN and x.is_cpu and len(x) * w.numel() > 1_000_000


def linear(x: Any, w: Any, bias: Any = None) -> Any:
    """x @ w.T + bias."""
    if not suits_onednn(x, w):
        return F.linear(x, w, bias)
    op = torch.ops.benchmarks.linear if torch.compiler.is_compiling() else onednn_linear
    return op(x, w, bias)


XP = SimpleNamespace(
    **{name: getattr(torch, name) for name in ("tanh", "exp", "sqrt", "sigmoid", "logsumexp")},
    relu=torch.relu_,
    softplus=F.softplus,
    max=torch.amax,
    equal=torch.eq,
    concatenate=torch.cat,
    float32=lambda x: x.float(),
    affine=lambda x, w, b: linear(x, w.T, b),
    back=linear,
)


def descend(layer: list[Any], a: Any, d: Any, rate: Any, momentum: float) -> None:
    """Update a layer's weight, bias and their velocities. The weight's gradient is a.T @ d."""
    weight, bias, v, u = layer
    if torch.compiler.is_compiling():
        v.mul_(momentum).sub_(rate * linear(a.T, d.T))
    elif suits_onednn(a, weight):
        torch.add(linear(a.T * -rate, d.T), v, alpha=momentum, out=v)
    elif torch.is_tensor(rate):  # As alpha, it would be fetched from a GPU.
        v.addmm_(a.T, d * -rate, beta=momentum)
    else:
        v.addmm_(a.T, d, beta=momentum, alpha=-rate)
    weight.add_(v)
    bias.add_(u.mul_(momentum).sub_(rate * d.sum(0)))


def prepare(function: Any, compiled: bool) -> Any:
    return torch.compile(function, fullgraph=True, dynamic=False) if compiled else function


def to_numpy(tensors: dict[str, Any]) -> Arrays:
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


def waiter(device: str) -> Any:
    return getattr(torch, torch.device(device).type).synchronize


def gan(problem: Problem, compiled: bool = False, device: str = "cpu") -> Job:
    put = partial(torch.tensor, device=device)
    n, momentum = problem["batch"], problem["momentum"]
    images, order = put(gan2014.load_mnist().train.reshape(-1, 784)), put(problem["order"])
    start = formulas.regroup(problem["start"], 240)
    start |= {name: np.zeros((), np.float32) for name in ("d_loss", "g_loss")}
    state = {name: put(array) for name, array in start.items()}
    words = [torch.empty(2 * n, w // 4, dtype=torch.int64, device=device) for w, _ in DROPOUT]
    rate_tensor = put(0.0)  # A Python float that changes would be compiled in.
    taken = 0

    def draw() -> list[Any]:
        z = torch.empty(n, 100, device=device).uniform_(-NOISE, NOISE)
        # Each random word gives four elements 16 bits each.
        return [z] + [
            word.random_(-(2**63), None).view(torch.int16) < round((keep - 0.5) * 2**16)
            for word, (_, keep) in zip(words, DROPOUT, strict=True)
        ]

    def update(rows: Any, rate: Any, z: Any, *masks: Any) -> None:
        losses, pairs = formulas.game(XP, state, images[rows] / 255, z, list(masks), n)
        state["d_loss"].add_(losses[0])
        state["g_loss"].add_(losses[1])
        for names, (a, d) in zip(LAYERS, pairs, strict=True):
            layer = [state[name + suffix] for suffix in ("", "_velocity") for name in names]
            descend(layer, a, d, rate, momentum)

    step = prepare(update, compiled)

    def call(draws: Any = None) -> None:
        nonlocal taken
        rate = formulas.learning_rate(int(problem["start"]["steps"]) + taken)
        rows = order[taken * n : (taken + 1) * n]
        step(rows, rate_tensor.fill_(rate) if compiled else rate, *(draws or draw()))
        taken += 1

    def reset() -> None:
        nonlocal taken
        taken = 0
        for name, array in start.items():
            state[name].copy_(put(array))

    def check() -> Arrays:
        for draws in problem["draws"]:
            call([put(array) for array in draws])
        arrays = to_numpy(state)
        return formulas.regroup(arrays, 5) | {name: arrays[name] for name in ("d_loss", "g_loss")}

    parts = {"update": update, "draw": draw, "order": order, "state": state}
    return Job(call, check, reset, waiter(device), parts)


def classifier(problem: Problem, compiled: bool = False, device: str = "cpu") -> Job:
    put = partial(torch.tensor, device=device)
    x, y, rate, momentum = (
        put(problem["x"]),
        put(problem["y"]),
        problem["rate"],
        problem["momentum"],
    )
    parameters = [put(value) for value in problem["start"].values()]
    velocities = [torch.zeros_like(p) for p in parameters]

    def update(x: Any, y: Any) -> Any:
        """Differentiated by hand, since autograd cannot pass through oneDNN's products."""
        inputs = [x]
        for i in range(0, len(parameters) - 2, 2):
            inputs.append(XP.affine(inputs[-1], *parameters[i : i + 2]).tanh_())
        logs = XP.affine(inputs[-1], *parameters[-2:]).log_softmax(1)
        d = (logs.exp() - F.one_hot(y, logs.shape[1])) / len(y)
        for i in reversed(range(0, len(parameters), 2)):
            a = inputs.pop()
            below = torch.ops.aten.tanh_backward(linear(d, parameters[i]), a) if i else None
            descend(parameters[i : i + 2] + velocities[i : i + 2], a, d, rate, momentum)
            d = below
        return F.nll_loss(logs, y)

    step = prepare(update, compiled)

    def reset() -> None:
        for p, v, value in zip(parameters, velocities, problem["start"].values(), strict=True):
            p.copy_(put(value))
            v.zero_()

    def check() -> Arrays:
        losses = formulas.numbered([step(x, y).cpu() for _ in range(problem["steps"])])
        return to_numpy(dict(zip(problem["start"], parameters, strict=True))) | losses

    return Job(lambda: step(x, y), check, reset, waiter(device))


def formula(problem: Problem, compiled: bool = False, device: str = "cpu") -> Job:
    arrays = [torch.tensor(array, device=device) for array in problem["inputs"]]
    f = partial(prepare(getattr(formulas, problem["name"]), compiled), XP, *arrays)
    return Job(f, lambda: formulas.numbered(out.cpu() for out in f()), wait=waiter(device))


def sampling(problem: Problem, compiled: bool = False, device: str = "cpu") -> Job:
    weights = {name: torch.tensor(w, device=device) for name, w in problem["weights"].items()}
    z = torch.tensor(problem["z"], device=device)
    sample = prepare(lambda z: formulas.generator(XP, weights, z)[-1], compiled)
    return Job(
        lambda: sample(torch.empty_like(z).uniform_(-NOISE, NOISE)).cpu(),
        lambda: to_numpy({"samples": sample(z)}),
    )


def parzen(problem: Problem, compiled: bool = False, device: str = "cpu") -> Job:
    """From arrays on the host to scores on the host."""
    sums = prepare(formulas.parzen_sums, compiled)

    def score() -> Arrays:
        images, samples = (torch.from_numpy(problem[n]).to(device) for n in ("images", "samples"))
        half_lengths = (samples * samples).sum(1) / 2
        blocks = images.split(PARZEN_BLOCK)
        parts = [sums(XP, block, samples, half_lengths, problem["sigma"]) for block in blocks]
        return formulas.parzen_densities([part.cpu().numpy() for part in parts], problem)

    return Job(score, score)


tutorial = lenet.in_torch  # The only one that is timed beside PyTorch.
