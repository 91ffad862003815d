"""Theano's names that minigrad does not have, each with what to do instead."""

from collections.abc import Callable
from typing import Any

_OWN_OP = "wrap NumPy's or SciPy's with minigrad.array_op"
_ADVICE = {
    "minigrad": {
        "compile": "look in minigrad itself, where as_op is array_op",
        "scan_module scan_checkpoints": "scan needs its number of steps at the start",
        "Op Apply gof": "use minigrad.scalar_op or minigrad.array_op",
        "OpFromGraph": "use a Python function that builds the graph",
        "pp pprint": "use minigrad.debugprint",
        "sparse typed_list": "every variable is a dense array",
        "gpuarray": "pass backend='cuda' to function",
    },
    "minigrad.tensor": {
        "sort argsort topk cumprod fft nlinalg slinalg": _OWN_OP,
        "arctan2 arcsinh arccosh erfc erfinv gamma gammaln psi": _OWN_OP,
        "choose": "use switch or indexing",
        "mgrid ogrid": "use arange and dimshuffle",
        "batched_tensordot": "use reshape and batched_dot",
        "real imag conj angle complex": "there are no complex types",
    },
    "minigrad.tensor.extra_ops": {
        "cumprod bincount searchsorted unique": _OWN_OP,
    },
    "minigrad.tensor.nnet": {
        "conv3d": "convolution is in two dimensions",
        "abstract_conv": "use conv2d and conv2d_transpose",
        "bn batch_normalization": "write it with mean and var",
        "ultra_fast_sigmoid": "use sigmoid",
        "h_softmax ctc neighbours": "write it from simpler ops",
    },
    "minigrad.tensor.signal": {
        "downsample": "use pool.pool_2d",
        "conv": "use nnet.conv2d",
    },
    "minigrad.tensor.signal.pool": {
        "pool_3d max_pool_2d_same_size": "there is only pool_2d",
    },
    "minigrad.printing": {
        "pydotprint": "use minigrad.draw",
        "Print": "make the variable an output of the function",
    },
    "Variable": {
        "tag": "there are no test values; use eval",
        "owner": "use its op and inputs",
    },
    "RandomStreams": {
        "permutation choice poisson shuffle_row_elements": "draw with NumPy, and pass that in",
    },
}

ABSENT = {
    owner: {name: advice for names, advice in table.items() for name in names.split()}
    for owner, table in _ADVICE.items()
}


def missing(owner: str, name: str) -> AttributeError:
    if advice := ABSENT[owner].get(name):
        message = f"Theano's {name} is absent from {owner}: {advice}"
        return AttributeError(message, name=None)  # or Python adds a guess at a misspelling
    return AttributeError(f"{owner} has no attribute {name!r}")


def explain_absence(module: str) -> Callable[[str], Any]:
    """A ``__getattr__`` for a module."""

    def lookup(name: str) -> Any:
        raise missing(module, name)

    return lookup
