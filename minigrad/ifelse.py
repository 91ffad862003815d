"""Theano's ``ifelse``, except that both branches are computed."""

from typing import Any

from minigrad.graph.origin import current_origin
from minigrad.ops.elementwise import as_variable
from minigrad.ops.joining import stack
from minigrad.ops.scalars import switch


def ifelse(condition: Any, then_branch: Any, else_branch: Any, name: str | None = None) -> Any:
    """The branches are variables of one shape, or lists of such."""
    if as_variable(condition).ndim:
        raise TypeError(f"ifelse needs a scalar condition; see switch\n  at {current_origin()}")
    if isinstance(then_branch, list | tuple):
        return [ifelse(condition, *pair) for pair in zip(then_branch, else_branch, strict=True)]
    shape = stack([then_branch, else_branch]).shape[1:]  # which fails unless they have one
    return switch(condition, then_branch, else_branch).reshape(shape)
