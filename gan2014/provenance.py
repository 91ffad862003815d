"""What a result was computed with."""

import os
import platform
import subprocess
from importlib import import_module
from pathlib import Path
from typing import Any

import minigrad as mg
from gan2014 import __version__

PACKAGE = Path(__file__).parent
BACKEND_LIBRARIES = {"numba": ["numba"], "cuda": ["cupy"]}


def environment(backend: str) -> dict[str, Any]:
    """The back end, versions and hardware. Holds no path, user name or host name."""
    libraries = ["numpy", "scipy", *BACKEND_LIBRARIES.get(backend, [])]
    versions = {name: import_module(name).__version__ for name in libraries}
    hardware = {"cpu": _cpu(), "cores": os.cpu_count(), "system": platform.system()}
    if backend == "cuda":
        cuda = import_module("cupy").cuda
        hardware["gpu"] = cuda.runtime.getDeviceProperties(cuda.Device().id)["name"].decode()
    return {
        "backend": backend,
        "tf32": backend == "cuda" and mg.config.cuda_tf32,
        "commit": _commit(),
        "versions": {"gan2014": __version__, "python": platform.python_version(), **versions},
        "hardware": hardware,
    }


def _commit() -> str | None:
    """From the stamp that setup.py leaves in a build, or else from the checkout."""
    if (PACKAGE / "COMMIT").exists():
        return (PACKAGE / "COMMIT").read_text().strip()
    if not (PACKAGE.parent / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.check_output(command, cwd=PACKAGE, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def _cpu() -> str:
    # On Linux, platform.processor() gives only the architecture.
    description = Path("/proc/cpuinfo")
    for line in description.read_text().splitlines() if description.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
