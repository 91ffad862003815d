import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from filelock import FileLock
from threadpoolctl import threadpool_limits

import gan2014
import minigrad as mg
from gan2014 import InputError, RunError
from gan2014.run import jobs
from gan2014.run.jobs import run_jobs


def seeds(folder, small, recipe, die_once=False):
    """Three runs of three epochs. If asked, the first takes its worker down after two."""

    def job(seed):
        out = Path(folder, str(seed))
        train = partial(gan2014.train, small, out, recipe=recipe, seed=seed, backend="numpy")
        if die_once and seed == 0 and not out.exists():
            train(epochs=2)
            os._exit(1)
        return train(epochs=3).state, os.getpid(), mg.config.cuda_tf32

    return [partial(job, seed) for seed in range(3)]


@pytest.fixture(scope="module")
def serial(tmp_path_factory, small, recipe):
    work = seeds(tmp_path_factory.mktemp("serial"), small, recipe)
    return [state for state, *_ in run_jobs(work, "numpy")]


def test_processes_give_the_serial_results_after_losing_one(serial, tmp_path, small, recipe):
    mg.config.cuda_tf32 = True
    work = seeds(tmp_path, small, recipe, die_once=True)
    with pytest.raises(RunError, match="worker process was killed"):
        list(run_jobs(work, "numpy", processes=2))
    states, processes, settings = zip(*run_jobs(work, "numpy", processes=2), strict=True)
    np.testing.assert_equal(list(states), serial)
    assert os.getpid() not in processes and all(settings)


KILLED_COMMAND = """
import functools, os, sys, time
from filelock import FileLock
from gan2014.run.jobs import run_jobs

def hold(path):
    with FileLock(path):
        os.write(1, b"working\\n")
        time.sleep(60)

list(run_jobs([functools.partial(hold, path) for path in sys.argv[1:]], "numpy", processes=2))
"""


def test_workers_let_go_of_their_folders_when_the_command_is_killed(tmp_path):
    locks = [tmp_path / "a", tmp_path / "b"]
    arguments = [sys.executable, "-c", KILLED_COMMAND, *locks]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(arguments, cwd=Path(__file__).parents[2], **pipes) as command:
        assert [command.stdout.readline() for _ in locks] == [b"working\n"] * 2
        command.kill()
    for lock in locks:
        with FileLock(lock, timeout=20) as ours:
            assert ours.is_locked


@contextmanager
def cluster(workers, **settings):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": workers, "threads_per_worker": 1, "dashboard_address": None}
    # Dask sets this process's thread limits in the environment, which later tests would inherit.
    with (
        patch.dict(os.environ),
        distributed.LocalCluster(host="127.0.0.1", scheduler_kwargs=settings, **options) as local,
    ):
        yield local.scheduler_address


def test_a_cluster_outlives_a_worker(serial, tmp_path, small, recipe):
    with cluster(2) as address:
        work = seeds(tmp_path, small, recipe, die_once=True)
        results = list(run_jobs(work, "numpy", scheduler=address))
    np.testing.assert_equal([state for state, *_ in results], serial)


def test_a_cluster_of_one_worker_does_the_work_or_says_why_not():
    with cluster(1, allowed_failures=0) as address:
        assert os.getpid() not in list(run_jobs([os.getpid] * 2, "numpy", scheduler=address))
        with pytest.raises(RunError, match="kept dying"):
            list(run_jobs([partial(os._exit, 1)], "numpy", scheduler=address))


def test_the_numpy_back_end_ends_on_the_same_bits_with_any_threads(mnist, tmp_path):
    few = gan2014.Dataset("mnist", mnist.train[:200], mnist.valid[:20], mnist.test[:20])
    options = {"epochs": 1, "recipe": gan2014.RECIPES["paper"].narrowed(0.1), "backend": "numpy"}
    runs = []
    for threads in 1, 3:
        with threadpool_limits(threads, "blas"):
            runs.append(gan2014.train(few, tmp_path / str(threads), **options))
    np.testing.assert_equal(*[(run.state, run.curve) for run in runs])


def test_a_bad_address_is_named():
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="no Dask scheduler at nonsense://"):
        list(run_jobs([print], "numpy", scheduler="nonsense://"))


def test_workers_on_one_machine_take_different_seats(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs.tempfile, "gettempdir", lambda: tmp_path)
    take = jobs._take_seat.__wrapped__
    first, second = take(), take()
    first[1].release()
    assert (first[0], second[0], take()[0]) == (0, 1, 0)
