"""denoising autoencoder, 784-500 with tied weights, batch 20"""

from collections import OrderedDict

import numpy as np

import minigrad as theano
import minigrad.tensor as T
from benchmarks.tutorials.data import BATCHES, digits, weights
from minigrad.tensor.shared_randomstreams import RandomStreams

CALLS = 100
RATE, KEEP = 0.1, 0.7


def build(pixels=784, hidden=500, batch=20):
    floatX = theano.config.floatX
    images = theano.shared(digits(BATCHES * batch, pixels)[0], borrow=True)
    w = theano.shared(weights(pixels, hidden), "w")
    b, c = theano.shared(np.zeros(hidden, floatX)), theano.shared(np.zeros(pixels, floatX))

    index, x = T.lscalar(), T.matrix("x")
    damaged = x * RandomStreams(seed=1).binomial(size=x.shape, n=1, p=KEEP, dtype=floatX)
    code = T.nnet.sigmoid(T.dot(damaged, w) + b)
    repaired = T.nnet.sigmoid(T.dot(code, w.T) + c)
    cost = T.nnet.binary_crossentropy(repaired, x).sum(axis=1).mean()
    updates = OrderedDict()
    for v, g in zip([w, b, c], theano.grad(cost, [w, b, c]), strict=True):
        updates[v] = v - RATE * g
    givens = {x: images[index * batch : (index + 1) * batch]}
    train = theano.function([index], cost, updates=updates, givens=givens)
    return lambda i: train(i % BATCHES), {"w": w, "b": b, "c": c}
