"""The back ends. Each turns a specialised program into a plan that runs it."""

from importlib import import_module

from minigrad.backends.interface import Backend, Plan
from minigrad.errors import BackendUnavailable
from minigrad.settings import config

__all__ = ["Backend", "Plan", "create_backend", "register_backend", "resolve_backend"]

BACKENDS: dict[str, str] = {
    "cuda": "minigrad.backends.cuda.backend:CudaBackend",
    "numba": "minigrad.backends.numba.backend:NumbaBackend",
    "numpy": "minigrad.backends.numpy:NumpyBackend",
}
"""Fastest first. Named rather than imported, so that a program pays only for the one it uses."""
_registered: dict[str, type[Backend]] = {}


def register_backend(name: str, backend: type[Backend]) -> None:
    """Make ``backend=name`` mean a subclass of Backend. "auto" never picks it."""
    if name in BACKENDS or name == "auto":
        raise ValueError(f"the name {name!r} is minigrad's own; choose another")
    if not (isinstance(backend, type) and issubclass(backend, Backend)):
        raise TypeError(f"a back end is a subclass of minigrad.Backend, not {backend!r}")
    _registered[name] = backend


def create_backend(name: str) -> Backend:
    if name in _registered:
        return _registered[name]()
    if name not in BACKENDS:
        choices = ", ".join([*BACKENDS, *_registered])
        raise ValueError(f"there is no back end {name!r}; choose {choices} or auto")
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
