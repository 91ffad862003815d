import pytest


@pytest.fixture
def cupy(cuda_harness):
    """CuPy on a GPU, or else its stand-in."""
    with cuda_harness.cuda_device() as cupy:
        yield cupy


@pytest.fixture
def stand_in(cuda_harness):
    """The stand-in even where there is a GPU, for tests that count calls or plant faults."""
    with cuda_harness.stand_in() as cupy:
        yield cupy
