import numpy as np
import pytest

from minigrad import rewrite
from minigrad.backends.kernel_printer import KernelPrinter
from minigrad.compiler import fusion, memory
from minigrad.graph import Op
from minigrad.ir import Literal, Load, Loop
from minigrad.ops import scalars
from minigrad.ops.elementwise import Elementwise, ScalarFunction, applies
from minigrad.ops.scalars import sub, tanh
from tests.minigrad.helpers import concrete_ops
from tests.minigrad.random_graphs import RandomProgram, check, check_derivatives

SEEDS = range(100, 140)


@pytest.mark.parametrize("first", SEEDS[::20])
def test_rewriting_keeps_the_values_of_random_graphs(first):
    for seed in range(first, first + 20):
        check(seed, "numpy")


def test_rop_lop_and_finite_differences_agree():
    for seed in SEEDS[:15]:
        check_derivatives(seed)


@pytest.mark.parametrize("seed", range(4))
def test_every_back_end_agrees_on_random_graphs(backend, seed):
    check(seed, backend)


def test_the_graphs_draw_from_every_op(monkeypatch):
    unseen = concrete_ops() - {Elementwise}
    unseen |= {row for row in vars(scalars).values() if isinstance(row, ScalarFunction)}
    build = Op.__call__

    def spy(op, *inputs, **options):
        unseen.discard(op.function if isinstance(op, Elementwise) else type(op))
        return build(op, *inputs, **options)

    monkeypatch.setattr(Op, "__call__", spy)
    for seed in range(300):
        before, program = len(unseen), RandomProgram(seed)
        if len(unseen) < before or seed % 10 == 0:  # some ops appear only when shapes are known
            values = [value.variable for value in program.values]
            program.compiled(values + program.slopes(program.outputs[:1]), program.updates)()
        if not unseen:
            break
    assert unseen == set()


def in_a_gradient(monkeypatch):
    """A missing square. Rop and Lop share the rule, so only finite differences can tell."""
    monkeypatch.setitem(vars(tanh), "grad", lambda g, y, x: [g * (1 - y)])


def in_a_rewrite(monkeypatch):
    def forget_a_sign(node):
        return node.inputs[0] + node.inputs[1] if applies(node.op, sub) else None

    monkeypatch.setattr(rewrite, "RULES", [forget_a_sign])


def in_fusion(monkeypatch):
    """A loop joins the one that feeds it, though it needs other positions than its own."""
    merge = fusion._merge

    def careless(first, second, writers):
        if isinstance(first, Loop) and isinstance(second, Loop):
            here = {store.buffer: Load(store.buffer, store.index) for store in first.stores}
            moved = second.transformed(lambda x: here.get(x.buffer, x) if type(x) is Load else x)
            return merge(first, moved, writers)
        return None

    monkeypatch.setattr(fusion, "_merge", careless)


def in_the_memory_plan(monkeypatch):
    """An update is written in place, though its loop reads the old value at other positions."""
    monkeypatch.setattr(memory, "_in_step", lambda step, old, new: True)


def in_a_kernel(monkeypatch):
    """A float64 literal is rounded to float32."""
    spell = KernelPrinter.literal

    def rounded(printer, literal):
        if literal.dtype == "float64":
            literal = Literal.of(np.float32(literal.text), "float64")
        return spell(printer, literal)

    monkeypatch.setattr(KernelPrinter, "literal", rounded)


@pytest.mark.parametrize(
    ("plant", "backend"),
    [
        (in_a_gradient, "numpy"),
        (in_a_rewrite, "numpy"),
        (in_fusion, "cuda"),  # whose stand-in compiles faster than Numba
        (in_the_memory_plan, "cuda"),
        (in_a_kernel, "cuda"),
    ],
    indirect=["backend"],
)
def test_a_planted_bug_is_caught(plant, backend, monkeypatch):
    def run(seed):
        check_derivatives(seed, moves=6)
        check(seed, backend, moves=6)

    plant(monkeypatch)
    with pytest.raises(AssertionError):
        for seed in range(100):
            run(seed)
    monkeypatch.undo()
    run(seed)  # so it was the bug that failed
