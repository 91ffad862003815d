import numpy as np
import pytest

import minigrad as mg
import minigrad.tensor as T
from minigrad import compiler
from minigrad.ops.elementwise import applies
from minigrad.rewrite import RULES


def test_the_guard_names_the_first_op_and_its_line_and_updates_nothing(backend):
    x, total = T.vector("x"), mg.shared(0.0)
    root = T.sqrt(x - 2)
    f = mg.function([x], updates=[(total, total + T.exp(root).sum())], mode="NanGuardMode")
    f([2, 2])
    message = r"sqrt\(float32\[2\]\) makes nan at element \(1,\)\s+operand 0 is -1 .*\s.*root = T"
    with pytest.raises(mg.NanGuardError, match=message):
        f([3, 1])
    assert total.get_value() == 2


X = T.vector("x")


@pytest.mark.parametrize(
    "output, value, message",
    [
        (X + 1, np.nan, "x holds nan"),
        (T.log(X) * 0, 0, "log.* makes -inf"),
        (T.exp(X), 30, r"exp.* makes 1.06865e\+13"),
        (T.sqrt(X) > 0, -1, "sqrt.* makes nan"),
        (T.switch(X < 0, T.sqrt(X) * 2, T.log(X)), -1, "sqrt.* makes nan"),
        (T.switch(X > 0, T.sqrt(X), T.log(X)), -1, "log.* makes nan"),
        (mg.grad(T.sqrt(X).sum(), X), 0, r"makes inf(?s:.*)\(gradient\): .*T.sqrt"),
    ],
)
def test_what_the_guard_catches(output, value, message):
    with pytest.raises(mg.NanGuardError, match=message):
        mg.function([X], output, mode=mg.NanGuardMode())([value])


def test_what_the_guard_lets_through():
    harmless = [T.switch(X > 0, 2 * T.log(X), 0), T.log(T.nnet.sigmoid(X)), T.maximum(X, -np.inf)]
    found = mg.function([X], harmless, mode="NanGuardMode")([-500])
    assert np.array_equal(found, [[0], [-500], [-500]])
    masked = mg.function([X], T.switch(X > 0, X, -np.inf)[::-1].max(), mode="NanGuardMode")
    assert masked([-1, 2]) == 2 and masked([-1]) == -np.inf
    only_nan = mg.NanGuardMode(inf_is_error=False, big_is_error=False)
    assert mg.function([X], T.exp(X), mode=only_nan)([30, 100])[1] == np.inf


def test_the_guard_lets_through_the_gradient_of_an_unselected_branch():
    slope = mg.grad(T.switch(X > 0, T.sqrt(X), 0).sum(), X)
    assert mg.function([X], slope, mode="NanGuardMode")([-1, 0, 4]).tolist() == [0, 0, 0.25]


def test_the_guard_names_the_op_and_the_step_within_a_scan():
    def step(x, total):
        return T.sqrt(total + x)

    f = mg.function([X], mg.scan(step, X, T.zeros(()))[0][-1], mode="NanGuardMode")
    assert f([4, 7]) == 3
    with pytest.raises(mg.NanGuardError, match=r"(?s)^sqrt.* is -2 there.*return T.sqrt.*step 2 "):
        f([4, 7, -5, 1])


def test_the_default_mode_is_a_setting_and_an_unknown_one_is_refused():
    mg.config.mode = "NanGuardMode"
    with pytest.raises(mg.NanGuardError):
        mg.function([X], T.log(X))([-1])
    assert mg.function([X], X, mode="FAST_COMPILE", name="copy").name == "copy"
    with pytest.raises(ValueError, match="no mode 'fast'.*DebugMode"):
        mg.function([X], X, mode="fast")


def test_debug_mode_passes_a_right_program_and_takes_one_step(backend):
    def two_steps(mode):
        w = mg.shared(np.ones(4, "float32"))
        s = T.nnet.sigmoid(X * w + mg.RandomStreams(0).uniform(X.shape))
        cost = (w**2 * 1 - T.log(1 - s)).sum()
        f = mg.function([X], cost, updates=[(w, w - 0.01 * mg.grad(cost, w))], mode=mode)
        return [*(f([-200, 1, 15, 200]) for _ in range(2)), *w.get_value()]

    assert two_steps("DebugMode") == two_steps(None)


def test_debug_mode_names_the_rewrite_that_changed_a_result(monkeypatch):
    def cancel_square_root(node):
        if applies(node.op, T.sqrt) and applies(node.inputs[0].op, T.sqr):
            return node.inputs[0].inputs[0]

    monkeypatch.setattr("minigrad.debug.debug_mode.RULES", [*RULES, cancel_square_root])
    length = T.sqrt(X**2)
    f = mg.function([X], length * 1, mode="DebugMode")
    f([1, 2])
    message = r"cancel_square_root changed sqrt.* element \(1,\) from 2 to -2\s.*length = T"
    with pytest.raises(mg.DebugModeError, match=message):
        f([1, -2])


def test_debug_mode_names_the_pass_that_changed_a_result(monkeypatch):
    pytest.importorskip("numba")
    monkeypatch.setattr(compiler, "merge_products", lambda results: [-x for x in results])
    w = mg.shared(np.ones(2, "float32"), "w")
    f = mg.function([X], updates=[(w, w + X)], mode="DebugMode", backend="numba")
    message = r"gives -3 for the update of w .* NumPy gives 3(?s:.*)without the pass 'merge_prod"
    with pytest.raises(mg.DebugModeError, match=message):
        f([2, 2])
    assert w.get_value().tolist() == [1, 1]
