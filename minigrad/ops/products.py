"""The matrix product. Products of other ranks are reshaped into it."""

from dataclasses import dataclass
from typing import Any

from minigrad.graph import Dims, TensorType, Variable
from minigrad.graph.origin import current_origin
from minigrad.ir import Builder, Product
from minigrad.ops.elementwise import as_variable, cast, common_dtype
from minigrad.ops.kinds import Lowered
from minigrad.ops.shapes import dimshuffle, flatten, product_of, reshape


@dataclass(frozen=True)
class Dot(Lowered):
    """``a @ b``. The compiler may add a third input: a mask of the results that are wanted."""

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType(inputs[0].dtype, 2)

    def dims(self, *inputs: Variable) -> Dims:
        (rows, left), (right, columns) = inputs[0].dims, inputs[1].dims
        if left != right:
            raise ValueError(f"the inner lengths {left} and {right} differ")
        return rows, columns

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        a, b = node.inputs
        return [dot(g, b.T), dot(a.T, g)]

    def numpy(self, node: Variable, *inputs: str) -> str:
        return f"{inputs[0]} @ {inputs[1]}"

    def expand(self, node: Variable) -> Variable | None:
        if is_matrix_product(node):
            return None
        # With a vector on either side no element is used twice, so a fused loop does as well.
        a, b = node.inputs[:2]
        return (dimshuffle(a, [0, 1, "x"]) * b).sum(1, dtype=node.dtype)

    def lower(self, node: Variable, build: Builder) -> None:
        a, b, *mask = node.inputs
        left, right = build.matrix(a), build.matrix(b)
        wanted = build.stored(mask[0]) if mask else None
        build.emit(Product(left, right, build.allocate(node), wanted))


def is_matrix_product(node: Variable) -> bool:
    """Whether `node` will be compiled to a `Product` step."""
    return isinstance(node.op, Dot) and node.is_float and min(*node.dims, *node.inputs[0].dims) > 1


def dot(a: Any, b: Any) -> Variable:
    """NumPy's dot: over the last axis of `a`, and the last but one (or only) axis of `b`."""
    a, b = as_variable(a), as_variable(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    dtype = common_dtype([a, b])
    a, b = cast(a, dtype), cast(b, dtype)
    if a.ndim == b.ndim == 2:
        return Dot()(a, b)
    if b.ndim > 2:
        b = dimshuffle(b, [b.ndim - 2, *range(b.ndim - 2), b.ndim - 1])
    left = a if a.ndim == 2 else reshape(a, [product_of(a.shape[:-1]), a.shape[-1]])
    right = b if b.ndim == 2 else dimshuffle(b, [0, "x"]) if b.ndim == 1 else flatten(b, 2)
    return reshape(Dot()(left, right), a.shape[:-1] + b.shape[1:])


def matmul(a: Any, b: Any) -> Variable:
    """The ``@`` operator, which is `dot` as long as `b` is not a stack of matrices."""
    a, b = as_variable(a), as_variable(b)
    if a.ndim == 0 or b.ndim not in (1, 2):
        raise TypeError(
            f"@ is not defined for {a.type} and {b.type}\n  built at {current_origin()}"
        )
    return dot(a, b)
