import os
import shutil
import tempfile
from contextlib import nullcontext
from dataclasses import asdict
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import minigrad as mg

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Keep out of the user's kernel cache. Set MINIGRAD_CACHE_DIR to make reruns quick."""
    os.environ.pop("NUMBA_CACHE_DIR", None)
    if not os.environ.get("MINIGRAD_CACHE_DIR"):
        folder = os.environ["MINIGRAD_CACHE_DIR"] = tempfile.mkdtemp(prefix="minigrad-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.fixture(autouse=True)
def restore_config():
    before = asdict(mg.config)
    yield
    for name, value in before.items():
        setattr(mg.config, name, value)


@pytest.fixture(params=["numpy", "numba"])
def backend(request):
    """Each back end's name in turn. It is the default back end too, for the test's length."""
    if request.param == "numba" and find_spec("numba") is None:
        pytest.skip("Numba is not installed")
    with nullcontext():
        mg.config.backend = request.param
        yield request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)
