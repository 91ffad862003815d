"""Elman network, 50-100-10 over 20 words of 500, one sentence a step"""

import numpy as np

import minigrad as theano
import minigrad.tensor as T
from benchmarks.tutorials.data import BATCHES, weights

CALLS = 500
RATE = 0.1


def sentence(length, vocabulary, seed=0):
    """Random words, each tagged by its sum with the word before it."""
    words = np.random.default_rng([seed, length]).integers(vocabulary, size=length, dtype="int32")
    return words, (words + np.roll(words, 1)) % 10


def build(vocabulary=500, width=50, hidden=100, lengths=(20,) * BATCHES):
    sentences = [sentence(length, vocabulary, seed) for seed, length in enumerate(lengths)]
    start = {
        "table": weights(vocabulary, width),
        "wx": weights(width, hidden),
        "wh": weights(hidden, hidden),
        "wy": weights(hidden, 10),
        "bh": np.zeros(hidden, theano.config.floatX),
        "by": np.zeros(10, theano.config.floatX),
        "h0": np.zeros(hidden, theano.config.floatX),
    }
    state = {name: theano.shared(value, name=name) for name, value in start.items()}
    table, wx, wh, wy, bh, by, h0 = params = list(state.values())

    def recur(x_t, before):
        h_t = T.tanh(T.dot(x_t, wx) + T.dot(before, wh) + bh)
        return h_t, T.nnet.softmax(T.dot(h_t, wy) + by)

    words, tags = T.ivector("words"), T.ivector("tags")
    (_, p), _ = theano.scan(recur, sequences=table[words], outputs_info=[h0, None])
    cost = -T.mean(T.log(p)[T.arange(words.shape[0]), tags])
    updates = [(v, v - RATE * g) for v, g in zip(params, T.grad(cost, params), strict=True)]
    train = theano.function([words, tags], cost, updates=updates)
    return lambda i: train(*sentences[i % len(sentences)]), state
