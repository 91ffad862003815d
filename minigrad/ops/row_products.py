"""A convolution of known shape, as one matrix product for each row of its result.

The usual way copies every patch of every image into one huge matrix. Here only the windows along
each image row are copied, with the rows outermost and the batch innermost::

    patches[image row, channel, filter column;  output column, image]

The image rows under a filter then lie end to end, so the matrix for one output row is a slice of
this, and not a copy. The padding above and below is never multiplied: the slice is just shorter.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from minigrad.graph import Dims, Variable
from minigrad.ops.indexing import Slice
from minigrad.ops.joining import concatenate
from minigrad.ops.products import Dot
from minigrad.ops.shapes import as_size, dimshuffle, reshape, zeros
from minigrad.ops.windows import AddWindows, Sliding, Windows

_ROWS_FIRST, _IMAGES_FIRST = (2, 1, 3, 0), (3, 1, 0, 2)
"""From (image, channel, row, column) to (row, channel, column, image), and back."""

Stack = Callable[[Sequence[int]], Variable]
"""Given evenly spaced rows of an array, the matrix that has their blocks one below the other."""


@dataclass(frozen=True)
class RowProducts:
    images: Dims
    filters: Dims
    outputs: Dims
    down: Sliding
    across: Sliding
    flip: bool

    def to_outputs(self, images: Variable, filters: Variable) -> Variable:
        batch, channels, height, width = self.outputs
        patches = self._patches(images)
        weights = _stack(dimshuffle(self._flipped(filters), [2, 1, 3, 0]), column_axes=1)
        rows = [
            Dot()(weights(taps).T, patches(sources))
            if taps
            else zeros((channels, width * batch), images.dtype)
            for taps, sources in self._under_each_output_row()
        ]
        outputs = reshape(concatenate(rows), (height, channels, width, batch))
        return dimshuffle(outputs, _IMAGES_FIRST)

    def to_images(self, outputs: Variable, filters: Variable) -> Variable:
        batch, channels, height, width = self.images
        size, count = self.across.size, self.outputs[3]
        values = _stack(dimshuffle(outputs, _ROWS_FIRST), column_axes=2)
        weights = _stack(dimshuffle(self._flipped(filters), [2, 0, 1, 3]), column_axes=2)
        places, rows = self.down.places(self.outputs[2]), []
        for row in range(height):
            targets, taps = (found.tolist() for found in np.nonzero(places == row))
            rows.append(
                Dot()(weights(taps).T, values(targets))
                if taps
                else zeros((channels * size, count * batch), outputs.dtype)
            )
        patches = reshape(concatenate(rows), (height, channels, size, count, batch))
        images = AddWindows(2, self.across)(dimshuffle(patches, [0, 1, 3, 4, 2]), as_size(width))
        return dimshuffle(images, _IMAGES_FIRST)

    def to_filters(self, images: Variable, outputs: Variable) -> Variable:
        count, channels, height, width = self.filters
        patches = self._patches(images)
        values = _stack(dimshuffle(outputs, _ROWS_FIRST), column_axes=2)

        def unused(taps: int) -> list[Variable]:
            return [zeros((taps * channels * width, count), images.dtype)] if taps else []

        shares = []  # each output row's, padded to the filters' whole height
        for row, (taps, sources) in enumerate(self._under_each_output_row()):
            if taps:
                share = Dot()(patches(sources), values([row]).T)
                shares += [*unused(taps[0]), share, *unused(height - 1 - taps[-1])]
            else:
                shares += unused(height)
        total = reshape(concatenate(shares), (self.outputs[2], -1)).sum(0, dtype=images.dtype)
        filters = dimshuffle(reshape(total, (height, channels, width, count)), [3, 1, 0, 2])
        return self._flipped(filters)

    def _under_each_output_row(self) -> list[tuple[list[int], list[int]]]:
        """The filter's rows that lie on the image, and the image's rows that they lie on."""
        places = self.down.places(self.outputs[2])
        real = (places >= 0) & (places < self.images[2])
        pairs = zip(places, real, strict=True)
        return [(np.flatnonzero(on).tolist(), rows[on].tolist()) for rows, on in pairs]

    def _patches(self, images: Variable) -> Stack:
        batch, channels, height, width = self.images
        # Merging two axes puts the images in memory in this order, so they are turned only once.
        lines = reshape(dimshuffle(images, _ROWS_FIRST), (height * channels, width, batch))
        windows = Windows(1, self.across)(lines, as_size(self.outputs[3]))
        shape = height, channels, self.across.size, self.outputs[3], batch
        return _stack(reshape(dimshuffle(windows, [0, 3, 1, 2]), shape), column_axes=2)

    def _flipped(self, filters: Variable) -> Variable:
        for axis in (2, 3) if self.flip else ():
            filters = _take(filters, axis, range(filters.dims[axis])[::-1])
        return filters


def _take(x: Variable, axis: int, places: range) -> Variable:
    return Slice(axis, places.step)(x, as_size(places.start), as_size(len(places)))


def _stack(x: Variable, column_axes: int) -> Stack:
    block, columns = math.prod(x.dims[1:-column_axes]), math.prod(x.dims[-column_axes:])

    @cache
    def matrix_of(rows: range) -> Variable:
        part = x if rows == range(x.dims[0]) else _take(x, 0, rows)
        return reshape(part, (len(rows) * block, columns))

    def stack(rows: Sequence[int]) -> Variable:
        # All the rows in step with these make one matrix, of which each caller gets a slice.
        step = rows[1] - rows[0] if len(rows) > 1 else 1
        every = range(x.dims[0])[:: 1 if step > 0 else -1]
        in_step = every[every.index(rows[0]) % abs(step) :: abs(step)]
        start = in_step.index(rows[0]) * block
        return _take(matrix_of(in_step), 0, range(start, start + len(rows) * block))

    return stack
