"""CUDA source, unchanged, compiled by g++ and run by runtime.cpp."""

import ctypes
import hashlib
import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("MINIGRAD_CACHE_DIR") or HERE.parents[2] / ".pytest_cache") / "cuda"
WATCHED = [
    *("-O0", "-nostdlib", "-fno-exceptions", "-ffp-contract=off", "-fvisibility-inlines-hidden"),
    *("-fsanitize=kernel-address", "--param=asan-instrumentation-with-call-threshold=0"),
]


class KernelFault(AssertionError):
    """A kernel did something that is undefined on a GPU."""


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def build(source, options):
    path = CACHE / f"{digest(source, options)}.so"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            command = ["g++", "-std=c++17", "-shared", "-fPIC", "-pipe", "-xc++", "-", *options]
            done = subprocess.run(
                [*command, "-o", f"{folder}/out.so"], input=source, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            os.replace(f"{folder}/out.so", path)
    return str(path)


@cache
def runtime():
    ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
    path = build((HERE / "runtime.cpp").read_text(), ["-O2", "-fcf-protection=none"])
    library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    library.launch.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_int] * 3
    library.launch.restype = ctypes.c_char_p
    return library


def signatures(source):
    """The C types of each kernel's parameters."""
    kernels = re.findall(r"__global__ void (\w+)\((.*?)\)", source, re.DOTALL)
    return {name: [p.rsplit(None, 1)[0].strip() for p in ps.split(",")] for name, ps in kernels}


@cache
def load(source):
    """A library with an `Entry` for each kernel, named entry_<kernel>."""
    runtime()
    parts = [(HERE / "cuda.h").read_text(), source]
    if "__shared__" not in source:  # the linker marks the bounds only of a section that exists
        parts.append("__shared__ char unused;")
    for name, types in signatures(source).items():
        arguments = ", ".join(f"({type})words[{at}]" for at, type in enumerate(types))
        parts.append(f"""
            __attribute__((no_sanitize_address))
            static void run_{name}(long long* words) {{ {name}({arguments}); }}
            void* entry_{name}[] = {{
                (void*)run_{name}, &__start_shared_memory, &__stop_shared_memory}};""")
    return ctypes.CDLL(build("\n".join(parts), WATCHED))


def run(entry, words, ranges, blocks, threads):
    """`ranges` are (start, end, access), for all the memory that the kernel may touch."""
    words, ranges = np.array(words, "int64"), np.array(ranges, "int64")
    arguments = entry, words.ctypes.data, ranges.ctypes.data, len(ranges), blocks, threads
    if fault := runtime().launch(*arguments):
        raise KernelFault(fault.decode())
