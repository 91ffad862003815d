"""Programs of the kind in the Theano tutorials, each of which runs on minigrad or on PyTensor.

A program is a module here with a function ``build(**sizes)``, which returns ``step`` and ``state``.
``step(i)`` trains on minibatch ``i % BATCHES`` and returns the cost; ``state`` names the shared
variables that it changes. The module's docstring is the title of its row, and it may set ``CALLS``,
the number of steps in a timed round.
"""

import builtins
from collections.abc import Callable
from functools import reduce
from importlib import import_module
from itertools import count
from operator import mul
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.runners import Arrays, Job, Problem

NAMES = ["softmax_regression", "mlp", "lenet", "autoencoder", "gradient_penalty", "rbm", "elman"]
CHECKED_STEPS = 4


def fixed_uniform(arange: Callable[..., Any], size: Any, draw: int) -> Any:
    """Scattered numbers between 0 and 1, from integer arithmetic that every library agrees on."""
    numbers = (arange(reduce(mul, size)) + 1) * (7919 + 2 * draw) % 1009
    return ((numbers.astype("float32") + 0.5) / np.float32(1024)).reshape(size)


class FixedStreams:
    """Stands in for random streams while results are compared, since libraries draw differently.

    The nth variable of a stream is ``fixed_uniform(arange, size, n)`` in every call.
    """

    def __init__(self, tensor: Any) -> None:
        self.tensor, self.draws = tensor, count()

    def uniform(self, size: Any, low: Any = 0, high: Any = 1, dtype: str = "float32") -> Any:
        unit = fixed_uniform(self.tensor.arange, tuple(size), next(self.draws))
        return (low + (high - low) * unit).astype(dtype)

    def binomial(self, size: Any, n: int = 1, p: Any = 0.5, dtype: str = "int64") -> Any:
        assert n == 1
        return (self.uniform(size) < p).astype(dtype)


def load(name: str, library: Any = None, fixed_draws: bool = False) -> ModuleType:
    """A program, with `library` answering its imports of minigrad."""

    def redirected(path: str, scope: Any, names: Any, members: Any, level: int) -> Any:
        top, *inner = path.split(".")
        if top != "minigrad":
            return __import__(path, scope, names, members, level)
        if library is None:
            found = __import__(path, scope, names, members, level)
        else:
            found = reduce(getattr, inner, library) if members else library
        if fixed_draws and members and members[0].endswith("RandomStreams"):
            tensor = (library or import_module("minigrad")).tensor
            return SimpleNamespace(**{members[0]: lambda seed=0: FixedStreams(tensor)})
        return found

    program, path = ModuleType(name), Path(__file__).with_name(f"{name}.py")
    vars(program)["__builtins__"] = vars(builtins) | {"__import__": redirected}
    exec(compile(path.read_text(encoding="utf-8"), path, "exec"), vars(program))
    return program


def job(problem: Problem, library: Any = None) -> Job:
    """Its check is the first few costs, and how far those steps move each variable."""

    def built(fixed_draws: bool) -> tuple[Callable[[int], Any], dict[str, Any], Arrays]:
        step, state = load(problem["name"], library, fixed_draws).build(**problem.get("sizes", {}))
        return step, state, {name: x.get_value() for name, x in state.items()}

    def check() -> Arrays:
        step, state, start = built(fixed_draws=True)
        costs = np.array([step(i) for i in range(CHECKED_STEPS)])
        return {name: x.get_value() - start[name] for name, x in state.items()} | {"costs": costs}

    def reset() -> None:
        for name, x in state.items():
            x.set_value(start[name])

    (step, state, start), steps = built(fixed_draws=False), count()
    return Job(lambda: step(next(steps)), check, reset)
