"""The harness is worth something only if it fails when it should. So faults are planted here."""

import sys

import numpy as np
import pytest

import minigrad as mg
from gan2014 import BackendMismatch, Trainer
from gan2014.training import sgd
from gan2014.training.crosscheck import check_against_numpy
from minigrad.backends.cuda import launches
from tests.cuda.helpers import assert_agrees, small_trainer
from tests.gan2014 import test_recorded_steps as recorded

X = np.arange(600, dtype="float32").reshape(20, 30)


@pytest.fixture
def plant(stand_in, monkeypatch):
    """Change the text of every kernel from here on."""
    plan = sys.modules["minigrad.backends.cuda.plan"]

    def plant(right, wrong):
        def source(actions):
            assert right in (text := launches.module_source(actions))
            return text.replace(right, wrong)

        monkeypatch.setattr(plan, "module_source", source)
        monkeypatch.setattr(stand_in.nvrtc, "queue", lambda source, options: None)

    return plant


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("position >= positions", "position > positions", "out of bounds"),
        ("position >= positions", "position >= positions - 1", "Not equal|location mismatch"),
        ("at < sweep", "at <= sweep", "load out of bounds"),
        ("totals[half * spacing]", "totals[half * spacing + THREADS]", "load out of bounds"),
        ("            __syncthreads();\n", "", "race"),
        ("if (!team.leads) return;", "", "race"),
        ("position = minimum(position, positions - 1);", "", "load out of bounds"),
        ("    float64 total0", "    if (!team.leads) return;\n    float64 total0", "barrier"),
    ],
)
def test_a_planted_fault_in_a_kernel_is_caught(plant, right, wrong, complaint):
    plant(right, wrong)
    with pytest.raises(AssertionError, match=complaint):
        assert_agrees(lambda x: [x.sum(1), -x], X)


def test_a_planted_off_by_one_fails_the_recorded_steps(plant, monkeypatch):
    plant("at < sweep", "at < sweep - 1")
    with pytest.raises(AssertionError, match="Not equal"):
        recorded.test_24_steps_match_the_authors_code("mnist", "cuda", monkeypatch)


def test_loops_wrongly_put_in_one_launch_are_caught(stand_in, monkeypatch):
    monkeypatch.setattr(launches, "_stages", lambda steps: [steps])
    with pytest.raises(AssertionError, match="race"):
        assert_agrees(lambda x: [x - x.sum(0)], X)


@pytest.fixture
def frozen_rate(stand_in, monkeypatch):
    """Give the kernels a step count, and so a rate, that the host last set while recording."""
    plan = sys.modules["minigrad.backends.cuda.plan"]
    run, rate = plan.Recording.run, sgd.learning_rate
    copy, originals = mg.shared(np.zeros((), "int64")), []

    def rate_from_the_copy(recipe, steps):
        originals.append(steps)
        return rate(recipe, copy)

    def compile_step(trainer, backend):
        updates = trainer._updates
        if backend == "numpy":
            return mg.function([trainer._count], [], updates, givens={copy: trainer.steps})
        return mg.function([trainer._count], [], updates, backend=backend)

    def set_and_run(recording, stream, capture):
        if recording.graph is None:
            copy.set_value(originals[-1].get_value())
        run(recording, stream, capture)

    monkeypatch.setattr(sgd, "learning_rate", rate_from_the_copy)
    monkeypatch.setattr(Trainer, "compile", compile_step)
    monkeypatch.setattr(plan.Recording, "run", set_and_run)


def test_a_frozen_rate_fails_the_recorded_steps_and_the_check(frozen_rate, monkeypatch):
    with pytest.raises(BackendMismatch):
        check_against_numpy(small_trainer())
    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="Not equal"):
        recorded.test_24_steps_match_the_authors_code("mnist", "cuda", patch)

    mg.config.cuda_capture = False  # Nothing but replay is at fault.
    check_against_numpy(small_trainer())
    recorded.test_24_steps_match_the_authors_code("mnist", "cuda", monkeypatch)


def test_the_stand_in_refuses_what_a_capture_cannot_hold(stand_in):
    array, stream = stand_in.asarray(X), stand_in.cuda.Stream()
    with pytest.raises(RuntimeError, match="default"):
        stand_in.cuda.get_current_stream().begin_capture()
    stream.begin_capture()
    try:
        for action in array.get, lambda: array.set(X), stream.synchronize:
            with pytest.raises(RuntimeError, match="capturing"):
                action()
        with pytest.raises(RuntimeError, match="allocation"):
            stand_in.ndarray((3,), "float32")
    finally:
        stream.end_capture()


def test_a_graph_keeps_numbers_as_they_were_and_no_array_alive(stand_in):
    source = """
        __shared__ int unused;
        typedef long long int64;
        extern "C" __global__ void add(int64* total, int64 amount) { *total += amount; }"""
    add, stream = stand_in.RawModule(code=source).get_function("add"), stand_in.cuda.Stream()
    total, amount = stand_in.asarray(np.zeros(1, "int64")), np.array(1)
    stream.begin_capture()
    add((1,), (1,), (total.data, amount), stream=stream)
    graph = stream.end_capture()
    amount += 10
    graph.launch(), graph.launch()
    assert total.get() == 2
    del total
    with pytest.raises(AssertionError, match="freed"):
        graph.launch()


def test_nvrtc_refuses_what_a_gpu_lacks(cuda_harness):
    if not cuda_harness.nvrtc.library():
        pytest.skip("NVRTC is not installed")
    with pytest.raises(AssertionError, match="INFINITY"):
        cuda_harness.nvrtc.compile("__global__ void f(float* x) { *x = INFINITY; }", [], "sm_75")
