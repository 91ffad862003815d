"""Convolution, and its two gradients.

Of images, filters and outputs, each op here takes two and gives the third. All three are
derivatives of ``(conv2d(images, filters) * outputs).sum()``, so they are each other's gradients.
Once shapes are known they turn into the matrix products of `row_products`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from minigrad.graph import Dims, Op, Variable
from minigrad.ops.elementwise import as_variable, cast, common_dtype
from minigrad.ops.row_products import RowProducts
from minigrad.ops.shapes import as_sizes, values_of, zeros
from minigrad.ops.windows import Sliding, pair


@dataclass(frozen=True)
class Convolution:
    """The settings. Each pair is for the rows and then the columns."""

    border: str | tuple[tuple[int, int], ...]
    stride: tuple[int, int]
    dilation: tuple[int, int]
    flip: bool

    def between(self, images: Dims, filters: Dims) -> RowProducts:
        if images[1] != filters[1]:
            raise ValueError(f"the images have {images[1]} channels, and the filters {filters[1]}")
        (down, rows), (across, columns) = (
            self._along(side, images[2 + side], filters[2 + side]) for side in (0, 1)
        )
        outputs = images[0], filters[0], rows, columns
        return RowProducts(images, filters, outputs, down, across, self.flip)

    def _along(self, side: int, length: int, size: int) -> tuple[Sliding, int]:
        """How a filter slides along one axis, and how many times it fits."""
        span = Sliding(size, dilation=self.dilation[side]).span
        if isinstance(self.border, str):
            before = after = {"valid": 0, "half": span // 2, "full": span - 1}[self.border]
        else:
            before, after = self.border[side]
        if not 0 < span <= (padded := before + length + after):
            raise ValueError(f"a filter {span} long cannot slide over {padded} pixels with border")
        sliding = Sliding(size, self.stride[side], self.dilation[side], before)
        return sliding, (padded - span) // sliding.stride + 1

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in vars(self).items())


def _computed(node: Variable, method: Callable[[Variable, Variable], Variable]) -> Variable:
    is_empty = not all(x.count for x in (node, *node.operands))
    return zeros(node.dims, node.dtype) if is_empty else method(*node.operands)


@dataclass(frozen=True)
class Convolve(Op):
    """``Convolve(how)(images, filters)``"""

    how: Convolution

    def dims(self, *inputs: Variable) -> Dims:
        return self.how.between(inputs[0].dims, inputs[1].dims).outputs

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        images, filters = node.operands
        return [
            ConvolveToImages(self.how)(g, filters, *images.shape),
            ConvolveToFilters(self.how)(images, g, *filters.shape),
        ]

    def settle(self, node: Variable) -> Variable:
        return _computed(
            node, self.how.between(node.inputs[0].dims, node.inputs[1].dims).to_outputs
        )


@dataclass(frozen=True)
class ConvolveToImages(Op):
    """``ConvolveToImages(how)(outputs, filters, *shape)``: the transposed convolution."""

    how: Convolution
    first_size: ClassVar[int] = 2

    def dims(self, *inputs: Variable) -> Dims:
        images = values_of(inputs[2:])
        if min(images) < 0:
            raise ValueError(f"no array has the shape {images}")
        if (outputs := self.how.between(images, inputs[1].dims).outputs) != inputs[0].dims:
            raise ValueError(f"a result of shape {images} needs an input of shape {outputs}")
        return images

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        outputs, filters = node.operands
        return [
            Convolve(self.how)(g, filters),
            ConvolveToFilters(self.how)(g, outputs, *filters.shape),
        ]

    def settle(self, node: Variable) -> Variable:
        return _computed(node, self.how.between(node.dims, node.inputs[1].dims).to_images)


@dataclass(frozen=True)
class ConvolveToFilters(Op):
    """``ConvolveToFilters(how)(images, outputs, *shape)``"""

    how: Convolution
    first_size: ClassVar[int] = 2

    def dims(self, *inputs: Variable) -> Dims:
        return values_of(inputs[2:])

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        images, outputs = node.operands
        return [
            ConvolveToImages(self.how)(outputs, g, *images.shape),
            Convolve(self.how)(images, g),
        ]

    def settle(self, node: Variable) -> Variable:
        return _computed(node, self.how.between(node.inputs[0].dims, node.dims).to_filters)


@dataclass(frozen=True)
class Declared(Op):
    """The identity, on an array whose shape the user has stated. None stands for any length."""

    shape: tuple[int | None, ...]

    def dims(self, *inputs: Variable) -> Dims:
        if any(n not in (None, m) for n, m in zip(self.shape, inputs[0].dims, strict=True)):
            raise ValueError("this is not the shape that was declared; None allows any length")
        return inputs[0].dims

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        return [g]

    def settle(self, node: Variable) -> Variable:
        return node.inputs[0]


def conv2d(
    input: Any,
    filters: Any,
    input_shape: Any = None,
    filter_shape: Any = None,
    border_mode: Any = "valid",
    subsample: Any = (1, 1),
    filter_flip: bool = True,
    image_shape: Any = None,
    filter_dilation: Any = (1, 1),
) -> Variable:
    """Convolve (image, channel, row, column) with (output channel, channel, row, column).

    `border_mode` is "valid", "half", "full", or the zeros to add: a number, one for the rows and
    one for the columns, or (before, after) for each. `image_shape` is an older `input_shape`.
    """
    stride = pair(subsample, "subsample", 1)
    how = _settings(border_mode, stride, filter_dilation, filter_flip)
    shape = input_shape if image_shape is None else image_shape
    return Convolve(how)(*_operands(input, shape, filters, filter_shape))


def conv2d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    filter_shape: Any = None,
    border_mode: Any = "valid",
    input_dilation: Any = (1, 1),
    filter_flip: bool = True,
    filter_dilation: Any = (1, 1),
) -> Variable:
    """The gradient of `conv2d` for images of `output_shape`, with `input_dilation` as its stride.

    So `filters` is (channel, output channel, row, column). The first two lengths of `output_shape`
    follow from the operands, and may be None.
    """
    stride = pair(input_dilation, "input_dilation", 1)
    how = _settings(border_mode, stride, filter_dilation, filter_flip)
    x, filters = _operands(input, None, filters, filter_shape)
    given = as_sizes(output_shape, 4) if isinstance(output_shape, Variable) else [*output_shape]
    if len(given) != 4 or given[2] is None or given[3] is None:
        raise ValueError(f"output_shape is (batch, channels, rows, columns), not {output_shape}")
    implied = x.shape[0], filters.shape[1]
    shape = [implied[axis] if n is None else n for axis, n in enumerate(given)]
    return ConvolveToImages(how)(x, filters, *as_sizes(shape))


def _settings(border: Any, stride: tuple[int, int], dilation: Any, flip: bool) -> Convolution:
    if not (isinstance(border, str) and border in ("valid", "half", "full")):
        try:
            sides = [pair(_twice(side), "a border", 0) for side in _twice(border)]
            rows, columns = sides
        except ValueError:
            raise ValueError(
                "border_mode is 'valid', 'half', 'full', a number of zeros, or a pair of numbers "
                f"or of pairs, not {border!r}"
            ) from None
        border = rows, columns
    return Convolution(border, stride, pair(dilation, "filter_dilation", 1), bool(flip))


def _twice(value: Any) -> Any:
    return value if isinstance(value, tuple | list) else (value, value)


def _operands(x: Any, x_shape: Any, filters: Any, filter_shape: Any) -> list[Variable]:
    operands = {"input": as_variable(x), "filters": as_variable(filters)}
    dtype, checked = common_dtype([*operands.values()]), []
    for (name, operand), shape in zip(operands.items(), (x_shape, filter_shape), strict=True):
        if operand.ndim != 4:
            raise TypeError(f"a convolution's {name} must have 4 axes, not {operand.type}")
        if shape is not None and not isinstance(shape, Variable):
            if len(shape) != 4:
                raise ValueError(f"the shape of the {name} needs 4 lengths, not {shape}")
            plain = tuple(None if isinstance(n, Variable) else n for n in shape)
            operand = Declared(plain)(operand)
        checked.append(cast(operand, dtype))
    return checked
