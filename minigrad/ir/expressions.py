"""Expressions for one element of an array, in terms of a loop's position."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from minigrad.graph import Dims, Origin, Variable, toposort


class Role(Enum):
    INPUT = "input"
    CONSTANT = "constant"
    SHARED = "shared"
    OUTPUT = "output"
    TEMPORARY = "temporary"


@dataclass(eq=False)
class Buffer:
    """Row-major memory for the value of `variable`."""

    variable: Variable
    role: Role = Role.TEMPORARY
    overwrites: Buffer | None = None
    """Set by the memory planner when a new value is written straight over the old one."""

    @property
    def home(self) -> Buffer:
        return self.overwrites or self

    @property
    def dtype(self) -> str:
        return self.variable.dtype

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def nbytes(self) -> int:
        return self.variable.count * self.itemsize


class _Interned(type):
    """Building an expression twice gives one object, so common subexpressions are found free."""

    _table: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()

    def __call__(cls, *fields: Any) -> Any:
        key = (cls, *fields)
        return cls._table.get(key) or cls._table.setdefault(key, super().__call__(*fields))


class Expr(metaclass=_Interned):
    @property
    def dtype(self) -> str:
        return "int64"

    @property
    def inputs(self) -> tuple[Expr, ...]:
        return ()

    def with_inputs(self, inputs: Sequence[Expr]) -> Expr:
        return self


@dataclass(frozen=True, eq=False)
class Axis(Expr):
    """The loop's position along one of its parallel axes, or along one that it reduces."""

    number: int
    reduced: bool


@dataclass(frozen=True, eq=False)
class Affine(Expr):
    """``offset + term * stride + ...``. A term is an axis, or an index that was loaded."""

    offset: int
    terms: tuple[tuple[Expr, int], ...]

    @property
    def inputs(self) -> tuple[Expr, ...]:
        return tuple(term for term, _ in self.terms)

    def with_inputs(self, inputs: Sequence[Expr]) -> Affine:
        parts = (affine(new) * stride for new, (_, stride) in zip(inputs, self.terms, strict=True))
        return sum(parts, affine(self.offset))

    def stride(self, term: Expr) -> int:
        return dict(self.terms).get(term, 0)

    def __add__(self, other: Expr | int) -> Affine:
        other = affine(other)
        strides = dict(self.terms)
        for term, stride in other.terms:
            strides[term] = strides.get(term, 0) + stride
        terms = sorted((item for item in strides.items() if item[1]), key=_term_order)
        return Affine(self.offset + other.offset, tuple(terms))

    def __mul__(self, factor: int) -> Affine:
        terms = tuple((term, stride * factor) for term, stride in self.terms if factor)
        return Affine(self.offset * factor, terms)


Index = tuple[Affine, ...]
"""A position in an array, with one entry per axis."""


def _term_order(item: tuple[Expr, int]) -> tuple[int, int]:
    term = item[0]
    return (term.reduced, term.number) if isinstance(term, Axis) else (-1, 0)


def affine(value: Expr | int) -> Affine:
    if isinstance(value, Affine):
        return value
    return Affine(0, ((value, 1),)) if isinstance(value, Expr) else Affine(int(value), ())


def flat_index(index: Sequence[Affine], dims: Dims) -> Affine:
    """Where `index` lies in a row-major array."""
    return sum((at * math.prod(dims[axis + 1 :]) for axis, at in enumerate(index)), affine(0))


@dataclass(frozen=True, eq=False)
class Literal(Expr):
    """A number printed in the kernel. Held as text, which tells 0.0 from -0.0."""

    text: str
    of_dtype: str

    @staticmethod
    def of(value: Any, dtype: str) -> Literal:
        scalar = np.dtype(dtype).type(value)
        return Literal(str(int(scalar) if dtype == "bool" else scalar), dtype)

    @property
    def dtype(self) -> str:
        return self.of_dtype


@dataclass(frozen=True, eq=False)
class Load(Expr):
    buffer: Buffer
    index: Affine

    @property
    def dtype(self) -> str:
        return self.buffer.dtype

    @property
    def inputs(self) -> tuple[Expr, ...]:
        return (self.index,)

    def with_inputs(self, inputs: Sequence[Expr]) -> Expr:
        return Load(self.buffer, affine(inputs[0]))


@dataclass(frozen=True, eq=False)
class Apply(Expr):
    """A scalar function. `code` is a template such as ``"{0} + {1}"``, valid in Python and C."""

    code: str
    of_dtype: str
    arguments: tuple[Expr, ...]

    @staticmethod
    def cast(value: Expr, dtype: str) -> Expr:
        return value if value.dtype == dtype else Apply(f"to_{dtype}({{0}})", dtype, (value,))

    @property
    def dtype(self) -> str:
        return self.of_dtype

    @property
    def inputs(self) -> tuple[Expr, ...]:
        return self.arguments

    def with_inputs(self, inputs: Sequence[Expr]) -> Expr:
        return Apply(self.code, self.of_dtype, tuple(inputs))


@dataclass(frozen=True, eq=False)
class Checked(Expr):
    """An index from data, wrapped if negative. Out of range, it raises a flag and counts as 0."""

    index: Expr
    extent: int
    origin: Origin

    @property
    def inputs(self) -> tuple[Expr, ...]:
        return (self.index,)

    def with_inputs(self, inputs: Sequence[Expr]) -> Expr:
        return Checked(inputs[0], self.extent, self.origin)


@dataclass(frozen=True, eq=False)
class Reduction(Expr):
    """`body` combined by `code` over the loop's reduced axes, starting from `identity`."""

    code: str
    identity: Literal
    body: Expr

    @property
    def dtype(self) -> str:
        return self.identity.dtype

    @property
    def inputs(self) -> tuple[Expr, ...]:
        return (self.body,)

    def with_inputs(self, inputs: Sequence[Expr]) -> Expr:
        return Reduction(self.code, self.identity, inputs[0])


def transform(roots: Sequence[Expr], visit: Callable[[Expr], Expr]) -> list[Expr]:
    """Rebuild expressions from the leaves up, passing each through `visit`."""
    new: dict[Expr, Expr] = {}
    for expr in toposort(roots):
        new[expr] = visit(expr.with_inputs([new[x] for x in expr.inputs]))
    return [new[root] for root in roots]
