import os
import shutil
import tempfile
from contextlib import nullcontext
from dataclasses import asdict
from importlib.util import find_spec

import numpy as np
import pytest

import minigrad as mg

if find_spec("hypothesis"):  # the tests on a GPU do without it
    from hypothesis import HealthCheck, settings

    allowed = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    settings.register_profile(
        "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=allowed
    )
    settings.load_profile("seeded")


def pytest_configure(config):
    """Keep out of the user's kernel cache. Set MINIGRAD_CACHE_DIR to make reruns quick."""
    os.environ.pop("NUMBA_CACHE_DIR", None)
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # spinning would starve the other worker
    if not os.environ.get("MINIGRAD_CACHE_DIR"):
        folder = os.environ["MINIGRAD_CACHE_DIR"] = tempfile.mkdtemp(prefix="minigrad-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.fixture(autouse=True)
def restore_config():
    before = asdict(mg.config)
    yield
    for name, value in before.items():
        setattr(mg.config, name, value)


@pytest.fixture(scope="session")
def cuda_harness():
    from tests.cuda import harness  # it reads MINIGRAD_CACHE_DIR, so not before that is set

    yield harness
    harness.compile_pending()


@pytest.fixture(params=["numpy", "numba", "cuda"])
def backend(request):
    """Each back end's name in turn. It is the default back end too, for the test's length."""
    name = request.param
    if name == "numba":
        pytest.importorskip("numba")
    with request.getfixturevalue("cuda_harness").cuda_device() if name == "cuda" else nullcontext():
        mg.config.backend = name
        yield name


@pytest.fixture
def rng():
    return np.random.default_rng(0)
