"""Random programs, each built twice over: as a graph, and eagerly in NumPy.

``python -m tests.minigrad.random_graphs BACKEND FIRST_SEED SECONDS`` searches fresh seeds.
"""

import itertools
import math
import sys
import time
import traceback
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import scipy.special

import minigrad as mg
import minigrad.tensor as T
from minigrad.graph import toposort
from tests.minigrad.helpers import assert_same

LENGTHS = (1, 2, 3, 5, 8, 9, 16, 17, 35, 70)
LARGE_LENGTHS = (5, 67, 131, 200)
"""For every fourth seed: enough for threads, blocked sums and products that skip zeros."""
MOST_ELEMENTS = 150_000
MARGIN = {"float32": 1e-4, "float64": 1e-9}
TOLERANCE = {"float32": 1e-3, "float64": 1e-9}


class Value(NamedTuple):
    variable: mg.Variable
    array: np.ndarray


class Unsuitable(Exception):
    """A move does not fit its operands, or rounding could tip it over a discontinuity."""


def require(condition):
    if not condition:
        raise Unsuitable


def clear_of_zero(gaps):
    require(np.all(abs(gaps) > MARGIN[gaps.dtype.name]))


def both(formula, *values, oracle=None):
    array = (oracle or formula)(*(value.array for value in values))
    return Value(formula(*(value.variable for value in values)), np.asarray(array))


SMOOTH = [
    (T.tanh, np.tanh),
    (T.exp, np.exp),
    (T.sin, np.sin),
    (T.sqr, np.square),
    (T.nnet.sigmoid, scipy.special.expit),
    (T.nnet.softplus, lambda x: np.logaddexp(0, x)),
    (lambda x: T.sqrt(1 + x**2), lambda x: np.sqrt(1 + x**2)),
    (lambda x: T.log(T.nnet.sigmoid(x)), scipy.special.log_expit),
    (lambda x: T.log(1 - T.nnet.sigmoid(x)), lambda x: scipy.special.log_expit(-x)),
    (lambda x: T.log1p(T.exp(x)), lambda x: np.logaddexp(0, x)),
    (lambda x: -(-x * 1), None),
    (lambda x: 0.3 * x - 0.1, None),
    (mg.disconnected_grad, lambda x: x),
]
ARITHMETIC = [
    lambda a, b: a + b,
    lambda a, b: a - 0.7 * b,
    lambda a, b: a * b,
    lambda a, b: a / (1.5 + b * b),
]


