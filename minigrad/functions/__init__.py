"""`function`: from outputs and updates to something that can be called."""

from minigrad.functions.callable import Function, function

__all__ = ["Function", "function"]
