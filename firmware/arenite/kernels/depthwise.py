"""Depthwise convolution: each input is loaded once for all the outputs of a tile that it lies under."""

from collections import namedtuple

from .finish import Finish, finish_tile, start_tile
from .language import I32, Pointer, pinned, shared, unrolled
from .product import after_tile
from .rows import Rows, row, skip

# A `height` x `width` filter of the pointer type `weight`, over pixels of `pixel` elements, each of which
# feeds `multiplier` of the `outputs` channels. Outside the input every element is `zero`.
Filter = namedtuple(
    "Filter", ("height", "width", "stride", "dilation", "weight", "pixel", "multiplier", "outputs", "zero")
)

# `pixels` x `channels` outputs at once. Of the columns under them, `first` to `end` lie inside the input.
Slide = namedtuple("Slide", ("pixels", "channels", "first", "end"))

_FEW_ROWS = 3


def slide_row(sums: list, x: Pointer, weights: Pointer, shape: Filter, slide: Slide) -> list:
    """Add one row of the filter. A primitive: a target may replace it."""
    sums = list(sums)
    reach = (slide.pixels - 1) * shape.stride + (shape.width - 1) * shape.dilation + 1
    for c in unrolled(slide.channels):
        taps = [weights[k * slide.channels + c] for k in unrolled(shape.width)]
        for column in unrolled(reach):
            users = [
                (c * slide.pixels + p, (column - p * shape.stride) // shape.dilation)
                for p in unrolled(slide.pixels)
                if column - p * shape.stride in range(0, shape.width * shape.dilation, shape.dilation)
            ]
            if users:
                inside = slide.first <= column < slide.end
                value = x[column * shape.pixel + c // shape.multiplier] if inside else shape.zero
                for i, k in users:
                    sums[i] = pinned(sums[i] + value * taps[k])
    return sums


@shared
def slide_tile(
    out: Pointer, rows: Rows, at: int, packed: I32, shape: Filter, slide: Slide, finish: Finish
) -> None:
    """Write all channels of a tile whose window starts `at` elements into each row."""
    row_weights = shape.width * slide.channels
    starts = [row(rows, y) + at for y in unrolled(shape.height if shape.height <= _FEW_ROWS else 0)]
    for channel in range(0, shape.outputs, slide.channels):
        source = channel // shape.multiplier
        weights = shape.weight(packed + slide.channels * finish.words)
        sums = start_tile(finish, packed, slide.pixels, slide.channels)
        for y in unrolled(len(starts)):
            sums = slide_row(sums, starts[y] + source, weights + y * row_weights, shape, slide)
        for i in range(len(starts), shape.height):
            sums = slide_row(sums, row(rows, i) + (at + source), weights + i * row_weights, shape, slide)
        finish_tile(out + channel, shape.outputs, sums, finish, packed, slide.channels)
        packed = after_tile(weights, shape.height * row_weights)


def depthwise(
    out: Pointer, rows: Rows, packed: I32, left: int, shape: Filter, parts: tuple, finish: Finish
) -> None:
    """Write a band of outputs. `parts` lists (sweep, slide)."""
    for sweep, slide in parts:
        for _ in range(sweep.repeats):
            slide_tile(out, rows, left * shape.pixel, packed, shape, slide, finish)
            out += sweep.pixels * shape.outputs
            left += sweep.pixels * sweep.columns
            rows = skip(rows, sweep.pixels * sweep.lines)
