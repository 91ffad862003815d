"""Pooling is a reduction over windows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.graph import Dims, Op, TensorType, Variable, constant
from minigrad.ops.elementwise import as_variable
from minigrad.ops.scalars import eq, maximum, minimum, switch
from minigrad.ops.shapes import expand_dims, positions
from minigrad.ops.windows import Sliding, Windows, pair

_MODES = "max", "sum", "average_inc_pad", "average_exc_pad"


@dataclass(frozen=True)
class WindowMax(Op):
    """The maximum over the last two axes. Its gradient remembers one small number a window."""

    shape: tuple[int, int]

    def type(self, *inputs: Variable) -> TensorType:
        return TensorType(inputs[0].dtype, inputs[0].ndim - 2)

    def dims(self, *inputs: Variable) -> Dims:
        return inputs[0].dims[:-2]

    def grad(self, node: Variable, g: Variable) -> list[Variable]:
        # Number the members in reading order. Of those that reach the maximum, the first wins.
        count, last_two = math.prod(self.shape), (-2, -1)
        number = constant(
            np.arange(count).reshape(self.shape), dtype="int8" if count < 128 else "int32"
        )
        lost = node.inputs[0] < expand_dims(node, last_two)
        winner = switch(lost, count, number).min(last_two, keepdims=True)
        return [switch(eq(number, winner), expand_dims(g, last_two), 0)]

    def settle(self, node: Variable) -> Variable:
        return node.inputs[0].max((-2, -1))


def pool_2d(
    input: Any,
    ws: Any = None,
    ignore_border: bool | None = False,
    stride: Any = None,
    pad: Any = (0, 0),
    mode: str = "max",
    ds: Any = None,
    st: Any = None,
    padding: Any = None,
) -> Variable:
    """Reduce each window of shape `ws` on the last two axes to one number.

    With `ignore_border`, a window that would overhang is left out; without, it takes the pixels
    that there are. `ds`, `st` and `padding` are Theano's older names for `ws`, `stride` and `pad`.
    """
    x = as_variable(input)
    ws = pair(ws if ds is None else ds, "ws", 1)
    stride = pair(next(s for s in (st, stride, ws) if s is not None), "stride", 1)
    pad = pair(pad if padding is None else padding, "pad", 0)
    if x.ndim < 2:
        raise TypeError(f"pool_2d needs at least 2 axes, not {x.type}")
    if mode not in _MODES:
        raise ValueError(f"mode is one of {', '.join(_MODES)}, not {mode!r}")
    if any(pad) and not ignore_border:
        raise ValueError("pad needs ignore_border=True")
    if pad[0] >= ws[0] or pad[1] >= ws[1]:
        raise ValueError(f"pad {pad} must be less than ws {ws}, or a window would hold no pixel")

    windows, pixels, fill = x, [], _lowest(x.dtype) if mode == "max" else 0
    for side, axis in enumerate([x.ndim - 2, x.ndim - 1]):
        sliding, length = Sliding(ws[side], stride[side], before=pad[side]), x.shape[axis]
        count = _count(length, sliding, bool(ignore_border))
        windows = Windows(axis, sliding, fill)(windows, count)
        start = positions(count) * sliding.stride - sliding.before
        margin = sliding.before if mode == "average_inc_pad" else 0
        pixels.append(minimum(start + sliding.size, length + margin) - maximum(start, -margin))
    if mode == "max":
        return WindowMax(ws)(windows)
    total = windows.sum(-1).sum(-1)
    return total if mode == "sum" else total / (expand_dims(pixels[0], 1) * pixels[1])


def _count(length: Variable, sliding: Sliding, round_down: bool) -> Variable:
    size, stride = sliding.size, sliding.stride
    if round_down:
        return maximum((length + 2 * sliding.before - size) // stride + 1, 0)
    # Until the last pixel is covered, but no window starts beyond it.
    return minimum(maximum(length - size + stride - 1, 0), length - 1) // stride + 1


def _lowest(dtype: str) -> float:
    kind = np.dtype(dtype).kind
    return -math.inf if kind == "f" else 0 if kind == "b" else int(np.iinfo(dtype).min)
