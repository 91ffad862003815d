import numpy as np

import minigrad.tensor as T
from tests.minigrad.helpers import compile_for


def test_the_source_is_one_plain_statement_a_node():
    x = np.ones((2, 2), "float32")
    f = compile_for(lambda x, w: T.tanh(x @ w) * 2, x, x, backend="numpy")
    assert f.explain("source", x, x).splitlines() == [
        "def run(x0, x1):",
        "    v0 = x0 @ x1",
        "    v1 = np.tanh(v0); del v0",
        "    v2 = v1 * np.float32(2.0); del v1",
        "    return [v2]",
    ]
