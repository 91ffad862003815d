"""Building and calling a function."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import softmax

import minigrad as mg
import minigrad.tensor as T
from minigrad.functions import plans
from minigrad.functions.callable import STAGES
from tests.minigrad.helpers import assert_same, compile_for, output_of, start_python


def test_softmax_regression_against_its_textbook_gradient(backend, rng):
    x, y = T.matrix("x"), T.ivector("y")
    w = mg.shared(np.zeros((30, 10), "float32"), name="w")
    p = T.nnet.softmax(T.dot(x, w))
    cost = -T.mean(T.log(p)[T.arange(y.shape[0]), y])
    step = mg.function([x, y], cost, updates=[(w, w - 0.1 * mg.grad(cost, w))])
    weights = np.zeros((30, 10))
    for rows in 20, 20, 13:
        data, labels = rng.normal(size=(rows, 30)), rng.integers(0, 10, rows)
        p = softmax(data @ weights, 1)
        assert_same(step(data, labels), np.float32(-np.log(p[range(rows), labels]).mean()))
        weights -= 0.1 * data.T @ (p - np.eye(10)[labels]) / rows
    assert_same(w.get_value(), np.float32(weights))


def test_arguments_by_position_or_name_and_outputs_as_given():
    a, b = T.scalar("a"), T.scalar("b")
    f = mg.function([a, b], a - b)
    assert f(3, 1) == f(3, b=1) == f(b=1, a=3) == 2
    assert mg.function([a], [a])(1) == [1]
    assert mg.function([])() == []
    for arguments, named in ((1,), {}), ((1, 2, 3), {}), ((1,), {"a": 2}), ((1, 2), {"c": 2}):
        with pytest.raises(TypeError, match=r"takes the arguments \[a, b\]"):
            f(*arguments, **named)


def test_an_intermediate_can_be_an_input_or_be_replaced():
    x, z = T.scalar(), T.scalar()
    y = x * 2
    assert mg.function([y], y + 1)(5) == 6
    assert mg.function([z], y + 1, givens={y: z * z})(5) == 26
    assert mg.function([y], z + 1, givens={z: y})(5) == 6


def test_minibatches_share_a_plan_until_the_short_last_one(backend, monkeypatch):
    rows = np.arange(46, dtype="float32").reshape(23, 2)
    data, x, i = mg.shared(rows), T.matrix(), T.lscalar()
    f = mg.function([i], x.sum(0), givens={x: data[i * 5 : (i + 1) * 5]})
    planned, specialize = [], plans.specialize
    monkeypatch.setattr(plans, "specialize", lambda *a: planned.append(a) or specialize(*a))
    for batch in [0, 1, 2, 3, 4] * 2:
        assert_same(f(batch), rows[batch * 5 : batch * 5 + 5].sum(0))
    assert len(planned) == 2


def test_old_plans_are_dropped(monkeypatch):
    monkeypatch.setattr(plans, "CAPACITY", 4)
    f = compile_for(lambda n: T.arange(n).sum(), 0)
    for n in [*range(9), *range(9)]:
        assert f(n) == sum(range(n))
        assert len(f._plans.entries) <= 4


def test_calls_from_several_threads_do_not_mix(backend):
    size = 300 if backend == "numba" else 10
    f, g = (compile_for(lambda x: T.tanh(x).sum(0) + x, np.zeros((2, 2))) for _ in range(2))
    values = np.linspace(-1, 1, 40)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda h, v: h(np.full((size, size), v))[-1, -1], [f, g] * 20, values)
    assert_same(np.array(list(found)), size * np.tanh(values) + values)


def test_a_name_never_becomes_code(backend):
    name = "x\n*/ raise SystemExit('\"{0}"
    x, w = T.vector(name), mg.shared(np.ones(2, "float32"), name=name)
    f = mg.function([x], x * w, [(w, w + T.constant(np.float32([1, 2]), name=name))])
    assert_same(f([2, 3]), np.float32([2, 3]))
    assert "SystemExit" not in f.explain("source", [2, 3])


def test_explaining_runs_nothing(backend):
    w = mg.shared(1.0)
    f = mg.function([], updates={w: T.tanh(w)})
    assert all("tanh" in f.explain(stage) for stage in ("graph", "optimized", "source"))
    assert all(isinstance(f.explain(stage), str) for stage in STAGES)
    assert w.get_value() == 1


def test_mistakes_in_building():
    x, y, w = T.scalar("x"), T.scalar("y"), mg.shared(0.0, name="w")
    for arguments, options, error, message in [
        (([x], x + y), {}, mg.MissingInputError, "y is needed"),
        (([x, y], x), {}, mg.UnusedInputError, "input y is not used"),
        ((x, x), {}, TypeError, "must be a list"),
        (([x, x], x), {}, ValueError, "twice"),
        (([w], w), {}, TypeError, "w has a value already"),
        (([x], x), {"updates": {x: x}}, TypeError, "only a shared variable"),
        (([x],), {"updates": [(w, x), (w, x)]}, ValueError, "more than one update"),
        (([x], x), {"givens": {x: w}}, ValueError, "both an input and replaced"),
        (([], x), {"givens": {x: T.vector()}}, TypeError, r"its replacement is float32\[\?\]"),
        (([x], x), {"backend": "abacus"}, ValueError, "no back end 'abacus'"),
    ]:
        with pytest.raises(error, match=message):
            mg.function(*arguments, **options)
    with pytest.warns(UserWarning, match="not used") as caught:
        mg.function([x, y], x, on_unused_input="warn")
    assert caught[0].filename == __file__


def test_the_default_back_end_is_numpy_until_it_is_changed():
    assert mg.function([]).backend == "numpy"
    mg.config.backend = "auto"
    assert mg.function([]).backend == mg.resolve_backend("auto") != "auto"
    with pytest.raises(AttributeError):
        mg.config.floatx = "float64"


def test_a_missing_back_end_says_what_to_install(monkeypatch):
    for module in "numba", "cupy":
        monkeypatch.setitem(sys.modules, module, None)
    assert mg.resolve_backend("auto") == "numpy"
    with pytest.raises(mg.BackendUnavailable, match="pip install numba"):
        mg.function([], T.constant(1.0), backend="numba")()


def test_generated_code_and_results_do_not_depend_on_the_hash_seed():
    program = """
import minigrad as mg
from tests.minigrad.random_graphs import RandomProgram

for seed in range(3):
    program = RandomProgram(seed)
    inputs, arrays = [x.variable for x in program.inputs], [x.array for x in program.inputs]
    outputs = [x.variable for x in program.outputs]
    for backend in "numpy", "numba":
        f = mg.function(inputs, outputs, program.updates, backend=backend, on_unused_input="ignore")
        print(f.explain("schedule", *arrays), f.explain("source", *arrays))
    print([x.tobytes() for x in program.compiled(outputs, program.updates, disabled=())()])
"""
    first, second = (start_python(program, PYTHONHASHSEED=seed) for seed in (1, 2))
    assert output_of(first) == output_of(second)
