"""PyTensor under Theano 1.0's names, which the programs use. It has since moved some of them."""

from types import SimpleNamespace
from typing import Any

import pytensor
import pytensor.tensor as pt
from pytensor.tensor.random.utils import RandomStream


class RandomStreams:
    def __init__(self, seed: int = 0) -> None:
        self.stream = RandomStream(seed)

    def uniform(self, size: Any, low: Any = 0, high: Any = 1, dtype: str = "float32") -> Any:
        return self.stream.uniform(low, high, size=size).astype(dtype)

    def binomial(self, size: Any, n: int = 1, p: Any = 0.5, dtype: str = "int64") -> Any:
        assert n == 1  # Comparing a uniform is quicker than PyTensor's own binomial.
        return (self.uniform(size) < p).astype(dtype)


nnet = SimpleNamespace(
    sigmoid=pt.sigmoid,
    softplus=pt.softplus,
    softmax=lambda x: pt.special.softmax(x, axis=-1),
    relu=lambda x: pt.maximum(x, 0),
    binary_crossentropy=lambda p, t: -(t * pt.log(p) + (1 - t) * pt.log(1 - p)),
    categorical_crossentropy=lambda p, y: -pt.log(p)[pt.arange(y.shape[0]), y],
)
moved = {"nnet": nnet, "shared_randomstreams": SimpleNamespace(RandomStreams=RandomStreams)}
theano = SimpleNamespace(**vars(pytensor))
theano.tensor = SimpleNamespace(**vars(pt) | moved)
theano.sandbox = SimpleNamespace(rng_mrg=SimpleNamespace(MRG_RandomStreams=RandomStreams))
