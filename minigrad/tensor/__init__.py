"""The array language, under Theano's names. Import it as ``T``."""

# ruff: noqa: F401, I001
# fmt: off
from minigrad.absent import explain_absence as _explain_absence
from minigrad.autodiff.gradient import grad
from minigrad.graph import constant
from minigrad.ops.cumulative import cumsum, nonzero
from minigrad.ops.elementwise import as_variable as as_tensor_variable, cast
from minigrad.ops.joining import concatenate, stack
from minigrad.ops.products import dot, matmul
from minigrad.ops.ranges import arange
from minigrad.ops.reductions import all, any, argmax, argmin, max, mean, min, sum
from minigrad.ops.scalars import (
    abs_, add, and_, arccos, arcsin, arctan, ceil, cos, cosh, eq, erf, exp, expm1, floor, ge, gt,
    int_div, invert, isinf, isnan, le, log, log1p, log2, log10, lt, maximum, minimum, mod, mul,
    neg, neq, or_, pow, rint, sgn, sin, sinh, sqr, sqrt, sub, switch, tan, tanh, true_div, trunc,
    xor, clip,
)
from minigrad.ops.shapes import (
    broadcast_to, dimshuffle, expand_dims, flatten, ones, ones_like, reshape, shape, size,
    transpose, zeros, zeros_like,
)
from minigrad.ops.softmax import logsumexp
from minigrad.ops.subscripts import getitem, inc_subtensor, set_subtensor
from minigrad.tensor import nnet, shared_randomstreams, variables as _variables
from minigrad.tensor.variables import (
    TensorType, tensor, scalar, vector, matrix, tensor3, tensor4, tensor5,
)
# fmt: on

globals().update(_variables.CONSTRUCTORS)
__getattr__ = _explain_absence(__name__)
