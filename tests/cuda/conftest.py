import pytest


@pytest.fixture(scope="session")
def harness():
    from tests.cuda import harness  # only now, since it reads MINIGRAD_CACHE_DIR

    yield harness
    harness.compile_pending()


@pytest.fixture
def cupy(harness):
    """CuPy on a GPU, or else its stand-in."""
    with harness.cuda_device() as cupy:
        yield cupy


@pytest.fixture
def stand_in(harness):
    """The stand-in even where there is a GPU, for tests that count calls or plant faults."""
    with harness.stand_in() as cupy:
        yield cupy
