"""multilayer perceptron, 784-500-10 with tanh and weight decay, batch 20"""

import numpy as np

import minigrad as theano
import minigrad.tensor as T
from benchmarks.tutorials.data import BATCHES, digits, weights

CALLS = 100
RATE, L1, L2 = 0.01, 1e-5, 1e-4


def build(pixels=784, hidden=500, batch=20):
    images, labels = digits(BATCHES * batch, pixels)
    start = {
        "w1": weights(pixels, hidden),
        "b1": np.zeros(hidden, theano.config.floatX),
        "w2": weights(hidden, 10),
        "b2": np.zeros(10, theano.config.floatX),
    }
    state = {name: theano.shared(value, name=name) for name, value in start.items()}
    w1, b1, w2, b2 = params = list(state.values())

    x, y = T.fmatrix("x"), T.ivector("y")
    p = T.nnet.softmax(T.tanh(x.dot(w1) + b1).dot(w2) + b2)
    cost = T.nnet.categorical_crossentropy(p, y).mean()
    cost += L1 * (abs(w1).sum() + abs(w2).sum()) + L2 * ((w1**2).sum() + (w2**2).sum())
    updates = [(v, v - RATE * g) for v, g in zip(params, T.grad(cost, params), strict=True)]
    train = theano.function([x, y], cost, updates=updates, allow_input_downcast=True)

    def step(i):
        rows = slice(i % BATCHES * batch, (i % BATCHES + 1) * batch)
        return train(images[rows], labels[rows])

    return step, state
