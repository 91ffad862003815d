"""Capture, replay, and where arrays live."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from minigrad.ir import HostCall
from minigrad.ops.kinds import Lowered
from tests.cuda.helpers import compile_like, small_trainer


def activity_of(stand_in, action):
    before = Counter(stand_in.activity)
    action()
    return stand_in.activity - before


def test_a_training_step_is_one_replay_and_nothing_else(stand_in):
    trainer = small_trainer()
    trainer.run_epoch(1)
    trainer.start_epoch(2)
    assert activity_of(stand_in, lambda: trainer.step(20)) == {"replay": 1}
    mg.config.cuda_capture = False
    assert set(activity_of(stand_in, lambda: trainer.step(20))) == {"launch"}


def test_replays_see_new_arguments_and_leave_old_outputs_alone(cupy):
    total, x, scale = mg.shared(np.zeros(3, "float32")), T.vector(), T.scalar()
    f = mg.function([x, scale], x * scale, updates=[(total, total + x)], backend="cuda")
    outputs = [f(np.full(3, i, "float32"), i + 1) for i in range(4)]
    assert [output[0] for output in outputs] == [0, 2, 6, 12]
    assert isinstance(total.storage, cupy.ndarray) and total.get_value()[0] == 6


def test_a_replay_follows_a_variable_that_others_have_set_or_moved(cupy):
    w = mg.shared(np.ones(3))
    double = mg.function([], [], updates=[(w, w * 2)], backend="cuda")
    add_one = mg.function([], [], updates=[(w, w + 1)], backend="numpy")
    for action in double, double, add_one, double, double, double:
        action()
    assert w.get_value().tolist() == [40] * 3
    for length in 3, 5, 3:
        w.set_value(np.ones(length))
        double(), double()
        assert w.get_value().tolist() == [4] * length


def test_a_replay_survives_its_arena_growing(cupy, rng):
    x = T.dmatrix()
    f = mg.function([x], T.dot(x, x).sum(0), backend="cuda")
    for n in 3, 3, 3, 40, 3, 3, 40, 40:
        value = rng.random((n, n))
        np.testing.assert_allclose(f(value), (value @ value).sum(0))


def test_an_update_may_change_the_shape(cupy):
    w = mg.shared(np.arange(2))
    grow = mg.function([], w.sum(), updates=[(w, T.concatenate([w, w]))], backend="cuda")
    assert [grow() for _ in range(3)] == [1, 2, 4]
    assert w.get_value().tolist() == [0, 1] * 8


def test_cupy_arrays_go_in_and_come_out(cupy, rng):
    x, y = T.matrix(), T.vector()
    f = mg.function([x, y], x + y, backend="cuda")
    value, row = rng.random((3, 3), "float32"), np.arange(3, dtype="float32")
    given = [cupy.asarray(value), cupy.asarray(value.T.copy()).T, cupy.asarray(value, "float64")]
    outputs = [f(array, i * row) for i, array in enumerate(given)]
    for i, output in enumerate(outputs):
        np.testing.assert_array_equal(output.get(), value + i * row)
    assert f(cupy.asarray(np.ones((1, 3), "int32")), row).get().tolist() == [[1, 2, 3]]
    with pytest.raises(TypeError, match="needs 2 axes"):
        f(cupy.asarray(row), row)


def test_cupy_arrays_are_not_copied(stand_in):
    x = stand_in.asarray(np.ones(5, "float32"))
    f = compile_like(T.exp, x)
    f(x)
    assert activity_of(stand_in, lambda: f(x)) == {"allocation": 1, "launch": 1}


def test_calls_may_come_from_any_stream_or_thread(cupy):
    w = mg.shared(np.eye(4))
    steps = [
        mg.function([], [], updates=[(w, w @ w + 1 - w @ w + w)], backend="cuda") for _ in "ab"
    ]
    with cupy.cuda.Stream(non_blocking=True):
        steps[0]()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda step: [step() for _ in range(10)], steps))
    np.testing.assert_allclose(w.get_value(), np.eye(4) + 21)


@pytest.mark.parametrize("transfer", ["get_value", "set_value", "call"])
def test_a_bad_index_stops_every_update_until_the_next_transfer(cupy, transfer):
    table, at = mg.shared(np.array([1.0, 2.0, 4.0])), mg.shared(np.array([0]))
    total, square = mg.shared(np.zeros(1)), mg.shared(np.zeros((2, 2)))
    product = T.dot(T.ones((2, 2), "float64") * total, T.ones((2, 2), "float64"))
    updates = [(total, total + table[at]), (at, at + 1), (square, product)]
    step = mg.function([], [], updates=updates, backend="cuda")
    read = mg.function([], total * 2, backend="cuda")
    for _ in range(6):
        step()
    with pytest.raises(IndexError, match=r"length 3\s+built at .*test_plans.py"):
        {"get_value": at.get_value, "set_value": lambda: at.set_value([9]), "call": read}[
            transfer
        ]()
    assert (at.get_value(), total.get_value(), square.get_value()[0, 0]) == (3, 7, 6)
    at.set_value([0])
    step()
    assert total.get_value() == 8


def test_a_call_that_moves_an_array_reports_a_bad_index_itself(cupy):
    w, at = mg.shared(np.zeros(3)), T.lvector()
    f = mg.function([at], [], updates=[(w, w + mg.grad(w[at].sum(), w))], backend="cuda")
    for place in np.asarray, cupy.asarray:
        with pytest.raises(IndexError):
            f(place(np.array([0, 3])))
    f([1, 1])
    assert w.get_value().tolist() == [0, 2, 0]


@dataclass(frozen=True)
class SortOnHost(Lowered):
    def lower(self, node, build):
        source = build.stored(node.inputs[0])
        build.emit(HostCall(lambda x: [np.sort(x)], [source], [build.allocate(node)]))


def test_a_host_call_runs_every_time(cupy):
    w, x, at = mg.shared(np.zeros(3)), T.dvector(), T.lvector()
    result = SortOnHost()(x * 2)[at]
    f = mg.function([x, at], result, updates=[(w, w + result)], backend="cuda")
    for i in range(3):
        assert f([3, i + 4, 1], [0, 1, 2]).tolist() == [2, 6, 2 * i + 8]
    with pytest.raises(IndexError):
        f([1, 2, 3], [0, 1, 3])
    assert w.get_value().tolist() == [6, 18, 30]


def test_tf32_is_chosen_at_each_call(stand_in):
    x, identity = np.full((2, 2), 1 + 2.0**-20, "float32"), np.eye(2, dtype="float32")
    f = compile_like(T.dot, x, identity)
    for tf32 in False, False, True, True, False:
        mg.config.cuda_tf32 = tf32
        assert (f(x, identity)[0, 0] == 1) == tf32


def test_too_little_memory_is_named_and_changes_nothing(stand_in, monkeypatch):
    w, x = mg.shared(np.zeros(())), T.dvector()
    f = mg.function([x], [], updates=[(w, w + x.sum())], backend="cuda")
    f(np.ones(10))
    with (
        monkeypatch.context() as patch,
        pytest.raises(MemoryError, match="GPU .* 8.0 MB.* smaller"),
    ):
        patch.setattr(stand_in, "memory_limit", 0)
        f(np.ones(1_000_000))
    f(np.ones(10))
    assert w.get_value() == 20
