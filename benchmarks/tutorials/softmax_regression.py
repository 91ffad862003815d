"""softmax regression, 784-10, batch 600"""

import numpy as np

import minigrad as theano
import minigrad.tensor as T
from benchmarks.tutorials.data import BATCHES, digits

CALLS = 300
RATE = 0.13


def build(pixels=784, batch=600):
    floatX = theano.config.floatX
    images, labels = digits(BATCHES * batch - batch // 3, pixels)  # The last batch is short.
    images = theano.shared(images, borrow=True)
    labels = T.cast(theano.shared(labels.astype(floatX), borrow=True), "int32")
    w = theano.shared(value=np.zeros((pixels, 10), floatX), name="w", borrow=True)
    b = theano.shared(value=np.zeros(10, floatX), name="b", borrow=True)

    index, x, y = T.lscalar("index"), T.matrix("x"), T.ivector("y")
    p = T.nnet.softmax(T.dot(x, w) + b)
    cost = -T.mean(T.log(p)[T.arange(y.shape[0]), y])
    rows = slice(index * batch, (index + 1) * batch)
    train = theano.function(
        inputs=[index],
        outputs=cost,
        updates=[(v, v - RATE * T.grad(cost=cost, wrt=v)) for v in (w, b)],
        givens={x: images[rows], y: labels[rows]},
    )
    return lambda i: train(i % BATCHES), {"w": w, "b": b}
