"""Random programs, each built twice over: as a graph, and eagerly in NumPy.

``python -m tests.minigrad.random_graphs MINUTES`` searches fresh seeds.
"""

import argparse
import math
import os
import secrets
import sys
import traceback
from collections import Counter
from contextlib import nullcontext

import numpy as np

import minigrad as mg
import minigrad.tensor as T
from minigrad.graph import toposort
from tests.minigrad.helpers import assert_same
from tests.minigrad.random_moves import MOST_ELEMENTS, Moves, Unsuitable, Value, require

LENGTHS = (1, 2, 3, 5, 8, 9, 16, 17, 35, 70)
LARGE_LENGTHS = (5, 67, 131, 200)
"""For every fourth seed: enough for threads, blocked sums and products that skip zeros."""
TOLERANCE = {"float32": 1e-3, "float64": 1e-9}
NUDGE = 1e-8


class RandomProgram(Moves):
    def __init__(self, seed, moves=20):
        self.rng = rng = np.random.default_rng(seed)
        self.dtype = self.choose(["float32", "float64", "float64"])
        large = seed % 4 == 3
        self.lengths = [int(n) for n in rng.choice(LARGE_LENGTHS if large else LENGTHS, 3)]
        self.inputs, self.shared, self.values = [], [], []
        self.stream, self.seed = mg.RandomStreams(seed), seed
        for _ in range(3):
            ndim = 2 if large else self.choose([1, 2, 2, 3])
            self.values.append(self.leaf(rng.choice(self.lengths, ndim)))
        while moves:
            try:
                with np.errstate(all="ignore"):
                    value = self.move()(self.recent())
                require(0 < value.array.size < MOST_ELEMENTS and value.array.ndim <= 4)
                require(np.all(abs(value.array) < 8))
            except Unsuitable:
                continue
            assert value.array.dtype == self.dtype
            self.values.append(value)
            moves -= 1
        used = set(toposort([value.variable for value in self.values]))
        self.shared = [w for w in self.shared if w.variable in used]
        self.outputs = self.values[-2:] + [self.choose(self.values) for _ in range(2)]
        cost = sum(T.tanh(self.recent().variable).mean() for _ in range(4))
        cost *= mg.disconnected_grad(T.cos(cost))
        self.updates = [(w.variable, self.update(w, cost)) for w in self.shared]
        self.floats = [x for x in self.inputs + self.shared if x.variable.is_float]
        self.directions = [self.like(x) for x in self.floats]

    def choose(self, options):
        return options[self.rng.integers(len(options))]

    def recent(self):
        return self.choose(self.values[-3:] if self.rng.random() < 0.6 else self.values)

    def argument(self, array):
        self.inputs.append(Value(T.tensor(array.ndim, dtype=array.dtype), array))
        return self.inputs[-1]

    def leaf(self, shape, scale=1):
        array = np.array(scale * self.rng.normal(size=tuple(shape)), self.dtype)
        kind = self.choose(["input", "input", "shared", "shared", "shared", "constant"])
        if kind == "input":
            return self.argument(array)
        if kind == "constant":
            return Value(T.constant(array), array)
        self.shared.append(Value(mg.shared(array), array))
        return self.shared[-1]

    def partner(self, fits, shape, scale=1):
        """An earlier value whose shape `fits`, or else a new leaf."""
        known = [v for v in self.values + self.shared if fits(v.array.shape)]
        return self.choose(known) if known and self.rng.random() < 0.8 else self.leaf(shape, scale)

    def broadcastable(self, x):
        def fits(shape):
            pairs = zip(shape[::-1], x.array.shape[::-1], strict=False)
            return all(a == b or 1 in (a, b) for a, b in pairs) and (
                math.prod(np.broadcast_shapes(shape, x.array.shape)) < MOST_ELEMENTS
            )

        shape = [self.choose([n, n, 1]) for n in x.array.shape[self.rng.integers(2) :]]
        return self.partner(fits, shape)

    def axis(self, x):
        require(x.array.ndim)
        return int(self.rng.integers(-x.array.ndim, x.array.ndim))

    def axes(self, x):
        return tuple(a for a in range(x.array.ndim) if self.rng.random() < 0.5)

    def update(self, w, cost):
        twins = [v for v in self.values + self.shared if v.array.shape == w.array.shape]
        if self.rng.random() < 0.7:
            return w.variable - 0.5 * mg.grad(cost, w.variable, disconnected_inputs="ignore")
        other = self.choose(twins).variable
        backwards = w.variable[::-1] if w.array.ndim else w.variable
        return self.choose([other, other + w.variable, other + backwards, w.variable.T])

    def like(self, x):
        return np.array(self.rng.normal(size=x.array.shape), self.dtype)

    def slopes(self, outputs):
        """How fast each of `outputs` changes as all the leaves move along their directions."""
        leaves = [x.variable for x in self.floats]
        return T.Rop([y.variable for y in outputs], leaves, self.directions, "ignore")

    def compiled(self, outputs, updates=(), backend="numpy", disabled=mg.PASSES):
        """A function of how far to move the leaves. It gives the outputs, then what was updated."""
        mg.config.disabled_passes = frozenset(disabled)
        inputs = [x.variable for x in self.inputs]
        f = mg.function(inputs, outputs, updates, backend=backend, on_unused_input="ignore")

        def call(distance=0):
            arrays = {x.variable: x.array for x in self.inputs}
            for x, direction in zip(self.floats, self.directions, strict=True):
                arrays[x.variable] = np.asarray(x.array + distance * direction)
            for w in self.shared:
                w.variable.set_value(arrays[w.variable])
            self.stream.seed(self.seed)
            return f(*map(arrays.get, inputs)) + [w.get_value() for w, _ in updates]

        return call


