"""a critic with a gradient penalty, 784-512-1, batch 64"""

import numpy as np

import minigrad as theano
import minigrad.tensor as T
from benchmarks.tutorials.data import BATCHES, digits, weights
from minigrad.sandbox.rng_mrg import MRG_RandomStreams

CALLS = 50
RATE, PENALTY = 0.001, 10


def build(pixels=784, hidden=512, batch=64):
    images = digits(BATCHES * batch, pixels)[0].reshape(BATCHES, batch, pixels)
    scrambled = images[:, :, np.random.default_rng(0).permutation(pixels)].copy()
    w, v = theano.shared(weights(pixels, hidden)), theano.shared(weights(hidden))
    b = theano.shared(np.zeros(hidden, theano.config.floatX))

    def critic(x):
        return T.dot(T.tanh(T.dot(x, w) + b), v)

    real, fake = T.matrices("real", "fake")
    share = MRG_RandomStreams(1).uniform((real.shape[0],)).dimshuffle(0, "x")
    between = share * real + (1 - share) * fake
    slopes = T.sqrt(T.sum(T.sqr(T.grad(critic(between).sum(), between)), axis=1))
    cost = critic(fake).mean() - critic(real).mean() + PENALTY * T.mean((slopes - 1) ** 2)
    updates = [(p, p - RATE * g) for p, g in zip([w, b, v], T.grad(cost, [w, b, v]), strict=True)]
    train = theano.function([real, fake], cost, updates=updates)
    return lambda i: train(images[i % BATCHES], scrambled[i % BATCHES]), {"w": w, "b": b, "v": v}
