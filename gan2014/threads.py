"""Keeping a result independent of the number of threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)  # Finding them takes milliseconds.


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds a product differently for each number of threads, and training magnifies that.

    Only the NumPy back end is slowed: the others have threads, and products, of their own.
    """
    with _pools().limit(limits=1, user_api="blas"):
        yield
