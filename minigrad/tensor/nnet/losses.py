"""Cross-entropies. Of a sigmoid or a softmax they stay finite, by the rules of stability."""

from typing import Any

from minigrad.graph import Variable
from minigrad.graph.origin import current_origin
from minigrad.ops.elementwise import as_variable
from minigrad.ops.scalars import log, sigmoid
from minigrad.ops.shapes import positions, reshape


def binary_crossentropy(output: Any, target: Any) -> Variable:
    output, target = as_variable(output), as_variable(target)
    return -(target * log(output) + (1 - target) * log(1 - output))


def sigmoid_binary_crossentropy(output: Any, target: Any) -> Variable:
    """As `binary_crossentropy`, for an `output` that has yet to pass through a sigmoid."""
    return binary_crossentropy(sigmoid(output), target)


def categorical_crossentropy(coding_dist: Any, true_dist: Any) -> Variable:
    """Along the last axis. The truth is a distribution too, or else the number of a class."""
    p, truth = as_variable(coding_dist), as_variable(true_dist)
    if truth.ndim == p.ndim:
        return -(truth * log(p)).sum(-1)
    if truth.ndim != p.ndim - 1 or truth.is_float:
        raise TypeError(
            f"the truth for {p.type} needs as many axes, or integers with one fewer, and is "
            f"{truth.type}\n  built at {current_origin()}"
        )
    rows = reshape(positions(truth.size), p.shape[:-1])  # fails unless each row has its label
    table = p if p.ndim == 2 else reshape(p, [truth.size, p.shape[-1]])
    return -log(table[rows, truth])
