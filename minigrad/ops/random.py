"""Random draws, as ordinary elementwise arithmetic on a counter."""

import math
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad.absent import missing
from minigrad.graph import Constant, Variable, shared
from minigrad.graph.text import Abbreviation
from minigrad.graph.types import FLOATS, dtype_name
from minigrad.ops.cumulative import cumsum
from minigrad.ops.elementwise import as_variable, cast
from minigrad.ops.scalars import cos, eq, log, sqrt
from minigrad.ops.shapes import as_sizes, broadcast_to, expand_dims, positions, product_of, reshape
from minigrad.ops.threefry import derive_key, threefry

iterations: ContextVar[tuple[Variable, ...]] = ContextVar("iterations", default=())
"""The step number of each scan whose step is being built, which makes its draws differ."""


class RandomStreams:
    """A source of random variables.

    Each number is a pure function of the seed, the step, which draw of this stream it belongs to
    and its position there. `state` holds the key and the step. A function that draws from the
    stream moves it on by one step a call, and nothing else does, so saving it is saving all.

    `size` may be left out if the parameters have the wanted shape.
    """

    def __init__(self, seed: int = 0) -> None:
        self.state = shared(np.zeros(2, "int64"), name="random_state")
        self.state.default_update = self.state + positions(2)
        self._step_key = threefry(self.state[0], self.state[1])
        self._draws = 0
        self.seed(seed)

    def seed(self, seed: int) -> None:
        """Start again from step 0, with a new seed."""
        self.state.set_value(np.array([derive_key(seed), 0]))

    def uniform(
        self, size: Any = None, low: Any = 0.0, high: Any = 1.0, dtype: DTypeLike | None = None
    ) -> Variable:
        dtype, sizes = _float_dtype(dtype), _sizes(size, low, high)
        low, high = cast(low, dtype), cast(high, dtype)
        unit = self._abbreviated("uniform", self._unit(sizes, dtype), sizes)
        return broadcast_to(low + (high - low) * unit, sizes)

    def normal(
        self, size: Any = None, avg: Any = 0.0, std: Any = 1.0, dtype: DTypeLike | None = None
    ) -> Variable:
        """By the Box-Muller transform."""
        dtype, sizes = _float_dtype(dtype), _sizes(size, avg, std)
        radius = sqrt(-2 * log(self._unit(sizes, dtype)))
        standard = radius * cos(2 * math.pi * self._unit(sizes, dtype))
        standard = self._abbreviated("normal", standard, sizes)
        return broadcast_to(cast(avg, dtype) + cast(std, dtype) * standard, sizes)

    def binomial(
        self, size: Any = None, n: int = 1, p: Any = 0.5, dtype: DTypeLike = "int64"
    ) -> Variable:
        """The number of successes in `n` trials, each of which is drawn."""
        if not isinstance(n, int | np.integer) or n < 0:
            raise TypeError(f"binomial needs a plain non-negative integer n, not {n!r}")
        if not isinstance(p, Variable) and not np.all((np.asarray(p) >= 0) & (np.asarray(p) <= 1)):
            raise ValueError(f"binomial needs a probability between 0 and 1, not {p}")
        sizes = _sizes(size, p)
        if n == 1:
            successes = self._abbreviated("uniform", self._unit(sizes, "float32"), sizes) < p
        else:
            trials = as_sizes([*sizes, n])
            unit = self._abbreviated("uniform", self._unit(trials, "float32"), trials)
            successes = (unit < expand_dims(p, -1)).sum(-1)
        return broadcast_to(cast(successes, dtype), sizes)

    def random_integers(
        self, size: Any = (), low: Any = 0, high: Any = 1, dtype: DTypeLike = "int64"
    ) -> Variable:
        """From `low` to `high`, both included."""
        unit = self.uniform(size, dtype="float64")
        return cast(low + cast(unit * (as_variable(high) - low + 1), "int64"), dtype)

    def multinomial(
        self, size: Any = None, n: int = 1, pvals: Any = (0.5, 0.5), dtype: DTypeLike = "int64"
    ) -> Variable:
        """How often each class along the last axis of `pvals` comes up in `n` trials."""
        bounds = cumsum(pvals, -1)
        bounds = expand_dims(bounds / bounds[..., -1:], -2)  # so rounding leaves no gap at the top
        sizes = bounds.shape[:-2] if size is None else as_sizes(size)
        classes = (self.uniform([*sizes, n, 1], dtype="float32") >= bounds).sum(-1, keepdims=True)
        return cast(eq(classes, positions(bounds.shape[-1])).sum(-2), dtype)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise missing("RandomStreams", name)

    def _abbreviated(self, name: str, draw: Variable, sizes: list[Variable]) -> Variable:
        """So that a printed graph has one line for it."""
        return Abbreviation(f"{name}{{{self._draws}}}")(draw, self.state, *sizes)

    def _unit(self, sizes: list[Variable], dtype: str) -> Variable:
        """Uniform between 0 and 1, and never either, so that its logarithm is finite."""
        self._draws += 1
        draw = Constant(np.array(self._draws, "int64"), literal=False)  # draws share kernels
        key = threefry(self._step_key, draw)
        for iteration in iterations.get():
            key = threefry(key, iteration)
        bits = threefry(key, reshape(positions(product_of(sizes)), sizes))
        digits = int(np.finfo(dtype).nmant)
        whole = cast(bits, "int32" if dtype == "float32" else "int64") & (2**digits - 1)
        return (cast(whole, dtype) + 0.5) * 2.0**-digits


def _float_dtype(dtype: DTypeLike | None) -> str:
    if (name := dtype_name(dtype)) not in FLOATS:
        raise TypeError(f"this distribution gives floats, not {name}")
    return name


def _sizes(size: Any, first: Any, second: Any = 0) -> list[Variable]:
    return as_sizes((as_variable(first) + as_variable(second)).shape if size is None else size)
