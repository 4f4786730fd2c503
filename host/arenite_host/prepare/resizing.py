"""Resizing of images, by rows. Where each output lies in the input is worked out here, as TFLM rounds it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arenite.kernels import indexed, resizing
from arenite.kernels.indexed import Selection
from arenite.kernels.resizing import FRACTION_BITS
from arenite_host.model.graph import Operator, Tensor

from .axes import ints_of, require_one_type
from .checks import operands, require, require_shape, unsupported_types
from .gathering import slice_box
from .lowering import Lowering, prepares
from .steps import Region, Step, call, constant, reads, writes

_MOST_ROWS = 1 << 16


class _Axis(NamedTuple):
    size: int
    outputs: int
    align_corners: bool
    half_pixel_centers: bool

    @property
    def ratio(self) -> tuple[int, int]:
        ends = self.align_corners and self.outputs > 1
        return self.size - ends, self.outputs - ends

    def positions(self) -> np.ndarray:
        """In float32, before the shift back by half a pixel."""
        scale = np.float32(self.ratio[0]) / np.float32(self.ratio[1])
        return (np.arange(self.outputs, dtype=np.float32) + np.float32(self.half_pixel_centers / 2)) * scale

    def nearest(self) -> np.ndarray:
        return np.minimum(self.positions().astype(float) + self.align_corners / 2, self.size - 1).astype(
            np.int32
        )

    def neighbours(self, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """The two inputs around each output, and the weight of the second."""
        if dtype.kind == "f":
            one, positions = 1, self.positions() - np.float32(self.half_pixel_centers / 2)
        else:
            one = 1 << FRACTION_BITS
            scale = (one * self.ratio[0] + self.ratio[1] // 2) // self.ratio[1]
            positions = np.arange(self.outputs) * scale + (scale // 2 - one // 2) * self.half_pixel_centers
        first, weights = np.divmod(positions.clip(0, (self.size - 1) * one), one)
        pairs = np.stack([first, first + (weights > 0)], 1).astype(np.int32)
        return pairs, weights.astype(np.float32 if dtype.kind == "f" else np.int16)


@prepares("RESIZE_NEAREST_NEIGHBOR")
def resize_nearest(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out, y, across = _images(operator)
    channels = x.shape[3]
    selection = Selection(1, 0, across.outputs, ((across.size, channels * x.dtype.itemsize),))
    columns, box, lines = constant(across.nearest()), slice_box(channels, x, context), y.nearest()
    for row, line, inputs in _rows(x, out, y):
        yield call(indexed.take, row, inputs[lines[line]], columns, selection, box)


@prepares("RESIZE_BILINEAR", types="int8 uint8 int16 float32")
def resize_bilinear(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out, y, across = _images(operator)
    if x.dtype.name not in ("int8", "uint8", "int16", "float32"):
        raise unsupported_types(x, out)
    require(not (y.align_corners and y.half_pixel_centers), "it aligns both corners and centres")
    channels = x.shape[3]
    (lines, down), (columns, weights) = y.neighbours(x.dtype), across.neighbours(x.dtype)
    downs, tables = constant(down).tensor, (constant(columns * channels), constant(weights))
    shape = across.outputs, channels, x.dtype.kind == "f"
    for row, line, inputs in _rows(x, out, y):
        above, below = lines[line]
        yield call(
            resizing.blend_row, row, inputs[above], inputs[below], reads(downs, line, 1), *tables, shape
        )


def _images(operator: Operator) -> tuple[Tensor, Tensor, _Axis, _Axis]:
    x, size, out = operands(operator, 2)
    require_one_type(x, out)
    require(len(x.shape) == 4 and x.size and out.size, "its input is not a batch of images")
    require_shape(out, (x.shape[0], *ints_of(size, "size", 2), x.shape[3]))
    style = operator.options["align_corners"], operator.options["half_pixel_centers"]
    y, across = (_Axis(x.shape[axis], out.shape[axis], *style) for axis in (1, 2))
    if across.size == across.outputs == 1:  # a column is the same bytes as a row, which takes one step
        y, across = across, y
    require(x.shape[0] * max(y.size, y.outputs) <= _MOST_ROWS, f"it has more than {_MOST_ROWS:,} rows")
    return x, out, y, across


def _rows(x: Tensor, out: Tensor, y: _Axis) -> Iterator[tuple[Region, int, list[Region]]]:
    """Each row of the output, with its number in its image and the rows of the input's."""
    batches = x.shape[0]
    in_row, out_row = x.size // (batches * y.size), out.size // (batches * y.outputs)
    for batch in range(batches):
        inputs = [reads(x, (batch * y.size + line) * in_row, in_row) for line in range(y.size)]
        for line in range(y.outputs):
            yield writes(out, (batch * y.outputs + line) * out_row, out_row), line, inputs