class RandomProgram:
    def __init__(self, seed, moves=20):
        self.rng = rng = np.random.default_rng(seed)
        self.dtype = self.choose(["float32", "float64", "float64"])
        large = seed % 4 == 3
        self.lengths = [int(n) for n in rng.choice(LARGE_LENGTHS if large else LENGTHS, 3)]
        self.inputs, self.shared, self.values = [], [], []
        for _ in range(3):
            ndim = 2 if large else self.choose([1, 2, 2, 3])
            self.values.append(self.leaf(rng.choice(self.lengths, ndim)))
        while moves:
            try:
                with np.errstate(all="ignore"):
                    value = self.move()(self.recent())
                require(value.array.size < MOST_ELEMENTS and value.array.ndim <= 4)
                require(np.all(abs(value.array) < 8))
            except Unsuitable:
                continue
            self.values.append(value)
            moves -= 1
        used = set(toposort([value.variable for value in self.values]))
        self.shared = [w for w in self.shared if w.variable in used]
        self.outputs = self.values[-2:] + [self.choose(self.values) for _ in range(2)]
        cost = sum(T.tanh(self.recent().variable).mean() for _ in range(4))
        involved = set(toposort([cost]))
        self.updates = [(w.variable, self.update(w, cost, involved)) for w in self.shared]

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

    def update(self, w, cost, involved):
        twins = [v for v in self.values + self.shared if v.array.shape == w.array.shape]
        if w.variable in involved and self.rng.random() < 0.7:
            return w.variable - 0.5 * mg.grad(cost, w.variable)
        other = self.choose(twins).variable
        backwards = w.variable[::-1] if w.array.ndim else w.variable
        return self.choose([other, other + w.variable, other + backwards, w.variable.T])

    def move(self):
        """A way to make a new value from an old one."""
        common = [self.smooth, self.arithmetic, self.product]
        kinks = [self.rectify, self.switch, self.extreme]
        sums = [self.twin_products, self.total, self.normalise, self.ramp]
        layouts = [self.shuffle, self.reshape, self.slice, self.gather, self.join]
        return self.choose(3 * common + kinks + sums + layouts)

    def smooth(self, x):
        formula, oracle = self.choose(SMOOTH)
        return both(formula, x, oracle=oracle)

    def arithmetic(self, x):
        return both(self.choose(ARITHMETIC), *[x, self.broadcastable(x)][:: self.choose([1, -1])])

    def rectify(self, x):
        threshold = self.choose([0, 1.1])  # which leaves mostly zeros
        x = both(lambda a: a - threshold, x)
        clear_of_zero(x.array)
        formula, oracle = self.choose([(T.nnet.relu, lambda x: np.maximum(x, 0)), (abs, abs)])
        return both(formula, x, oracle=oracle)

    def switch(self, x):
        y = self.broadcastable(x)
        clear_of_zero(x.array - y.array)
        formula, oracle = self.choose(
            [
                (T.maximum, np.maximum),
                (lambda a, b: T.switch(a < b, a, 0), lambda a, b: np.where(a < b, a, 0)),
                (lambda a, b: (a > b) * b, None),
            ]
        )
        return both(formula, x, y, oracle=oracle)

    def factor(self, x):
        require(x.array.ndim)
        depth, width = x.array.shape[-1], self.choose(self.lengths)
        require(depth * width < MOST_ELEMENTS)
        if self.rng.random() < 0.3:
            return both(lambda w: w.T, self.partner(lambda s: s[1:] == (depth,), (width, depth)))
        return self.partner(lambda s: s[:1] == (depth,) and len(s) < 3, (depth, width), depth**-0.5)

    def product(self, x):
        return both(lambda a, b: a @ b / math.sqrt(x.array.shape[-1]), x, self.factor(x))

    def twin_products(self, x):
        y = self.partner(lambda shape: shape == x.array.shape, x.array.shape)
        return both(lambda a, b, w: (0.5 * a) @ w * 0.3 + (b * 0.2) @ w, x, y, self.factor(x))

    def total(self, x):
        name, axes, keep = self.choose(["sum", "mean"]), self.axes(x), self.choose([False, True])
        return both(lambda a: getattr(a, name)(axes, keepdims=keep), x)

    def extreme(self, x):
        name, axis, keep = self.choose(["max", "min"]), self.axis(x), self.choose([False, True])
        gaps = x.array - getattr(x.array, name)(axis, keepdims=True)
        clear_of_zero(gaps[gaps != 0])
        return both(lambda a: getattr(a, name)(axis, keepdims=keep), x)

    def normalise(self, x):
        axis = self.axis(x)
        formula, oracle = self.choose(
            [
                (T.nnet.softmax, scipy.special.softmax),
                (T.logsumexp, scipy.special.logsumexp),
                (lambda a, axis: T.log(T.nnet.softmax(a, axis)), scipy.special.log_softmax),
            ]
        )
        return both(lambda a: formula(a, axis), x, oracle=lambda a: oracle(a, axis))

    def shuffle(self, x):
        order = tuple(int(axis) for axis in self.rng.permutation(x.array.ndim))
        return both(lambda a: a.transpose(order), x)

    def reshape(self, x):
        first = self.choose([n for n in (*self.lengths, 1, 2, 4) if x.array.size % n == 0])
        shape = self.choose([(first, -1), (-1, first), (-1,), (*x.array.shape[:1], -1, 1)])
        return both(lambda a: a.reshape(shape), x)

    def slice(self, x):
        axis = self.axis(x) % x.array.ndim
        n, before = x.array.shape[axis], (slice(None),) * axis
        start, step = np.array(self.rng.integers(-n, n)), self.choose([1, 1, 2, 5, -1, -3])
        formula = self.choose(
            [lambda a, i: a[(*before, slice(i, None, step))], lambda a, i: a[(*before, i)]]
        )
        fixed = Value(int(start), start)
        return both(formula, x, self.argument(start) if self.rng.random() < 0.5 else fixed)

    def gather(self, x):
        axis, count = self.axis(x) % x.array.ndim, self.choose(self.lengths)
        lengths = x.array.shape[axis : axis + self.choose([1, 2])]
        indices = [self.argument(self.rng.integers(-n, n, count, "int32")) for n in lengths]
        return both(lambda a, *at: a[(*[slice(None)] * axis, *at)], x, *indices)

    def join(self, x):
        axis, y = self.axis(x), self.partner(lambda shape: shape == x.array.shape, x.array.shape)
        formula, oracle = self.choose([(T.concatenate, np.concatenate), (T.stack, np.stack)])
        return both(lambda *xs: formula(xs, axis), x, y, oracle=lambda *xs: oracle(xs, axis))

    def ramp(self, x):
        require(x.array.ndim)
        n = x.variable.shape[-1]
        steps = np.arange(x.array.shape[-1], dtype=self.dtype)
        return Value((x.variable * T.arange(n)) / n, x.array * steps / len(steps))

    def results(self, backend, disabled=()):
        """The outputs and then the updated values, which must be the same a second time."""
        mg.config.disabled_passes = frozenset(disabled)
        inputs, outputs = ([v.variable for v in side] for side in (self.inputs, self.outputs))
        f = mg.function(inputs, outputs, self.updates, backend=backend, on_unused_input="ignore")
        runs = []
        for _ in range(2):
            for w in self.shared:
                w.variable.set_value(w.array)
            found = f(*(x.array for x in self.inputs))
            runs.append(found + [w.variable.get_value() for w in self.shared])
        assert_same(*runs, tolerance=0, label="the second call")
        return runs[0]


def check(seed, backend, disabled=()):
    program = RandomProgram(seed)
    tolerance, eager = TOLERANCE[program.dtype], [value.array for value in program.outputs]
    plain = program.results("numpy", mg.PASSES)
    assert_same(plain[: len(eager)], eager, tolerance, "unoptimised")
    assert_same(program.results(backend, disabled), plain, tolerance, backend)


def search(backend, first, seconds):
    """Try one seed after another, and return those that fail."""
    end, failed = time.time() + seconds, []
    for seed in itertools.takewhile(lambda _: time.time() < end, itertools.count(first)):
        try:
            check(seed, backend)
        except Exception:
            failed.append(seed)
            print(f"seed {seed}:", traceback.format_exc(limit=-3), flush=True)
    print(f"tried seeds {first} to {seed}; failed: {failed}")
    return failed


if __name__ == "__main__":
    from tests.cuda.harness import cuda_device

    with cuda_device() if sys.argv[1] == "cuda" else nullcontext():
        failures = search(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
    sys.exit(bool(failures))
