"""The back ends. Each turns a specialised program into a plan that runs it."""

from importlib import import_module

from minigrad.backends.interface import Backend, Plan
from minigrad.errors import BackendUnavailable
from minigrad.settings import config

__all__ = ["Backend", "Plan", "create_backend", "resolve_backend"]

BACKENDS: dict[str, str] = {
    "cuda": "minigrad.backends.cuda.backend:CudaBackend",
    "numba": "minigrad.backends.numba.backend:NumbaBackend",
    "numpy": "minigrad.backends.numpy:NumpyBackend",
}
"""Fastest first. Named rather than imported, so that a program pays only for the one it uses."""


def create_backend(name: str) -> Backend:
    if name not in BACKENDS:
        raise ValueError(f"there is no back end {name!r}; choose {', '.join(BACKENDS)} or auto")
    module, _, class_name = BACKENDS[name].partition(":")
    return getattr(import_module(module), class_name)()


def resolve_backend(name: str | None = None) -> str:
    """The back end that `name` stands for, which is sure to be present. "auto" is the fastest."""
    name = name or config.backend
    if name != "auto":
        create_backend(name).require()
        return name
    for candidate in BACKENDS:
        try:
            return resolve_backend(candidate)
        except BackendUnavailable:
            continue
    raise AssertionError("NumPy is always present")
