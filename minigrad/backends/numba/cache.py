"""From a kernel's source to its machine code, by way of a file, which is all that Numba caches."""

import functools
import hashlib
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import numba
import platformdirs

from minigrad.backends.numba.printer import HEADER
from minigrad.ops import threefry


def cache_folder() -> Path:
    return Path(os.environ.get("MINIGRAD_CACHE_DIR") or platformdirs.user_cache_dir("minigrad"))


@functools.cache
def _helpers_digest() -> bytes:
    """Numba notices only a change to a kernel's own file, not to what the kernel calls."""
    files = [*sorted(Path(__file__).parent.rglob("*.py")), Path(threefry.__file__)]
    return hashlib.sha256(
        b"".join(map(Path.read_bytes, files)) + numba.__version__.encode()
    ).digest()


@functools.cache
def compiled(source: str) -> ModuleType:
    """The module that `source` makes. It is kept for good, since plans hold bare addresses."""
    name = "minigrad_" + hashlib.sha256(_helpers_digest() + source.encode()).hexdigest()[:32]
    with suppress(Exception):
        return _load(cache_folder(), name, HEADER + source)
    with suppress(Exception):  # Numba never replaces machine code that it fails to read
        for damaged in cache_folder().glob(f"__pycache__/{name}.*"):
            damaged.unlink()
        return _load(cache_folder(), name, HEADER + source)
    return _load(Path(_private_folder().name), name, HEADER + source)  # doing without the cache


@functools.cache
def _private_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="minigrad-", ignore_cleanup_errors=True)


def _load(folder: Path, name: str, text: str) -> ModuleType:
    path = folder / f"{name}.py"
    if not path.exists() or path.read_bytes() != text.encode():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, suffix=".tmp", delete=False) as draft:
            draft.write(text.encode())
        os.replace(draft.name, path)  # so that no other process sees half a file
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(text, path, "exec"), vars(module))
    return module
