"""RBM, 784-500 with a persistent chain of 15 Gibbs steps, batch 20"""

import numpy as np

import minigrad as theano
import minigrad.tensor as T
from benchmarks.tutorials.data import BATCHES, digits, weights
from minigrad.sandbox.rng_mrg import MRG_RandomStreams

CALLS = 50
RATE = 0.1


def build(pixels=784, hidden=500, batch=20, gibbs_steps=15):
    floatX = theano.config.floatX
    images = theano.shared(digits(BATCHES * batch, pixels)[0].round(), borrow=True)
    w = theano.shared(weights(pixels, hidden), "w")
    b, c = theano.shared(np.zeros(pixels, floatX)), theano.shared(np.zeros(hidden, floatX))
    chain = theano.shared(np.zeros((batch, hidden), floatX), "chain")
    stream = MRG_RandomStreams(seed=1)

    def sample(drive):
        return stream.binomial(size=drive.shape, n=1, p=T.nnet.sigmoid(drive), dtype=floatX)

    def gibbs(h):
        v = sample(T.dot(h, w.T) + b)
        return v, sample(T.dot(v, w) + c)

    def free_energy(v):
        return -T.dot(v, b) - T.nnet.softplus(T.dot(v, w) + c).sum(axis=1)

    index, x = T.lscalar(), T.matrix("x")
    (vs, hs), updates = theano.scan(gibbs, outputs_info=[None, chain], n_steps=gibbs_steps)
    fantasy = vs[-1]
    cost = free_energy(x).mean() - free_energy(fantasy).mean()
    gradients = T.grad(cost, [w, b, c], consider_constant=[fantasy])
    for v, g in zip([w, b, c], gradients, strict=True):
        updates[v] = v - RATE * g
    updates[chain] = hs[-1]
    givens = {x: images[index * batch : (index + 1) * batch]}
    train = theano.function([index], cost, updates=updates, givens=givens)
    return lambda i: train(i % BATCHES), {"w": w, "b": b, "c": c, "chain": chain}
