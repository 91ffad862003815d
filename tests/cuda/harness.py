"""`with cuda_device():` makes backend="cuda" work, on a GPU or else on the host's stand-in."""

import shutil
import sys
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from unittest.mock import patch

import pytest

import minigrad as mg
from minigrad.backends.cuda import backend
from tests.cuda import nvrtc
from tests.cuda.host import cublas, cupy

NEED_CUPY = [f"minigrad.backends.cuda.{name}" for name in ("blas", "device", "plan")]


@cache
def has_gpu():
    try:
        mg.resolve_backend("cuda")
    except mg.BackendUnavailable:
        return False
    return True


@contextmanager
def cuda_device():
    """Yields CuPy, or what stands in for it."""
    if has_gpu():
        yield import_module("cupy")
        return
    with stand_in():
        yield cupy


@contextmanager
def stand_in():
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("running CUDA kernels on the host needs Linux and g++")
    has_gpu()  # asked now, before the stand-in can answer
    with _modules(_stand_in_modules()), patch.object(backend, "has_driver", lambda: True):
        yield cupy
    nvrtc.compile_pending(at_least=nvrtc.BATCH)


def compile_pending():
    """Call this when the tests are over: NVRTC has yet to see their last kernels."""
    nvrtc.compile_pending()


@cache
def _stand_in_modules():
    """The product's own modules, imported afresh on top of the stand-ins."""
    with _modules({"cupy": cupy, "cuda.pathfinder": cublas} | dict.fromkeys(NEED_CUPY)):
        return {"cupy": cupy} | {name: import_module(name) for name in NEED_CUPY}


@contextmanager
def _modules(replacements):
    def install(modules):
        for name, module in modules.items():
            sys.modules.pop(name, None)
            if module:
                sys.modules[name] = module

    originals = {name: sys.modules.get(name) for name in replacements}
    install(replacements)
    try:
        yield
    finally:
        install(originals)
