import pytest

import gan2014
from gan2014 import Dataset, Dense, Recipe


@pytest.fixture(scope="session")
def mnist():
    return gan2014.load_mnist()


@pytest.fixture(scope="session")
def small(mnist):
    """Real digits at 7 x 7, with a short last batch."""
    train, valid, test = (split[:, 2::4, 2::4] for split in (mnist.train, mnist.valid, mnist.test))
    return Dataset("mnist", train[:230], valid[:20], test[:30])


@pytest.fixture(scope="session")
def recipe():
    """The paper's layers, narrow enough to train on `small` in milliseconds."""
    return Recipe(
        generator=(
            Dense(14, "relu", 0.3),
            Dense(12, "relu", 0.3),
            Dense(49, "sigmoid", 0.3, init_bias="marginals"),
        ),
        discriminator=(
            Dense(16, "maxout", 0.2, pieces=5, keep=0.8),
            Dense(7, "maxout", 0.2, pieces=5, keep=0.5),
            Dense(1, "sigmoid", 0.2, keep=0.5),
        ),
        noise_size=8,
        batch_size=50,
    )


@pytest.fixture
def train(small, recipe):
    def train(out, epochs, **options):
        options = {"recipe": recipe, "backend": "numpy", "progress": False} | options
        return gan2014.train(options.pop("dataset", small), out, epochs=epochs, **options)

    return train


@pytest.fixture(params=["numpy", "numba"])
def cpu_backend(request):
    """For work too large for the CUDA back end, whose kernels the tests play on the host."""
    pytest.importorskip(request.param)
    return request.param
