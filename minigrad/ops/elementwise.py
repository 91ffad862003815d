"""The op behind every scalar function: promotion, broadcasting and casts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Constant, Dims, Op, TensorType, Variable, constant
from minigrad.graph.evaluate import evaluate
from minigrad.graph.types import FLOATS, dtype_name, promote
from minigrad.ir import Apply, Builder, Expr, Index, affine
from minigrad.ops.kinds import Lowered


def as_variable(value: Any) -> Variable:
    """A variable as it is; a number or an array as a constant; a list of variables stacked."""
    if isinstance(value, Variable):
        return value
    if isinstance(value, list | tuple) and any(isinstance(item, Variable) for item in value):
        from minigrad.ops.joining import stack  # itself built from elementwise ops

        return stack(value)
    is_empty_shape = isinstance(value, tuple) and not value
    return constant(value, dtype="int64" if is_empty_shape else None)


def plain_number(x: Variable) -> float | None:
    return x.number if isinstance(x, Constant) else None


def common_dtype(operands: Sequence[Variable]) -> str:
    numbers = [number for x in operands if (number := plain_number(x)) is not None]
    return promote((x.dtype for x in operands if plain_number(x) is None), numbers)


def broadcast_index(index: Index, dims: Dims) -> Index:
    """Where an operand of shape `dims` is read, for the result's element at `index`."""
    trailing = index[len(index) - len(dims) :]
    return tuple(affine(0) if n == 1 else at for at, n in zip(trailing, dims, strict=True))


@dataclass(frozen=True)
class Cast(Lowered):
    dtype: str

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType(self.dtype, inputs[0].ndim)

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return [cast(g, node.inputs[0].dtype)]

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"{inputs[0]}.astype('{self.dtype}')"

    def cost(self, node: Variable) -> int:
        return 1

    def element(self, node: Variable, index: Index, build: Builder) -> Expr:
        return Apply.cast(build.read(node.inputs[0], index), self.dtype)


def cast(x: Any, dtype: DTypeLike) -> Variable:
    x, dtype = as_variable(x), dtype_name(dtype)
    if (number := plain_number(x)) is not None:
        return constant(number, dtype=dtype)  # from the number, which has not been rounded
    return x if x.dtype == dtype else Cast(dtype)(x)


Domain = Literal["any", "numbers", "floats", "bits"]


@dataclass(frozen=True, eq=False)
class ScalarFunction:
    """One row of the table in `scalars`. Calling it applies it to every element."""

    name: str
    numpy: str
    """Its meaning, as a template for NumPy."""
    code: str | Callable[..., Variable]
    """A template for kernels, or a formula in other scalar functions."""
    grad: Callable[..., Sequence[Variable | None]] | None = None
    """``grad(g, result, *operands)``, the gradient of each operand."""
    domain: Domain = "numbers"
    """What it computes on. "floats" converts integers; "bits" takes integers and booleans."""
    predicate: bool = False
    conditions: int = 0
    """How many leading operands are truth values, and so take no part in promotion."""
    cost: int = 1
    on_booleans: "ScalarFunction | None" = None
    numpy_names: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, *operands: Any) -> Variable:
        variables = [as_variable(x) for x in operands]
        conditions, values = variables[: self.conditions], variables[self.conditions :]
        dtype = common_dtype(values)
        if dtype == "bool" and self.on_booleans:
            return self.on_booleans(*variables)
        if self.domain == "floats" and dtype not in FLOATS:
            dtype = dtype_name(None)
        elif self.predicate and dtype not in FLOATS and not _numbers_fit(values, dtype):
            dtype = "int64"
        # Plain numbers give a plain number, so that log(2) is exact beside a float64.
        plain = all(plain_number(x) is not None for x in variables)
        dtype = "float64" if plain and dtype in FLOATS else dtype
        typed = [cast(x, "bool") for x in conditions] + [cast(x, dtype) for x in values]
        node = Elementwise(self)(*typed)
        if not plain:
            return node
        return constant(evaluate(node, [x.value for x in typed if isinstance(x, Constant)]).item())

    def __repr__(self) -> str:
        return self.name


def _numbers_fit(operands: Sequence[Variable], dtype: str) -> bool:
    numbers = (number for x in operands if (number := plain_number(x)) is not None)
    return all(np.asarray(number).astype(dtype) == number for number in numbers)


@dataclass(frozen=True)
class Elementwise(Lowered):
    function: ScalarFunction
    broadcasts: ClassVar[bool] = True

    def type(self, *inputs: Variable) -> TensorType:
        function, dtype = self.function, inputs[-1].dtype
        if f"{{{len(inputs) - 1}}}" not in function.numpy:
            raise TypeError("too many operands")
        if f"{{{len(inputs)}}}" in function.numpy:
            raise TypeError("too few operands")
        if function.domain == "bits" and dtype in FLOATS:
            raise TypeError("needs integers or booleans")
        if function.domain == "numbers" and dtype == "bool":
            raise TypeError("is not defined on booleans; cast them, or use ~ and ^")
        return TensorType("bool" if function.predicate else dtype, max(x.ndim for x in inputs))

    def dims(self, *inputs: Variable) -> Dims:
        shapes = {x.dims for x in inputs if x.ndim} or {()}
        try:
            return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        except ValueError:
            raise ValueError("these shapes do not broadcast") from None

    def grad(self, node: Variable, g: Variable) -> Sequence[Variable | None]:
        return self.function.grad(g, node, *node.inputs) if self.function.grad else ()

    def numpy(self, node: Variable, *inputs: str) -> str:
        return self.function.numpy.format(*inputs)

    def numpy_names(self) -> Mapping[str, Any]:
        return self.function.numpy_names

    def expand(self, node: Variable) -> Variable | None:
        code = self.function.code
        return None if isinstance(code, str) else code(*node.inputs)

    def cost(self, node: Variable) -> int:
        return self.function.cost

    def element(self, node: Variable, index: Index, build: Builder) -> Expr:
        assert isinstance(self.function.code, str)
        arguments = tuple(build.read(x, broadcast_index(index, x.dims)) for x in node.inputs)
        return Apply(self.function.code, node.dtype, arguments)

    def __str__(self) -> str:
        return self.function.name


def applies(op: Op | None, function: object) -> bool:
    return isinstance(op, Elementwise) and op.function is function
