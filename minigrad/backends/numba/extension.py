"""Teaching Numba about vectors: any Python function over `Vector`s becomes a kernel's primitive."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

from minigrad.backends.numba.vector import Vector, llvm_type


class Lanes(types.Type):
    """The Numba type of a `Vector`."""

    def __init__(self, scalar: str, width: int) -> None:
        self.scalar, self.width = scalar, width
        super().__init__(f"{scalar}x{width}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, type: Lanes) -> None:
        super().__init__(manager, type, ir.VectorType(llvm_type(type.scalar), type.width))


@dataclass
class Address:
    """A pointer to elements of `dtype`. Booleans take a byte each."""

    builder: Any
    value: Any
    dtype: str


@dataclass
class Plain:
    """A result that the kernel gets as an ordinary number: the first lane of a vector."""

    vector: Vector


def _wrap(builder: Any, type: Any, value: Any) -> Any:
    """An argument as a primitive sees it. Integer constants stay plain, and so can be widths."""
    if isinstance(type, Lanes):
        return Vector(builder, value, type.scalar)
    if isinstance(type, types.CPointer):
        return Address(builder, value, str(type.dtype))
    if isinstance(type, types.NumberClass):
        return str(type.instance_type)
    return Vector.of(builder, value, str(types.unliteral(type)))


def _type_of(result: Any) -> Any:
    if isinstance(result, Vector):
        return Lanes(result.dtype, result.width)
    if isinstance(result, Address):
        return types.CPointer(getattr(types, result.dtype.replace("bool", "boolean")))
    return types.none if result is None else getattr(types, result.vector.dtype)


def _trace(
    function: Callable[..., Any], constants: int, builder: Any, types_: Any, values: Any
) -> Any:
    split = len(types_) - constants
    arguments = [_wrap(builder, t, v) for t, v in zip(types_[:split], values, strict=False)]
    return function(*arguments, *(t.literal_value for t in types_[split:]))


def register(key: Any, function: Callable[..., Any], constants: int = 0, on: Any = None) -> None:
    """Make a call of `key` in a kernel run `function` on the builder, with its last `constants`
    arguments known when compiling. For an operator, `on` is the type of the operands."""

    @functools.cache
    def result_type(arguments: tuple[Any, ...]) -> Any:
        """Found by a dry run, so that no primitive has to state its own typing rule."""
        layout = [cpu_target.target_context.get_value_type(t) for t in arguments]
        scratch = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), layout), "dry_run")
        builder = ir.IRBuilder(scratch.append_basic_block())
        return _type_of(_trace(function, constants, builder, arguments, scratch.args))

    class Template(AbstractTemplate):
        prefer_literal = bool(constants)

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            if on and not all(isinstance(t, on) for t in arguments):
                return None
            split = len(arguments) - constants
            arguments = (*map(types.unliteral, arguments[:split]), *arguments[split:])
            return signature(result_type(arguments), *arguments)

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        result = _trace(function, constants, builder, call.args, values)
        if isinstance(result, Plain):
            return result.vector.lane(0)
        return context.get_dummy_value() if result is None else result.value

    infer_global(key)(Template)
    lower_builtin(key, types.VarArg(on or types.Any))(lower)


def primitive(function: Callable[..., Any], constants: int = 0) -> Callable[..., Any]:
    """`function`, callable from kernels as well as from other primitives."""

    @functools.wraps(function)
    def key(*arguments: Any) -> Any:
        return function(*arguments)

    # Numba insists that a global it types can be found again under its name.
    key.__module__, key.__name__ = __name__, f"{function.__name__}_{len(globals())}"
    globals()[key.__name__] = key
    register(key, function, constants)
    return key


def with_constants(count: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return functools.partial(primitive, constants=count)
