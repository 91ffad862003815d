"""Threads, other CPUs, and the cache that processes share."""

import os

import numpy as np
import pytest

import minigrad.tensor as T
from tests.minigrad.compiler.test_passes import training_step
from tests.minigrad.helpers import output_of, run, start_python

cache = pytest.importorskip("minigrad.backends.numba.cache")

WORKLOAD = "import numba\nfrom tests.minigrad.backends.numba.workload import checked_digest\n"


def test_one_two_and_three_threads_give_the_same_bits():
    program = "for n in 1, 2, 3: numba.set_num_threads(n); print(checked_digest())"
    process = start_python(WORKLOAD + program, NUMBA_NUM_THREADS=3, OMP_WAIT_POLICY="passive")
    one, two, three = output_of(process).split()
    assert one == two == three


def test_a_generic_cpu():
    program = "from minigrad.backends.numba import cpu; checked_digest(); print(cpu.REGISTER_BYTES)"
    assert output_of(start_python(WORKLOAD + program, NUMBA_CPU_NAME="generic")) == "16\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_forked_child_can_call_a_threaded_function():
    program = """
import os, numpy as np, minigrad as mg, minigrad.tensor as T
x = T.vector()
f = mg.function([x], x + 1, backend="numba")
f(np.ones(10**6))
if os.fork():
    print(os.wait()[1])
else:
    os._exit(int(f(np.ones(10**6)).sum() != 2e6))
"""
    assert output_of(start_python(program)) == "0\n"


def test_a_new_batch_size_compiles_no_kernel():
    step, _ = training_step("numba")
    step(np.ones((100, 130), "float32"))
    kernels = cache.compiled.cache_info().misses
    for rows in 16, 37, 99, 512:
        step(np.ones((rows, 130), "float32"))
        assert cache.compiled.cache_info().misses == kernels, f"{rows} rows"
    run(lambda x: T.tanh(x) * 0.2014, np.ones(3), backend="numba")
    assert cache.compiled.cache_info().misses == kernels + 1


# Only a loop kernel goes to the folder under test: the driver, being slow to compile, comes first.
CACHED = """
import os, numpy as np, minigrad as mg, minigrad.tensor as T
from numba.core import event

x = T.vector()
mg.function([x], x + 1, backend="numba")([1])
os.environ["MINIGRAD_CACHE_DIR"] = os.environ["FOLDER"]
with event.install_recorder("numba:run_pass") as passes:
    assert mg.function([x], x * x + 3, backend="numba")([2]) == [7]
print("compiled" if passes.buffer else "loaded")
"""


def use_cache(folder, processes=1):
    started = [start_python(CACHED, FOLDER=folder) for _ in range(processes)]
    return {output_of(process).strip() for process in started}


def test_processes_that_fill_one_cache_at_once_leave_it_usable(tmp_path):
    assert "compiled" in use_cache(tmp_path, processes=2)
    assert use_cache(tmp_path) == {"loaded"}


def test_a_damaged_cache_costs_one_compilation(tmp_path):
    use_cache(tmp_path)
    for pattern in "*.nbc", "*.nbi", "*.py":
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(path.read_bytes()[:100])
        first, second = use_cache(tmp_path), use_cache(tmp_path)
        # A newer Numba goes by the source's contents, so a restored source needs no compiling.
        assert (first == {"compiled"} or pattern == "*.py") and second == {"loaded"}, pattern


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert use_cache(tmp_path / "file" / "folder") == {"compiled"}
