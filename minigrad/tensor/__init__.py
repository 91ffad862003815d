"""The array language, under Theano's names. Import it as ``T``."""

# ruff: noqa: F401, I001
# fmt: off
from minigrad.absent import explain_absence as _explain_absence
from minigrad.autodiff.directional import Lop, Rop
from minigrad.autodiff.gradient import grad
from minigrad.graph import Variable as TensorVariable, constant
from minigrad.ops.batched import batched_dot
from minigrad.ops.cumulative import cumsum, nonzero
from minigrad.ops.elementwise import as_variable as as_tensor_variable, cast
from minigrad.ops.joining import concatenate
from minigrad.ops.products import dot, matmul
from minigrad.ops.ranges import arange
from minigrad.ops.reductions import all, any, argmax, argmin, max, mean, min, prod, sum
from minigrad.ops.scalars import (
    abs_, add, and_, arccos, arcsin, arctan, ceil, cos, cosh, eq, erf, exp, expm1, floor, ge, gt,
    int_div, invert, isinf, isnan, le, log, log1p, log2, log10, lt, maximum, minimum, mod, mul,
    neg, neq, or_, pow, rint, sgn, sin, sinh, sqr, sqrt, sub, switch, tan, tanh, true_div, trunc,
    xor, clip, arctanh, exp2,
)
from minigrad.ops.shapes import (
    broadcast_to, dimshuffle, expand_dims, flatten, ones, ones_like, reshape, shape, size,
    transpose, zeros, zeros_like,
)
from minigrad.ops.softmax import logsumexp
from minigrad.ops.subscripts import getitem, inc_subtensor, set_subtensor
from minigrad.tensor import extra_ops, nnet, shared_randomstreams, signal, variables as _variables
from minigrad.tensor.arrays import (
    alloc, diag, diagonal, eye, fill, full_like, identity_like, patternbroadcast, repeat, roll,
    shape_padleft, shape_padright, squeeze, stack, swapaxes, take, tile, tril, triu,
)
from minigrad.tensor.derivatives import hessian, jacobian
from minigrad.tensor.formulas import (
    allclose, inv, iround, isclose, max_and_argmax, norm, outer, round, std, tensordot, var,
)
from minigrad.tensor.variables import (
    TensorType, tensor, scalar, vector, matrix, tensor3, tensor4, tensor5,
)
# fmt: on

# Theano's second names for the same things.
as_tensor, floor_div, power, square, where = as_tensor_variable, int_div, pow, sqr, switch
addbroadcast = unbroadcast = patternbroadcast
shape_padaxis = expand_dims

globals().update(_variables.CONSTRUCTORS)
__getattr__ = _explain_absence(__name__)
