"""Depthwise convolution: each input is loaded once for all the outputs of a tile that it lies under."""

from collections import namedtuple

from .finish import Finish, finish_tile, start_tile
from .language import I32, Pointer, pinned, shared, unrolled
from .product import after_tile
from .rows import Rows, row, skip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .language import Number

# A `height` x `width` filter of the pointer type `weight`, over pixels of `pixel` elements, each of which
# feeds `multiplier` of the `outputs` channels. Outside the input every element is `zero`.
# An `upright` filter is one row that runs down a sequence's lines.
Filter = namedtuple(
    "Filter",
    ("height", "width", "stride", "dilation", "weight", "pixel", "multiplier", "outputs", "zero", "upright"),
)

# `pixels` x `channels` outputs at once. Of the columns under them, `first` to `end` lie inside the input.
Slide = namedtuple("Slide", ("pixels", "channels", "first", "end"))

_FEW_ROWS = 3


def slide_row(sums: list, x: Pointer, weights: Pointer, shape: Filter, slide: Slide) -> list:
    """Add one row of the filter. A primitive: a target may replace it."""
    return _slide(sums, _along_row, (x, shape, slide), weights, shape, slide)


def _along_row(column: int, channel: int, x: Pointer, shape: Filter, slide: Slide) -> "Number":
    return x[column * shape.pixel + channel] if slide.first <= column < slide.end else shape.zero


def _down_lines(line: int, channel: int, rows: Rows, source: int) -> "Number":
    return row(rows, line, source)[channel]


def _slide(
    sums: list, read: "Callable", origin: tuple, weights: Pointer, shape: Filter, slide: Slide
) -> list:
    sums = list(sums)
    span = (shape.width - 1) * shape.dilation + 1
    for c in unrolled(slide.channels):
        taps: list = [None] * shape.width  # each is loaded when first used, to spare registers
        for column in unrolled((slide.pixels - 1) * shape.stride + span):
            value = None
            for p in unrolled(slide.pixels):
                into = column - p * shape.stride
                if 0 <= into < span and into % shape.dilation == 0:
                    k, i = into // shape.dilation, c * slide.pixels + p
                    if value is None:
                        value = read(column, c // shape.multiplier, *origin)
                    if taps[k] is None:
                        taps[k] = weights[k * slide.channels + c]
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
        if shape.upright:
            sums = _slide(sums, _down_lines, (rows, source), weights, shape, slide)
        else:
            for y in unrolled(len(starts)):
                sums = slide_row(sums, starts[y] + source, weights + y * row_weights, shape, slide)
            for i in range(len(starts), shape.height):
                sums = slide_row(sums, row(rows, i, at + source), weights + i * row_weights, shape, slide)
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
