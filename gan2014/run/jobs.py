"""Independent jobs: one after another, in several processes, or on a Dask cluster."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from filelock import BaseFileLock, FileLock, Timeout

import minigrad as mg
from gan2014.errors import InputError, RunError, require_integer

MAX_PROCESSES = 1024
CONNECT_SECONDS = 10
WATCH_SECONDS = 0.2
Result = TypeVar("Result")
_one_job_at_a_time = threading.Lock()  # A Dask worker has threads, and mg.config is per process.


def run_jobs(
    jobs: Sequence[Callable[[], Result]],
    backend: str,
    processes: int = 1,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Each job's result, in order. A job that is run again must carry on where it stopped."""
    require_integer("jobs", processes, 1, MAX_PROCESSES)
    if scheduler is None and min(processes, len(jobs)) == 1:
        yield from (job() for job in jobs)
        return
    from concurrent.futures.process import BrokenProcessPool

    from joblib import Parallel, delayed

    with _workers(min(processes, len(jobs)), scheduler) as lifeline:
        calls = [delayed(_work)(job, backend, asdict(mg.config), lifeline) for job in jobs]
        try:
            yield from Parallel(batch_size=1, pre_dispatch="all", return_as="generator")(calls)
        except BrokenProcessPool:
            raise RunError(
                "a worker process was killed, perhaps for want of memory; the same command "
                "carries on from each run's last checkpoint"
            ) from None


@contextmanager
def _workers(processes: int, scheduler: str | None) -> Iterator[Path | None]:
    """Gives workers on this machine a lock that is held for as long as this process lives."""
    from joblib import cpu_count, parallel_config

    if scheduler is None:
        threads = max(1, cpu_count() // processes)
        with (
            tempfile.TemporaryDirectory(prefix="gan2014-") as folder,
            FileLock(lifeline := Path(folder, "lifeline")),
            parallel_config("loky", n_jobs=processes, inner_max_num_threads=threads),
        ):
            yield lifeline
        return
    try:
        client = import_module("distributed").Client(scheduler, timeout=CONNECT_SECONDS)
    except ModuleNotFoundError:
        raise InputError("a scheduler needs Dask: install this package's `cluster` extra") from None
    except (OSError, ValueError) as error:
        raise InputError(f"there is no Dask scheduler at {scheduler} ({error})") from None
    # More than one, or joblib would take a cluster of one worker for a reason to work here.
    with client, parallel_config("dask", n_jobs=2):
        yield None


def _work(
    job: Callable[[], Result], backend: str, settings: dict[str, Any], lifeline: Path | None
) -> Result:
    with _one_job_at_a_time, _ending_with(lifeline) if lifeline else nullcontext():
        for name, value in settings.items():
            setattr(mg.config, name, value)
        if mg.resolve_backend(backend) == "cuda":
            cuda = import_module("cupy").cuda
            cuda.Device(_take_seat()[0] % cuda.runtime.getDeviceCount()).use()
        return job()


@contextmanager
def _ending_with(lifeline: Path) -> Iterator[None]:
    """A worker that outlived a killed command would keep its run folder from the next one."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(WATCH_SECONDS):
            with suppress(Timeout), FileLock(lifeline, timeout=0):
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


@cache
def _take_seat() -> tuple[int, BaseFileLock]:
    """A number that no other worker on this machine has. The cache holds its lock for life."""
    for seat in range(MAX_PROCESSES):
        lock = FileLock(Path(tempfile.gettempdir(), f"gan2014-seat-{seat}"), thread_local=False)
        with suppress(Timeout, PermissionError):
            lock.acquire(timeout=0)
            return seat, lock
    raise RunError(f"cannot share out the GPUs: no lock is to be had in {tempfile.gettempdir()}")
