"""The harness must refuse to time runners that compute different things."""

import numpy as np
import pytest

from benchmarks import workloads
from benchmarks.measure import check_agreement
from benchmarks.runners import build
from benchmarks.worker import Failure

PROBLEM = workloads.classifier((4, 8, 3), 8)


def results(**changes):
    return build("numpy", PROBLEM | changes).check()


def test_rounding_is_allowed_and_reported():
    rounded = {name: array * np.float32(1 + 3e-7) for name, array in results().items()}
    errors = check_agreement({"other": rounded, "numpy": results()}, PROBLEM)
    assert errors["numpy"] == 0 < errors["other"]


def test_only_the_last_bit_of_a_tiny_move_is_forgiven():
    start = np.ones(4, np.float32)
    near, wanted = ({"w": start + bits * np.spacing(start)} for bits in (1, 2))
    problem = {"start": {"w": start}}
    assert check_agreement({"numpy": wanted, "other": near}, problem)["other"] == 0
    with pytest.raises(Failure):
        check_agreement({"numpy": wanted, "other": {"w": start}}, problem)


@pytest.mark.parametrize("changes", [{"rate": 0.0101}, {"momentum": 0.8}, {"rate": 0.0}])
def test_a_slightly_different_step_is_refused(changes):
    with pytest.raises(Failure, match="other differs from numpy in W0"):
        check_agreement({"numpy": results(), "other": results(**changes)}, PROBLEM)


def test_a_nan_is_refused():
    broken = results()
    broken["b1"][0] = np.nan
    with pytest.raises(Failure, match="in b1"):
        check_agreement({"numpy": results(), "other": broken}, PROBLEM)


def test_a_missing_array_is_refused():
    partial = results()
    del partial["W1"]
    with pytest.raises(Failure, match="different names or shapes"):
        check_agreement({"other": partial, "numpy": results()}, PROBLEM)


def test_a_reset_returns_to_the_starting_weights():
    job = build("numpy", PROBLEM)
    job.call()
    job.reset()
    assert check_agreement({"numpy": results(), "again": job.check()}, PROBLEM)["again"] == 0
