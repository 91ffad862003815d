"""The ways in which a random program grows. Each makes a variable, and its value in NumPy."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view

import minigrad as mg
import minigrad.tensor as T

MOST_ELEMENTS = 150_000
MARGIN = {"float32": 1e-4, "float64": 1e-5}
"""How near a kink a value may lie. Neither rounding nor a finite difference crosses that."""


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


def confined(names, confine):
    """Functions that NumPy has too, on arguments that keep them well conditioned."""
    return in_both(*(lambda m, x, f=name: getattr(m, f)(confine(m, x)) for name in names.split()))


def in_both(*formulas):
    """Formulas whose first argument is the library, minigrad.tensor or NumPy."""
    return [(partial(formula, T), partial(formula, np)) for formula in formulas]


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
]
RARER = [
    *confined("cos arctan sinh cosh expm1 exp2", lambda m, x: x / 2),
    *confined("tan arcsin arccos arctanh", lambda m, x: 0.8 * m.tanh(x)),
    *confined("log log2 log10 log1p", lambda m, x: 1 + x * x),
    *in_both(lambda m, x: x**3 / 8, lambda m, x: (1 + x * x) ** m.cos(x)),
    (T.erf, scipy.special.erf),
    (
        mg.scalar_op(lambda x: x * T.cos(x), lambda g, y, x: [g * (T.cos(x) - x * T.sin(x))]),
        lambda x: x * np.cos(x),
    ),
    (mg.array_op(np.sin, lambda g, y, x: [g * T.cos(x)]), np.sin),
]
STEPS = [
    *confined("floor ceil rint trunc", lambda m, x: x),
    *in_both(lambda m, x: x // 0.5 + x % 0.5, lambda m, x: m.clip(x, -0.5, 1)),
    *in_both(lambda m, x: m.where(x > 0.5, m.sqrt(x) * m.log(x), x)),  # NaN where not selected
    *in_both(lambda m, x: x * ((x >= 0) ^ (x <= 1) | m.isnan(m.log(x + 1)) & ~m.isinf(x))),
    (lambda x: x * T.sgn(x) * T.neq(x, 1), abs),
    (lambda x: x + x.astype("int32") % 2, lambda x: x + np.trunc(x) % 2),
    (T.nnet.elu, lambda x: np.where(x > 0, x, np.expm1(x))),
]
"""Each is smooth between multiples of one half."""
ARITHMETIC = [
    lambda a, b: a + b,
    lambda a, b: a - 0.7 * b,
    lambda a, b: a * b,
    lambda a, b: a / (1.5 + b * b),
]


class Moves:
    """A move takes a value, and may ask the program for partners, leaves and arguments."""

    def move(self):
        common = [self.smooth, self.arithmetic, self.product]
        kinks = [self.rectify, self.switch, self.extreme, self.step, self.step, self.position]
        sums = [self.twin_products, self.batched, self.total, self.normalise, self.running]
        layouts = [self.shuffle, self.reshape, self.slice, self.gather, self.join, self.copies]
        others = [self.rarer, self.rarer, self.ramp, self.assign, self.mask, self.draw]
        whole = [self.scan, self.convolve, self.pool]
        return self.choose(4 * common + kinks + sums + layouts + others + whole)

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
                (T.minimum, np.minimum),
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

    def rarer(self, x):
        formula, oracle = self.choose(RARER)
        return both(formula, x, oracle=oracle)

    def step(self, x):
        clear_of_zero(x.array - np.rint(2 * x.array) / 2)
        formula, oracle = self.choose(STEPS)
        return both(formula, x, oracle=oracle)

    def position(self, x):
        name, axis = self.choose(["argmax", "argmin"]), self.axis(x)
        require(x.array.shape[axis] > 1)
        clear_of_zero(np.diff(np.sort(x.array, axis), axis=axis).take([0, -1], axis))
        return both(lambda a: a * (getattr(a, name)(axis, keepdims=True) % 2 > 0), x)

    def running(self, x):
        axis, axes = self.axis(x), self.axes(x)
        scale = math.sqrt(x.array.shape[axis])
        count = math.sqrt(math.prod(x.array.shape[a] for a in axes))
        options = in_both(
            lambda m, a: a.cumsum(axis) / scale,
            lambda m, a: m.prod(1 + m.sin(a) / (2 * count), axes),
            lambda m, a: m.sqrt(1 + a.var(axes)),
        )
        formula, oracle = self.choose(options)
        return both(formula, x, oracle=oracle)

    def batched(self, x):
        require(x.array.ndim in (2, 3))
        shape = len(x.array), x.array.shape[-1], self.choose(self.lengths)
        require(math.prod(shape) < MOST_ELEMENTS)
        y = self.partner(lambda other: other == shape, shape, shape[1] ** -0.5)
        return both(T.batched_dot, x, y, oracle=lambda a, b: np.stack([*map(np.dot, a, b)]))

    def copies(self, x):
        axis, count = self.axis(x), self.choose([1, 2, 3])
        counts = self.rng.integers(3, size=x.array.shape[axis])
        options = in_both(
            lambda m, a: m.tile(a, (count, 2)),
            lambda m, a: m.repeat(a, count, axis),
            lambda m, a: m.repeat(a, counts, axis),
            lambda m, a: m.roll(a, count, axis),
        )
        formula, oracle = self.choose(options)
        return both(formula, x, oracle=oracle)

    def assign(self, x):
        axis, add = self.axis(x) % x.array.ndim, self.choose([False, True])
        n, before = x.array.shape[axis], (slice(None),) * axis
        at = self.argument(self.rng.integers(-n, n, self.choose([(), (3,), (17,)])))
        step = self.choose([None, 1, 2, -1]) if at.array.ndim == 0 else None

        def key(i):
            return (*before, slice(i, None, step) if step else i)

        shape = x.array[key(at.array)].shape
        require(math.prod(shape) < MOST_ELEMENTS)
        y = self.partner(lambda other: other == shape[len(shape) - len(other) :], shape)
        array = x.array.copy()
        if add:
            np.add.at(array, key(at.array), np.broadcast_to(y.array, shape))
        else:
            array[key(at.array)] = y.array
        assign = T.inc_subtensor if add else T.set_subtensor
        return Value(assign(x.variable[key(at.variable)], y.variable), array)

    def mask(self, x):
        require(x.array.ndim)
        clear_of_zero(x.array)
        return both(lambda a: a[a > 0], x)

    def draw(self, x):
        """NumPy cannot foresee a draw, so this value comes from the NumPy back end."""
        kind = self.choose([self.stream.uniform, self.stream.normal, self.stream.binomial])
        noise = kind(x.array.shape, dtype=self.dtype)
        array = mg.function([], noise, backend="numpy", no_default_updates=True)()
        return both(lambda a, b: a * b, x, Value(noise, array))

    def scan(self, x):
        require(x.array.ndim and len(x.array) < 40 and x.array.shape[-1] <= 200)
        shape, backwards = x.array.shape[1:], self.choose([False, True])
        start = self.partner(lambda other: other == shape, shape)
        outer = self.partner(lambda other: other == shape[-1:], shape[-1:])
        width = shape[-1:] * 2
        weights = self.partner(lambda other: other == width, width)
        scale = 0.3 / max(1, np.linalg.norm(weights.array.reshape(shape[-1:] + (-1,)), 2))
        combine, (squash, oracle) = self.choose(ARITHMETIC), self.choose(SMOOTH)

        def step(m, squash, row, state, w, b):
            new = m.tanh(combine(row, b) + float(scale) * m.dot(state, w))
            return new, squash(new) + row

        histories, _ = mg.scan(
            lambda row, state: step(T, squash, row, state, weights.variable, outer.variable),
            sequences=x.variable,
            outputs_info=[start.variable, None],
            go_backwards=backwards,
        )
        rows = [(start.array, None)]
        for row in x.array[:: -1 if backwards else 1]:
            rows.append(step(np, oracle or squash, row, rows[-1][0], weights.array, outer.array))
        which, part = self.choose([0, 1]), self.choose([slice(None), -1])
        return Value(
            histories[which][part], np.asarray(np.stack([r[which] for r in rows[1:]])[part])
        )

    def images(self, x):
        require(x.array.ndim >= 2)
        return both(lambda a: a[(None,) * (4 - x.array.ndim)], x)

    def convolve(self, x):
        x, flip = self.images(x), self.choose([False, True])
        size, stride, border = (self.rng.integers(low, low + 3, 2).tolist() for low in (1, 1, 0))
        require(
            all(n + 2 * b >= k for n, b, k in zip(x.array.shape[2:], border, size, strict=True))
        )
        shape = (self.choose([1, 2, 5, 17]), x.array.shape[1], *size)
        require(x.array.size * shape[0] * math.prod(size) < 20 * MOST_ELEMENTS)
        filters = self.leaf(shape, math.prod(shape[1:]) ** -0.5)

        def oracle(a, w):
            padded = np.pad(a, [(0, 0), (0, 0), *((b, b) for b in border)])
            windows = sliding_window_view(padded, size, (2, 3))[:, :, :: stride[0], :: stride[1]]
            return np.einsum("ncyxij,ocij->noyx", windows, w[..., ::-1, ::-1] if flip else w)

        def formula(a, w):
            return T.nnet.conv2d(a, w, None, shape, border, stride, flip)

        return both(formula, x, filters, oracle=oracle)

    def pool(self, x):
        require(x.array.ndim >= 2)
        size, stride = (self.rng.integers(1, 4, 2).tolist() for _ in range(2))
        require(all(n >= k for n, k in zip(x.array.shape[-2:], size, strict=True)))
        windows = sliding_window_view(x.array, size, (-2, -1))[
            ..., :: stride[0], :: stride[1], :, :
        ]
        mode, name = self.choose([("max", "max"), ("sum", "sum"), ("average_exc_pad", "mean")])
        gaps = windows - windows.max((-2, -1), keepdims=True)
        clear_of_zero(gaps[(gaps != 0) & (mode == "max")])
        pooled = T.signal.pool.pool_2d(x.variable, size, True, stride, mode=mode)
        return Value(pooled, getattr(windows, name)((-2, -1)))
