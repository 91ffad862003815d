"""Computing one node now, for constants and sizes."""

from collections.abc import Sequence
from functools import lru_cache
from types import CodeType

import numpy as np
import scipy

from minigrad.graph.types import Array
from minigrad.graph.variable import Variable

NUMPY_NAMES = {"np": np, "scipy": scipy}


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<minigrad>", "eval")


def evaluate(node: Variable, values: Sequence[Array]) -> Array:
    assert node.op is not None
    arguments = {f"x{position}": value for position, value in enumerate(values)}
    names = {**NUMPY_NAMES, **node.op.numpy_names(), **arguments}
    with np.errstate(all="ignore"):
        return np.asarray(eval(_compiled(node.op.numpy(node, *arguments)), names))