def check(seed, backend, disabled=(), moves=20):
    """The plainest way to run a graph agrees with NumPy, and `backend` with that, twice alike."""
    program = RandomProgram(seed, moves)
    tolerance, eager = TOLERANCE[program.dtype], [y.array for y in program.outputs]
    outputs = [y.variable for y in program.outputs]
    if seed % 3 == 0:
        outputs += program.slopes(program.outputs[:1])
    plain = program.compiled(outputs, program.updates)()
    assert all(np.isfinite(array).all() for array in plain)
    assert_same(plain[: len(eager)], eager, tolerance, "unoptimised")
    call = program.compiled(outputs, program.updates, backend, disabled)
    assert_same(first := call(), plain, tolerance, backend)
    assert_same(call(), first, 0, "the second call")


def check_derivatives(seed, moves=20):
    """Rop agrees with Lop, as u (J v) = (u J) v, and in float64 with finite differences."""
    program = RandomProgram(seed, moves)
    outputs, weights = [y.variable for y in program.outputs], [*map(program.like, program.outputs)]
    leaves = [x.variable for x in program.floats]
    slopes = program.compiled(program.slopes(program.outputs))()
    gradients = program.compiled(T.Lop(outputs, leaves, weights, None, "ignore"))()
    right, left = (
        np.concatenate([[0], *(np.ravel(a * b) for a, b in zip(*side, strict=True))])
        for side in ((weights, slopes), (gradients, program.directions))
    )
    allowed = TOLERANCE[program.dtype] * max(1, np.linalg.norm(right), np.linalg.norm(left))
    assert abs(right.sum() - left.sum()) <= allowed, "Rop and Lop differ"
    if program.dtype == "float64":
        call = program.compiled(outputs)
        differences = [
            (a - b) / (2 * NUDGE) for a, b in zip(call(NUDGE), call(-NUDGE), strict=True)
        ]
        assert_same(slopes, differences, 1e-4, "finite differences")


def minutes_worked():
    """CPU time, compilers included, so that a busy machine does not shorten a search."""
    return sum(os.times()[:4]) / 60


def search(backends, first, minutes):
    """Try one seed after another, giving each back end equal time. Returns those that fail."""
    from tests.cuda.harness import cuda_device

    seed, failed = first, []
    spent, tried = dict.fromkeys(backends, 0.0), Counter()
    while sum(spent.values()) < minutes:
        backend, began = min(spent, key=spent.get), minutes_worked()
        try:
            check_derivatives(seed)
            with cuda_device() if backend == "cuda" else nullcontext():
                check(seed, backend)
        except Exception:
            failed.append(seed)
            print(f"seed {seed} on {backend}:", traceback.format_exc(limit=-3), flush=True)
        spent[backend] += minutes_worked() - began
        tried[backend] += 1
        seed += 1
        progress = f"{sum(spent.values()):.1f} min, next seed {seed}"
        print(f"{progress}: {dict(tried)}, {len(failed)} failed", end="\r", file=sys.stderr)
    print(f"\ntried seeds {first} to {seed - 1}; failed: {failed}")
    return failed


if __name__ == "__main__":
    backends = ["numpy", "numba", "cuda"]
    parser = argparse.ArgumentParser(description="Search random graphs for a disagreement.")
    parser.add_argument("minutes", type=float)
    parser.add_argument("--backends", nargs="+", choices=backends, default=backends)
    parser.add_argument("--first-seed", type=int, default=secrets.randbelow(10**9))
    options = parser.parse_args()
    sys.exit(bool(search(options.backends, options.first_seed, options.minutes)))
