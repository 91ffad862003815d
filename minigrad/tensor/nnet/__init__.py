"""Activations, losses and convolution for neural networks."""

from minigrad.absent import explain_absence
from minigrad.ops.convolution import conv2d, conv2d_transpose
from minigrad.ops.scalars import sigmoid, softplus
from minigrad.ops.softmax import logsoftmax, softmax
from minigrad.tensor.nnet import conv as conv
from minigrad.tensor.nnet.activations import elu, hard_sigmoid, relu, selu, softsign
from minigrad.tensor.nnet.losses import (
    binary_crossentropy,
    categorical_crossentropy,
    sigmoid_binary_crossentropy,
)

__all__ = [
    "binary_crossentropy",
    "categorical_crossentropy",
    "conv2d",
    "conv2d_transpose",
    "elu",
    "hard_sigmoid",
    "logsoftmax",
    "relu",
    "selu",
    "sigmoid",
    "sigmoid_binary_crossentropy",
    "softmax",
    "softplus",
    "softsign",
]
__getattr__ = explain_absence(__name__)
