"""SIMD vectors that build LLVM instructions as they are computed with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

INT32 = ir.IntType(32)


def llvm_type(dtype: str) -> Any:
    floats = {"float32": ir.FloatType(), "float64": ir.DoubleType(), "bool": ir.IntType(1)}
    return floats.get(dtype) or ir.IntType(8 * np.dtype(dtype).itemsize)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call a function of LLVM's or of the C library."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def suffix(vector_type: Any) -> str:
    """How LLVM names the variant of an intrinsic for a vector type, such as "v16f32"."""
    return f"v{vector_type.count}{vector_type.element.intrinsic_name}"


def _arithmetic(on_floats: str, on_signed: str, on_unsigned: str = "") -> Any:
    def operator(self: Vector, other: Any) -> Vector:
        a, b = matched(self, other)
        name = {"f": on_floats, "i": on_signed}.get(a.kind, on_unsigned or on_signed)
        return a.holding(getattr(a.builder, name)(a.value, b.value))

    return operator


def _comparison(symbol: str) -> Any:
    def operator(self: Vector, other: Any) -> Vector:
        a, b = matched(self, other)
        on_floats = "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"  # NaN != NaN
        name = {"f": on_floats, "i": "icmp_signed"}.get(a.kind, "icmp_unsigned")
        return a.holding(getattr(a.builder, name)(symbol, a.value, b.value), "bool")

    return operator


@dataclass(eq=False)
class Vector:
    """Some lanes of one dtype. One of width 1 stands for the same value in every lane."""

    builder: Any
    value: Any
    dtype: str

    __add__, __sub__ = _arithmetic("fadd", "add"), _arithmetic("fsub", "sub")
    __mul__, __truediv__ = _arithmetic("fmul", "mul"), _arithmetic("fdiv", "sdiv", "udiv")
    __mod__ = _arithmetic("frem", "srem", "urem")  # like /, as in C: towards zero
    __and__, __or__ = _arithmetic("", "and_"), _arithmetic("", "or_")
    __xor__ = _arithmetic("", "xor")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "ashr", "lshr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _comparison("=="), _comparison("!=")

    def __neg__(self) -> Vector:
        return self.holding(self.builder.fneg(self.value)) if self.kind == "f" else self * -1

    def __invert__(self) -> Vector:
        return self ^ -1

    @property
    def width(self) -> int:
        return self.value.type.count

    @property
    def kind(self) -> str:
        return np.dtype(self.dtype).kind

    @staticmethod
    def of(builder: Any, scalar: Any, dtype: str) -> Vector:
        undefined = ir.Constant(ir.VectorType(scalar.type, 1), ir.Undefined)
        return Vector(builder, builder.insert_element(undefined, scalar, INT32(0)), dtype)

    def holding(self, value: Any, dtype: str | None = None) -> Vector:
        return Vector(self.builder, value, dtype or self.dtype)

    def constant(self, numbers: Sequence[float], dtype: str | None = None) -> Vector:
        dtype = dtype or self.dtype
        values = np.array(numbers).astype(dtype).tolist()
        element = llvm_type(dtype)
        vector = ir.Constant(ir.VectorType(element, len(values)), [element(v) for v in values])
        return self.holding(vector, dtype)

    def lane(self, number: int) -> Any:
        return self.builder.extract_element(self.value, INT32(number))

    def shuffled(self, lanes: Sequence[int], other: Vector | None = None) -> Vector:
        """The given lanes, counted through this vector and on through `other`."""
        second = (self if other is None else other).value
        mask = self.constant(lanes, "int32").value
        return self.holding(self.builder.shuffle_vector(self.value, second, mask))

    def widened(self, width: int) -> Vector:
        return self if self.width == width else self.shuffled([0] * width)

    def reinterpreted(self, dtype: str) -> Vector:
        wanted = ir.VectorType(llvm_type(dtype), self.width)
        return self.holding(self.builder.bitcast(self.value, wanted), dtype)

    def intrinsic(self, name: str, *others: Any) -> Vector:
        values = [x.value for x in matched(self, *others)]
        name = f"llvm.{name}.{suffix(values[0].type)}"
        return self.holding(call(self.builder, name, values[0].type, *values))

    def cast(self, dtype: str) -> Vector:
        kind, size = np.dtype(dtype).kind, np.dtype(dtype).itemsize
        if dtype == self.dtype:
            return self
        if kind == "b":
            return self != 0
        if self.kind == "f" and kind != "f":
            return self._truncated("int32" if dtype == "int32" else "int64").cast(dtype)
        grows = self.kind == "b" or size > np.dtype(self.dtype).itemsize
        if kind == "f":
            resize = "fpext" if grows else "fptrunc"
            name = {"f": resize, "i": "sitofp"}.get(self.kind, "uitofp")
        else:
            name = ("sext" if self.kind == "i" else "zext") if grows else "trunc"
        wanted = ir.VectorType(llvm_type(dtype), self.width)
        return self.holding(getattr(self.builder, name)(self.value, wanted), dtype)

    def _truncated(self, dtype: str) -> Vector:
        # To LLVM a float that does not fit is undefined, which must not become an address.
        lowest = np.iinfo(dtype).min
        wanted = ir.VectorType(llvm_type(dtype), self.width)
        whole = self.holding(self.builder.fptosi(self.value, wanted), dtype)
        return select(self.intrinsic("fabs") < -float(lowest), whole, lowest)


def matched(*operands: Any) -> list[Vector]:
    """The operands at one width, with plain numbers given the dtype of the first vector."""
    first = next(x for x in operands if isinstance(x, Vector))
    vectors = [x if isinstance(x, Vector) else first.constant([x]) for x in operands]
    width = max(x.width for x in vectors)
    return [x.widened(width) for x in vectors]


def select(condition: Vector, a: Any, b: Any) -> Vector:
    a, b, condition = matched(a, b, condition)
    return a.holding(a.builder.select(condition.value, a.value, b.value))


def fma(a: Vector, b: Any, c: Any) -> Vector:
    """a * b + c, rounded once where the CPU can."""
    return a.intrinsic("fmuladd", b, c)
