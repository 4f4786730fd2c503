"""TRANSPOSE_CONV, as ordinary convolutions.

Outputs whose places are equal modulo the stride, a phase, meet the same taps. There is one convolution for each
phase down the image. The phases across it are more channels of that convolution, which puts them in their order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from heapq import merge

import numpy as np

from arenite.kernels.copying import copy
from arenite_host.model.graph import Operator, Quantization, Tensor

from .checks import operands, optional, require, value_of
from .convolution import convolution
from .hybrid import with_input
from .lowering import Lowering, prepares
from .steps import Step, call, reads, temporary, writes
from .weighted import Weighted, channel_scales, weighted
from .window import Axis, Window


@dataclass(frozen=True)
class _Spread:
    """Along one axis, input i adds its tap k to output i * stride + k - before."""

    size: int
    outputs: int
    kernel: int
    stride: int
    before: int

    def gather(self, phases: range) -> tuple[Axis, np.ndarray, int]:
        """The convolution for some phases, its taps by phase, and the output that its first result is.

        It may compute a few results that lie outside the output.
        """
        length = max(-(-(self.kernel - phases[0]) // self.stride), 1)
        first = min(max(-((phases[-1] - self.before) // self.stride), 0), length - 1)
        last = max((self.outputs - 1 + self.before - phases[0]) // self.stride, first)
        taps = np.add.outer(phases, self.stride * np.arange(length)[::-1])
        axis = Axis(self.size, last - first + 1, length, before=length - 1 - first)
        return axis, taps.clip(max=self.kernel), first * self.stride + phases[0] - self.before


@prepares("TRANSPOSE_CONV", types="int8 int16 float32")
def transpose_conv(operator: Operator, context: Lowering) -> Iterator[Step]:
    _, filters, x, out = operands(operator, 3)
    require(all(len(t.shape) == 4 and t.size for t in (filters, x, out)), "a tensor is not four-dimensional")
    channels = out.shape[3]
    require(
        (filters.shape[0], filters.shape[3], x.shape[0]) == (channels, x.shape[3], out.shape[0]),
        "its shapes do not match",
    )
    down, across = (_spread(operator, x, filters, out, axis) for axis in (1, 2))
    # Taps beyond the filter are zeros.
    weights = np.pad(value_of(filters, "filter"), ((0, 0), (0, 1), (0, 1), (0, 0)))
    columns, column_taps, left = across.gather(range(across.stride))
    as_convolution = _as_convolution(operator, across.stride)
    line, out_line = columns.outputs * across.stride * channels, across.outputs * channels

    phases = []
    for phase in range(down.stride):
        rows, row_taps, top = down.gather(range(phase, phase + 1))
        own = weights[:, row_taps[0]][:, :, column_taps].transpose(2, 0, 1, 3, 4)
        layer = weighted(as_convolution, own.reshape(across.stride * channels, -1))
        window = Window(x.shape[0], *((columns, rows) if rows == Axis() else (rows, columns)))
        fits = down.stride == 1 and (top, left, rows.outputs, line) == (0, 0, down.outputs, out_line)
        results = out if fits else temporary(x.shape[0] * rows.outputs * line, out.dtype)
        steps = with_input(layer, x, operator, partial(_convolve, window, results, context))
        if fits:
            return steps
        # For each line of results, the line of the output that it holds, or None.
        lines = [
            batch * down.outputs + y if 0 <= y < down.outputs else None
            for batch in range(x.shape[0])
            for y in range(top, top + rows.outputs * down.stride, down.stride)
        ]
        phases.append(_placed(list(steps), results, out, lines, -left * channels))
    return (step for _, steps in merge(*phases, key=lambda item: item[0]) for step in steps)


def _convolve(window: Window, out: Tensor, context: Lowering, layer: Weighted, x: Tensor) -> Iterator[Step]:
    return convolution(layer, window, x, out, context)


def _spread(operator: Operator, x: Tensor, filters: Tensor, out: Tensor, axis: int) -> _Spread:
    size, outputs, kernel = x.shape[axis], out.shape[axis], filters.shape[axis]
    stride = operator.options["stride_h" if axis == 1 else "stride_w"]
    require(stride > 0, "a stride is not positive")
    starts = outputs if operator.options["padding"] == "SAME" else outputs - kernel + 1
    require(-(-starts // stride) == size, "its output's size does not follow from its input's")
    before = max((size - 1) * stride + kernel - outputs, 0) // 2
    return _Spread(size, outputs, kernel, min(stride, outputs + before), before)


def _as_convolution(operator: Operator, phases: int) -> Operator:
    """With the operands in a convolution's order, and the scales and biases repeated for each phase."""
    _, filters, x, _ = operands(operator, 3)
    if filters.quantization:
        scales = np.tile(channel_scales(filters, filters.shape[0]), phases)
        require(not filters.quantization.zero_points.any(), "its filter has a zero point")
        filters = replace(filters, quantization=Quantization(scales, np.zeros(len(scales), np.int64)))
    bias = optional(operator, 3)
    if bias:
        # TFLM sums int16 in 64 bits here, whatever the bias.
        values = np.tile(value_of(bias, "bias").ravel(), phases)
        values = values.astype(np.int64) if x.dtype == np.int16 and values.dtype.kind == "i" else values
        bias = Tensor(bias.name, values.shape, values.dtype, data=values)
    return replace(
        operator, inputs=(x, filters, bias), options={**operator.options, "quantized_bias_type": None}
    )


def _placed(
    steps: list[Step], results: Tensor, out: Tensor, lines: list[int | None], skipped: int
) -> Iterator[tuple[int, list[Step]]]:
    """The steps, and copies of each band of results once it is whole, with how far into the output they get."""
    line, out_line, item = results.size // len(lines), out.shape[2] * out.shape[3], out.dtype.itemsize
    written = [
        [(r.start // item, r.size // item) for r in step.regions if r.tensor is results] for step in steps
    ]
    last_writer = {band: i for i, bands in enumerate(written) for band in bands}
    done = 0
    for (start, count), last in sorted(last_writer.items(), key=lambda entry: entry[1]):
        for row in range(start // line, -(-(start + count) // line)):
            first, out_row = row * line + skipped, lines[row]
            low, high = max(start, first), min(start + count, first + out_line)
            if out_row is not None and low < high:
                at, size = out_row * out_line + low - first, high - low
                yield (
                    at,
                    [
                        *steps[done : last + 1],
                        call(copy, writes(out, at, size), reads(results, low, size), size),
                    ],
                )
                done = last + 1
