"""Checking a symbolic gradient against finite differences."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from minigrad.autodiff.gradient import backpropagate
from minigrad.errors import GradientError
from minigrad.functions import function
from minigrad.graph import Dims, TensorType, Variable
from minigrad.graph.types import Array
from minigrad.ops.elementwise import cast

_RESULTS_TRIED = 100
_GROUPS = 1000
"""The elements of a larger input are moved several at a time."""


def verify_grad(
    fun: Callable[..., Variable],
    pt: Sequence[Any],
    n_tests: int = 2,
    rng: Any = None,
    eps: float = 1e-6,
    abs_tol: float = 1e-6,
    rel_tol: float = 1e-5,
    backend: str | None = None,
) -> None:
    """Raise GradientError unless the gradient of `fun` at the point `pt` is right.

    `fun` takes one variable for each array of `pt`, and may return any shape: each of `n_tests`
    random weightings of its result is checked, by central differences, in float64. Integer arrays
    are passed through unchecked. `rng` is a seed or a NumPy generator.
    """
    point = [np.array(x, "float64" if np.asarray(x).dtype.kind == "f" else None) for x in pt]
    inputs = [Variable(TensorType(x.dtype.name, x.ndim)) for x in point]
    checked = [at for at, x in enumerate(inputs) if x.is_float]
    if not checked:
        raise TypeError("verify_grad needs a float array among the points")
    result = fun(*inputs)
    if not isinstance(result, Variable) or not result.is_float:
        raise TypeError(f"verify_grad needs a function that gives one float variable: {result!r}")
    weights = Variable(TensorType("float64", result.ndim))
    gradients = backpropagate({result: cast(weights, result.dtype)}, [inputs[at] for at in checked])
    forward = function(inputs, result, backend=backend, on_unused_input="ignore")
    backward = function([*inputs, weights], gradients, backend=backend, on_unused_input="ignore")

    rng = rng if hasattr(rng, "uniform") else np.random.default_rng(rng or 0)
    shape = forward(*point).shape
    weightings = [np.asarray(rng.uniform(0.5, 1.5, shape)) for _ in range(n_tests)]
    symbolic = [backward(*point, weighting) for weighting in weightings]

    def mismatch(claimed: float, numeric: float) -> str:
        if abs(claimed - numeric) <= abs_tol + rel_tol * abs(numeric):
            return ""
        return f"is {claimed:.9g}, but finite differences give {numeric:.9g}"

    def unweighted(column: int, element: Dims, slope: Array) -> str:
        """The same failure for one element of the result, whose slope can be checked by hand."""
        for steepest in np.argsort(-np.abs(slope), axis=None)[:_RESULTS_TRIED]:
            alone = np.zeros(shape)
            alone.flat[steepest] = 1
            if text := mismatch(backward(*point, alone)[column][element], slope.flat[steepest]):
                place = tuple(map(int, np.unravel_index(steepest, shape)))
                return f"{text}, for element {place} of the result" if shape else text
        return ""

    def suspects(column: int, x: Array, group: Array) -> Iterator[int]:
        """The elements to check alone. A group that is right along a random line clears its own."""
        if len(group) == 1:
            yield group[0]
            return
        line = rng.uniform(1, 2, len(group)) * np.sign(rng.uniform(-1, 1, len(group)))
        line *= np.maximum(1, np.abs(x.flat[group]))
        slope = _slope(lambda: forward(*point), x, group, line, eps)
        for weighting, gradient in zip(weightings, symbolic, strict=True):
            claimed = gradient[column].flat[group]
            strictest = abs_tol + rel_tol * np.abs(claimed).min()
            if not abs(claimed @ line - (slope * weighting).sum()) <= strictest:
                for half in np.array_split(group, 2):
                    yield from suspects(column, x, half)
                return

    for column, at in enumerate(checked):
        if (found := symbolic[0][column].shape) != point[at].shape:
            raise GradientError(f"input {at} has shape {point[at].shape}, its gradient {found}")
        x = point[at]
        groups = np.array_split(np.arange(x.size), min(x.size, _GROUPS)) if x.size else []
        for place in (one for group in groups for one in suspects(column, x, group)):
            element = tuple(map(int, np.unravel_index(place, x.shape)))
            step = eps * max(1.0, abs(x[element]))
            slope = _slope(lambda: forward(*point), x, place, 1.0, step)
            for weighting, gradient in zip(weightings, symbolic, strict=True):
                if text := mismatch(gradient[column][element], (slope * weighting).sum()):
                    text = unweighted(column, element, slope) or f"{text}, with the result weighted"
                    raise GradientError(f"the gradient of input {at} at element {element} {text}")


def _slope(run: Callable[[], Array], x: Array, places: Any, line: Any, step: float) -> Array:
    """Of `run`, as the elements of `x` at some flat places move along a line."""
    centre = x.flat[places]
    x.flat[places] = centre + step * line
    above = run()
    x.flat[places] = centre - step * line
    below = run()
    x.flat[places] = centre
    return (above - below) / (2 * step)
