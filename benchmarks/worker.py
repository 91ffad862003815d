"""One runner in a process of its own, which is stopped while the others are timed."""

import ctypes
import os
import pickle
import platform
import signal
import subprocess
import sys
import time
from multiprocessing import connection
from pathlib import Path
from typing import Any

from benchmarks.runners import PEERS, Arrays, build

WARM_SHARE = 10  # One untimed call for every ten timed ones opens each round.


class Failure(Exception):
    """A runner broke, or the runners computed different things."""


def thread_count() -> int:
    return len(os.sched_getaffinity(0))


def environment(runner: str, cache: Path | None) -> dict[str, str]:
    """With `cache`, everything that a framework has compiled before is out of its sight."""
    variables = {
        f"{pool}_NUM_THREADS": str(thread_count()) for pool in ("OMP", "MKL", "OPENBLAS", "NUMBA")
    }
    variables["JAX_COMPILATION_CACHE_DIR"] = str(Path.home() / ".cache" / "jax")
    if runner in PEERS:  # They allocate as they go, so spare them the page faults.
        variables |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**32)}
    if cache is not None:
        for name in "MINIGRAD", "NUMBA", "JAX_COMPILATION", "TORCHINDUCTOR":
            variables[f"{name}_CACHE_DIR"] = str(cache / name)
        variables |= {"PYTENSOR_FLAGS": f"base_compiledir={cache}", "TMPDIR": str(cache)}
    return {**os.environ, **variables}


class Worker:
    """The harness's end. `send` names a method of `Server`, and `receive` gives its result."""

    def __init__(self, runner: str, problem_file: Path, cache: Path | None = None) -> None:
        self.runner = runner
        self.pipe, theirs = connection.Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, runner, problem_file, str(theirs.fileno())],
                cwd=Path(__file__).parents[1],
                env=environment(runner, cache),
                pass_fds=[theirs.fileno()],
                stdout=2,
            )

    def send(self, *request: Any) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.pipe.send(request)

    def receive(self) -> Any:
        try:
            reply = self.pipe.recv()
        except (EOFError, ConnectionResetError):
            raise Failure(f"the runner {self.runner!r} failed; its error is above") from None
        self.process.send_signal(signal.SIGSTOP)  # Or its idle threads would spin on our cores.
        return reply

    def ask(self, *request: Any) -> Any:
        self.send(*request)
        return self.receive()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.pipe.close()


def flush_subnormals() -> None:
    """For PyTensor, which has no switch. Threads that start later, as its BLAS's do, inherit it."""
    if platform.machine() == "x86_64":
        libm, fenv = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        libm.fegetenv(fenv)
        fenv[7] |= 0x8040  # MXCSR's flush-to-zero and denormals-are-zero bits.
        libm.fesetenv(fenv)


class Server:
    """The runner's end."""

    def __init__(self, runner: str, problem_file: str) -> None:
        self.runner = runner
        self.problem = pickle.loads(Path(problem_file).read_bytes())  # The harness just wrote it.
        if runner == "pytensor":
            flush_subnormals()
        self.job = build(runner, self.problem)

    def call(self, count: int = 1) -> float:
        start, call = time.perf_counter(), self.job.call
        for _ in range(count):
            call()
        self.job.wait()
        return time.perf_counter() - start

    def check(self) -> Arrays:
        results = self.job.check()
        if self.problem["kind"] != "parzen":  # Whose check is its call, and takes seconds.
            self.call()
        return results

    def round(self, calls: int) -> float:
        """Seconds per call. Every round starts from the same weights, so the regime holds."""
        self.job.reset()
        self.call(-(-calls // WARM_SHARE) if calls > 1 else 0)
        return self.call(calls) / calls

    def peak_megabytes(self) -> int:
        # getrusage would count the harness's own peak, which a child inherits.
        kibibytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
        return round(int(kibibytes) * 1024 / 1e6)

    def rebatch(self, batch: int) -> None:
        build(self.runner, self.problem | {"batch": batch}).call()


if __name__ == "__main__":
    server, pipe = Server(*sys.argv[1:3]), connection.Connection(int(sys.argv[3]))
    while True:
        method, *arguments = pipe.recv()
        pipe.send(getattr(server, method)(*arguments))
