"""A variable is a node of the graph; an op says how it follows from its inputs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from minigrad.errors import ShapeError
from minigrad.graph.operators import Operators
from minigrad.graph.origin import Origin, current_origin
from minigrad.graph.types import FLOATS, Dims, TensorType


class Variable(Operators):
    """An array that is yet to be computed. Its op and inputs never change.

    A variable with no op is a leaf: a function's input, a constant or a shared variable. `dims` is
    the concrete shape; it is None until a function is specialised to its arguments.
    """

    def __init__(
        self,
        type: TensorType,
        name: str | None = None,
        op: Op | None = None,
        inputs: tuple[Variable, ...] = (),
        dims: Dims | None = None,
        origin: Origin | None = None,
    ) -> None:
        self.type, self.name, self.op, self.inputs = type, name, op, inputs
        self.dtype, self.ndim = type.dtype, type.ndim
        self.known_dims = dims
        self.origin = origin or current_origin()

    @property
    def dims(self) -> Dims:
        assert self.known_dims is not None, "this graph has not been specialised"
        return self.known_dims

    @property
    def count(self) -> int:
        """The concrete number of elements."""
        return math.prod(self.dims)

    @property
    def operands(self) -> tuple[Variable, ...]:
        """The inputs that are data, without those that are sizes."""
        return self.inputs[: self.op.first_size] if self.op else ()

    @property
    def is_float(self) -> bool:
        return self.dtype in FLOATS

    def with_inputs(self, inputs: Sequence[Variable]) -> Variable:
        """The same op on other inputs."""
        if self.op is None or all(a is b for a, b in zip(inputs, self.inputs, strict=True)):
            return self
        return self.op(*inputs, name=self.name, origin=self.origin)

    def __bool__(self) -> bool:
        """Scripts write ``if not weights:`` for "is None". What may be a condition is refused."""
        if self.dtype == "bool" or not self.ndim:
            raise TypeError("a symbolic variable has no truth value yet; use switch(), & or |")
        return True

    def describe_type(self) -> str:
        if self.known_dims is None:
            return str(self.type)
        return f"{self.dtype}{list(self.known_dims)}"

    def __repr__(self) -> str:
        return self.name or f"<{self.op or 'input'} {self.describe_type()}>"


@dataclass(frozen=True)
class Op:
    """One kind of step, with all there is to know about it. Equal ops do the same thing."""

    first_size: ClassVar[int | None] = None
    """Inputs from this position on are integer scalars whose *values* decide the result's shape."""

    broadcasts: ClassVar[bool] = False
    """Whether inputs are broadcast together. If so, `grad` need not sum them back."""

    def type(self, *inputs: Variable) -> TensorType:
        """The result's dtype and rank. Raises TypeError for inputs that make no sense."""
        return inputs[0].type

    def dims(self, *inputs: Variable) -> Dims:
        """The result's shape, once those of the inputs are known. Raises ValueError."""
        return inputs[0].dims

    def grad(self, node: Variable, g: Variable) -> Sequence[Variable | None]:
        """Given the gradient `g` of `node`, that of each input; None, or left off, for none."""
        return ()

    def numpy(self, node: Variable, *inputs: str) -> str:
        """What the op means, as a NumPy expression in the names of its inputs."""
        raise NotImplementedError(f"{self} has no NumPy meaning")

    def numpy_names(self) -> Mapping[str, Any]:
        """What that expression refers to, beside ``np`` and ``scipy``."""
        return {}

    def settle(self, node: Variable) -> Variable:
        """What `node` turns into once shapes are known."""
        return node

    def __call__(
        self, *inputs: Variable, name: str | None = None, origin: Origin | None = None
    ) -> Variable:
        origin = origin or current_origin()
        try:
            type = self.type(*inputs)
            dims = self.dims(*inputs) if self._can_tell_dims(inputs) else None
        except (TypeError, ValueError, IndexError) as error:
            operands = ", ".join(x.describe_type() for x in inputs[: self.first_size])
            kind = ShapeError if isinstance(error, ValueError) else error.__class__
            raise kind(f"{self}({operands}): {error}\n  built at {origin}") from None
        return Variable(type, name, self, inputs, dims, origin)

    def _can_tell_dims(self, inputs: Sequence[Variable]) -> bool:
        sizes = () if self.first_size is None else inputs[self.first_size :]
        return all(x.known_dims is not None for x in inputs) and all(
            hasattr(size, "value") for size in sizes
        )

    def __str__(self) -> str:
        settings = ", ".join(str(getattr(self, field.name)) for field in fields(self))
        return self.__class__.__name__.lower() + (f"{{{settings}}}" if settings else "")
