import pytest

import minigrad as mg
from minigrad import rewrite
from minigrad.ops.elementwise import applies
from minigrad.ops.scalars import sub
from tests.minigrad.random_graphs import check


@pytest.mark.parametrize("seed", range(100, 220, 30))
def test_rewriting_keeps_the_values_of_random_graphs(seed):
    for one in range(seed, seed + 30):
        check(one, "numpy")


@pytest.mark.parametrize("seed", range(8))
def test_every_back_end_agrees_on_random_graphs(backend, seed):
    check(seed, backend)


def test_a_wrong_rewrite_would_be_noticed(monkeypatch):
    def forget_a_sign(node):
        return node.inputs[0] + node.inputs[1] if applies(node.op, sub) else None

    monkeypatch.setattr(rewrite, "RULES", [forget_a_sign])
    with pytest.raises(AssertionError, match="numpy's item"):
        for seed in range(5):
            check(seed, "numpy")
    check(seed, "numpy", disabled=mg.PASSES)
