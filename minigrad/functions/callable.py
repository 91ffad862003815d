"""The object that `function` returns."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.backends import Plan, create_backend, resolve_backend
from minigrad.functions.assemble import In, Pairs, assemble
from minigrad.functions.modes import Mode, as_mode
from minigrad.functions.plans import PlanCache
from minigrad.graph import Program, Variable
from minigrad.graph.text import gradient_text, program_text
from minigrad.ops.elementwise import as_variable
from minigrad.ops.shapes import Shape
from minigrad.rewrite import Firing
from minigrad.settings import PASSES, config

STAGES = ("graph", "gradient", "rewrites", "optimized", "schedule", "source")


class Function:
    """Call it with one array for each input, by position or by the input's name."""

    def __init__(
        self, program: Program, backend: str, mode: Mode, single_output: bool, allow_downcast: bool
    ) -> None:
        self.program, self.backend, self.mode = program, backend, mode
        self.name: str | None = None
        self.parameters = [In(x) for x in program.inputs]
        self._single_output, self._allow_downcast = single_output, allow_downcast
        self._dtypes = [np.dtype(x.dtype) for x in program.inputs]
        self.runner = create_backend(backend)
        self._plans = PlanCache(program)
        self._lock = threading.Lock()  # plans reuse their memory, so calls take turns

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        arrays = self.arrays(arguments, named)
        with self._lock:
            outputs = self._plans.plan_for(arrays, self._plan)(arrays)
        return outputs[0] if self._single_output else outputs

    def explain(self, stage: str, *arguments: Any, **named: Any) -> str:
        """One stage of compiling for these arguments, as text. Nothing is run or updated."""
        if stage not in STAGES:
            raise ValueError(f"there is no stage {stage!r}; choose one of {', '.join(STAGES)}")
        if stage == "graph":
            return program_text(self.program)
        if stage == "gradient":
            return gradient_text(self.program)
        fired: list[Firing] = []
        program = self.runner.optimized(self.specialized(self.arrays(arguments, named)), fired)
        if stage == "rewrites":
            counts = Counter(fired).items()
            return "\n".join(f"{n} x {rule} at {origin}" for (rule, origin), n in counts)
        if stage == "optimized":
            return program_text(program)
        return (self.runner.source if stage == "source" else self.runner.schedule_text)(program)

    def specialized(self, arrays: Sequence[Any]) -> Program:
        with self._lock:
            return self._plans.specialize(arrays)[0]

    def _plan(self, program: Program) -> Plan:
        self.runner.require()
        return self.mode.plan(program, self.runner)

    def arrays(self, arguments: Sequence[Any], named: dict[str, Any]) -> list[Any]:
        inputs = self.program.inputs
        if named or len(arguments) != len(inputs):
            unused, rest = dict(named), self.parameters[len(arguments) :]
            values = [unused.pop(p.name or p.variable.name or "", p.value) for p in rest]
            if len(arguments) > len(inputs) or unused or any(value is None for value in values):
                given = f"{len(arguments)} by position" + "".join(f", {n!r}" for n in named)
                raise TypeError(f"this function takes the arguments {inputs}, and got {given}")
            arguments = [*arguments, *values]
        arrays = []
        for value, x, dtype in zip(arguments, inputs, self._dtypes, strict=True):
            array = np.array(value) if type(value) is int else value
            if type(array) is not np.ndarray or array.dtype is not dtype or array.ndim != x.ndim:
                array = self.runner.accept(value, x.type, f"the input {x!r}", self._allow_downcast)
            arrays.append(array)
        return arrays


def function(
    inputs: Sequence[Variable | In],
    outputs: Any = None,
    updates: Pairs = None,
    givens: Pairs = None,
    *,
    backend: str | None = None,
    mode: Mode | str | None = None,
    name: str | None = None,
    allow_input_downcast: bool = False,
    on_unused_input: str = "raise",
    no_default_updates: bool = False,
) -> Function:
    """Compile `outputs`, a variable or a list of them, as a function of `inputs`.

    `updates` pairs shared variables with their values after each call, all computed from the values
    before it. `givens` pairs variables with expressions to use in their place.
    """
    if isinstance(inputs, In) or not isinstance(inputs, list | tuple):
        raise TypeError("the inputs must be a list of variables, even if there is only one")
    if unknown := set(config.disabled_passes).difference(PASSES):
        raise ValueError(f"config.disabled_passes has {sorted(unknown)}; the passes are {PASSES}")
    outputs = as_variable(outputs) if isinstance(outputs, Shape) else outputs
    single = outputs is not None and not isinstance(outputs, list | tuple)
    listed = [outputs] if single else outputs or []
    parameters = [x if isinstance(x, In) else In(x) for x in inputs]
    variables = [p.variable for p in parameters]
    program = assemble(variables, listed, updates, givens, on_unused_input, no_default_updates)
    mode = mode or config.mode
    backend = backend or ("numpy" if mode == "FAST_COMPILE" else config.backend)
    if backend == "auto":
        backend = resolve_backend(backend)
    compiled = Function(program, backend, as_mode(mode), single, allow_input_downcast)
    compiled.name, compiled.parameters = name, parameters
    return compiled
