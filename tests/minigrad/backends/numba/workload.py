"""Every kind of threaded step, for tests that need a process of their own."""

import hashlib

import numpy as np

import minigrad.tensor as T
from tests.minigrad.helpers import assert_same, run


def products(switch, a, b, sparse, mask):
    return [a @ b.T + 1, sparse @ b.T, a.T @ sparse, switch(mask, (a + 1) @ b.T, 0), a[:7] @ b.T]


def loops(xp, x, rows):
    flat = x.reshape(-1, 5)
    return [xp.exp(x), x.sum(), x.sum(0), flat.sum(0), x.max(1), flat.argmax(1), x[rows], x.T + 1]


def checked_digest():
    """A hash of the results' bits, once they have been found close to NumPy's."""
    rng, found = np.random.default_rng(0), []
    for rows, depth, columns in (203, 1301, 217), (37, 301, 1103), (1103, 151, 70):
        a, b = (rng.normal(size=(n, depth)).astype("float32") for n in (rows, columns))
        arrays = a, b, a * (rng.random(a.shape) < 0.05), rng.random((rows, columns)) < 0.02
        found.append(run(lambda *xs: products(T.switch, *xs), *arrays, backend="numba"))
        assert_same(found[-1], products(np.where, *arrays))
    arrays = rng.normal(size=(701, 355)), rng.integers(0, 701, 999)
    found.append(run(lambda *xs: loops(T, *xs), *arrays, backend="numba"))
    assert_same(found[-1], loops(np, *arrays))
    return hashlib.sha256(b"".join(x.tobytes() for group in found for x in group)).hexdigest()
