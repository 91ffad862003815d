"""Whole Jacobians and Hessians: one reverse sweep for each row, in a scan."""

from typing import Any

from minigrad.autodiff.gradient import Variables, checked_wrt, grad, listed
from minigrad.graph import Variable
from minigrad.ops.shapes import flatten, positions, reshape
from minigrad.scanning import scan


def jacobian(
    expression: Variable,
    wrt: Variables,
    consider_constant: Variables | None = None,
    disconnected_inputs: str = "raise",
) -> Any:
    """For each x of `wrt`, an array with the axes of `expression` and then those of x."""
    xs, constants = checked_wrt(wrt, [expression], consider_constant, disconnected_inputs)
    flat = flatten(expression)
    rows, _ = scan(lambda i: grad(flat[i], xs, constants, "ignore"), positions(flat.size))
    pairs = zip(xs, listed(rows), strict=True)
    results = [reshape(matrix, expression.shape + x.shape) for x, matrix in pairs]
    return results[0] if isinstance(wrt, Variable) else results


def hessian(
    cost: Variable,
    wrt: Variables,
    consider_constant: Variables | None = None,
    disconnected_inputs: str = "raise",
) -> Any:
    """For each x of `wrt`, the second derivatives with respect to x alone."""
    xs, constants = checked_wrt(wrt, [cost], consider_constant, disconnected_inputs)
    pairs = zip(xs, grad(cost, xs, constants, "ignore"), strict=True)
    results = [jacobian(g, x, constants, "ignore") for x, g in pairs]
    return results[0] if isinstance(wrt, Variable) else results
