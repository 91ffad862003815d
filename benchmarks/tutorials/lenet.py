"""LeNet, 20 and 50 filters of 5 x 5 with max pooling, then 500 tanh units, batch 500"""

import numpy as np

import minigrad as theano
import minigrad.tensor as T
from benchmarks.tutorials.data import BATCHES, digits, weights
from minigrad.tensor.nnet import conv2d
from minigrad.tensor.signal import pool

CALLS = 10
RUNNERS = ["numba", "jax", "torch", "torch.compile"]
RATE = 0.1


def build(filters=(20, 50), hidden=500, batch=500):
    images, labels = map(theano.shared, data(batch))
    state = {name: theano.shared(x, name=name) for name, x in start(filters, hidden).items()}
    w1, b1, w2, b2, w3, b3, w4, b4 = params = list(state.values())

    index, x, y = T.lscalar("index"), T.ftensor4("x"), T.ivector("y")
    h = x
    for w, b in (w1, b1), (w2, b2):
        convolved = conv2d(input=h, filters=w, filter_shape=w.get_value().shape)
        pooled = pool.pool_2d(input=convolved, ws=(2, 2), ignore_border=True)
        h = T.tanh(pooled + b.dimshuffle("x", 0, "x", "x"))
    p = T.nnet.softmax(T.dot(T.tanh(T.dot(h.flatten(2), w3) + b3), w4) + b4)
    cost = -T.mean(T.log(p)[T.arange(y.shape[0]), y])

    updates = [(v, v - RATE * g) for v, g in zip(params, T.grad(cost, params), strict=True)]
    rows = slice(index * batch, (index + 1) * batch)
    train = theano.function(
        [index], cost, updates=updates, givens={x: images[rows], y: labels[rows]}
    )
    return lambda i: train(i % BATCHES), state


def data(batch=500):
    images, labels = digits(BATCHES * batch)
    return images.reshape(-1, 1, 28, 28), labels.astype("int32")


def start(filters=(20, 50), hidden=500):
    first, second = filters
    shapes = (first, 1, 5, 5), (second, first, 5, 5), (second * 16, hidden), (hidden, 10)
    values = {}
    for layer, (shape, units) in enumerate(zip(shapes, (*filters, hidden, 10), strict=True), 1):
        scale = np.float32(0.25 if len(shape) == 4 else 1)
        values |= {f"w{layer}": scale * weights(*shape), f"b{layer}": np.zeros(units, "float32")}
    return values
