"""Keeping a result independent of the number of threads."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds a product differently for each number of threads, and training magnifies that.

    Only the NumPy back end is slowed: the others have threads, and products, of their own.
    """
    with threadpool_limits(1, "blas"):
        yield
