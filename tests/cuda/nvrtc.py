"""Compiling kernels for real GPUs, which NVRTC can do without one."""

import re
from collections import defaultdict
from functools import cache
from importlib.util import find_spec

from tests.cuda.host.kernels import CACHE, digest

ARCHITECTURES = ("sm_75", "sm_90")
CUPY_ADDS = ("--std=c++17", "-ftz=true")
BATCH = 100

_pending = defaultdict(dict)


@cache
def library():
    """CuPy's binding of NVRTC, or None."""
    if not find_spec("cupy_backends"):
        return None
    from cupy_backends.cuda.libs import nvrtc

    try:
        nvrtc.getVersion()
    except RuntimeError:
        return None
    return nvrtc


def compile(source, options, architecture):
    nvrtc = library()
    program = nvrtc.createProgram(source, "kernels.cu", [], [])
    try:
        nvrtc.compileProgram(program, [*options, *CUPY_ADDS, f"-arch={architecture}"])
        return nvrtc.getCUBIN(program)
    except nvrtc.NVRTCError:
        raise AssertionError(nvrtc.getProgramLog(program)) from None
    finally:
        nvrtc.destroyProgram(program)


def queue(source, options):
    """Starting NVRTC takes longer than a kernel does, so kernels wait to be compiled together."""
    prelude, *functions = re.split(r'(?m)^(?=extern "C" __global__|__device__ void loop)', source)
    if not (mark := CACHE / f"{digest(source, options)}.nvrtc").exists():
        _pending[prelude.strip(), options][mark] = [function.strip() for function in functions]


def compile_pending(at_least=1):
    for (prelude, options), modules in list(_pending.items()):
        if len(modules) >= at_least and library():
            del _pending[prelude, options]
            functions = dict.fromkeys(f for module in modules.values() for f in module)
            hurried = [*options, "-Ofc=max"] if library().getVersion() >= (12, 9) else options
            for architecture in ARCHITECTURES:
                compile("\n".join([prelude, *functions]), hurried, architecture)
            CACHE.mkdir(parents=True, exist_ok=True)
            for mark in modules:
                mark.touch()
