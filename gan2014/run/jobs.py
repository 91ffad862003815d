"""Independent jobs: one after another, in several processes, or on a Dask cluster."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from filelock import BaseFileLock, FileLock, Timeout
from tqdm import tqdm

import minigrad as mg
from gan2014.errors import InputError, RunError, require_integer

MAX_PROCESSES = 1024
CONNECT_SECONDS = 10
WATCH_SECONDS = 0.2
AFTER_A_LOSS = "perhaps for want of memory; the same command carries on from the checkpoints"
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
    calls = [partial(_work, job, backend, asdict(mg.config)) for job in jobs]
    if scheduler is not None:
        return _on_cluster(calls, scheduler)
    if min(processes, len(jobs)) > 1:
        return _in_processes(calls, min(processes, len(jobs)))
    return (job() for job in jobs)


def _in_processes(calls: Sequence[Callable[[], Result]], processes: int) -> Iterator[Result]:
    from concurrent.futures.process import BrokenProcessPool

    from joblib import Parallel, cpu_count, delayed, parallel_config

    threads = max(1, cpu_count() // processes)
    with (
        tempfile.TemporaryDirectory(prefix="gan2014-") as folder,
        FileLock(lifeline := Path(folder, "lifeline")),
        parallel_config("loky", n_jobs=processes, inner_max_num_threads=threads),
    ):
        tied = [delayed(_while_held)(lifeline, call) for call in calls]
        try:
            yield from Parallel(batch_size=1, pre_dispatch="all", return_as="generator")(tied)
        except BrokenProcessPool:
            raise RunError(f"a worker process was killed, {AFTER_A_LOSS}") from None


def _on_cluster(calls: Sequence[Callable[[], Result]], scheduler: str) -> Iterator[Result]:
    """Not through joblib, which ignores a cluster of one worker, and hangs if Dask gives up."""
    try:
        distributed = import_module("distributed")
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS)
    except ModuleNotFoundError:
        raise InputError("a scheduler needs Dask: install this package's `cluster` extra") from None
    except (OSError, ValueError) as error:
        raise InputError(f"there is no Dask scheduler at {scheduler} ({error})") from None
    with client:
        futures = [client.submit(call, pure=False) for call in calls]
        try:
            yield from (future.result() for future in futures)
        except distributed.KilledWorker:
            raise RunError(f"one job's workers kept dying, {AFTER_A_LOSS}") from None
        except distributed.CancelledError:
            raise RunError(
                f"lost the scheduler at {scheduler}; the same command carries on"
            ) from None


def _work(job: Callable[[], Result], backend: str, settings: dict[str, Any]) -> Result:
    with _one_job_at_a_time:
        for name, value in settings.items():
            setattr(mg.config, name, value)
        if mg.resolve_backend(backend) == "cuda":
            cuda = import_module("cupy").cuda
            cuda.Device(_take_seat()[0] % cuda.runtime.getDeviceCount()).use()
        return job()


def _while_held(lifeline: Path, call: Callable[[], Result]) -> Result:
    """Exit if the command's lock comes free, or its successor would find the run folder busy."""
    done = threading.Event()
    tqdm.set_lock(threading.RLock())  # Its own is a semaphore, which a stopped worker would leak.

    def watch() -> None:
        while not done.wait(WATCH_SECONDS):
            with suppress(Timeout), FileLock(lifeline, timeout=0):
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        return call()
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
