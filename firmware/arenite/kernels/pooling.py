"""Pooling over a window, and over a whole tensor row by row."""

from collections import namedtuple

from .fixed_point import clamp
from .language import Pointer, quotient, unrolled
from .rows import Rows, Sweep, is_inside, row, skip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .language import Number

# `combine(total, x)` takes in one element, from `start` on; `conclude(total, count, *factors)` is the output.
Reduction = namedtuple("Reduction", ("start", "combine", "conclude", "factors"))

# A `height` x `width` window over rows of `input_width` pixels of `channels`, taken `block` at a time.
Pool = namedtuple("Pool", ("height", "width", "input_width", "channels", "block", "padded"))


def add(total: "Number", x: "Number") -> "Number":
    return total + x


def larger(total: "Number", x: "Number") -> "Number":
    return max(total, x)


def at_most(total: "Number", count: int, high: "Number") -> "Number":
    return min(total, high)


def float_average(total: float, count: int, low: float, high: float) -> float:
    return clamp(total / count, low, high)


def rounded_average(total: int, count: int, low: int, high: int) -> int:
    """Halves round away from zero."""
    half = count >> 1
    return clamp(quotient(total + half if total > 0 else total - half, count), low, high)


def pool(out: Pointer, rows: Rows, left: int, shape: Pool, sweep: Sweep, reduction: Reduction) -> None:
    """Write a band of outputs. Padding counts for nothing, not even in an average."""
    for _ in range(sweep.repeats):
        first = max(left, 0) if shape.padded else left
        columns = min(left + shape.width, shape.input_width) - first if shape.padded else shape.width
        for channel in range(0, shape.channels, shape.block):
            totals = [reduction.start for _ in unrolled(shape.block)]
            count = 0
            for y in range(shape.height):
                if not shape.padded or is_inside(rows, y):
                    x = row(rows, y) + (first * shape.channels + channel)
                    totals = combine_pixels(totals, x, columns, shape.channels, reduction)
                    count += columns
            for c in unrolled(shape.block):
                out[channel + c] = reduction.conclude(totals[c], count, *reduction.factors)
        out += shape.channels
        left += sweep.columns
        rows = skip(rows, sweep.lines)


def combine_pixels(totals: list, x: Pointer, pixels: int, stride: int, reduction: Reduction) -> list:
    for _ in range(pixels):
        totals = [reduction.combine(totals[c], x[c]) for c in unrolled(len(totals))]
        x += stride
    return totals


def accumulate_pixels(
    totals: Pointer, x: Pointer, pixels: int, channels: int, block: int, reduction: Reduction
) -> None:
    """Take `pixels` more pixels into one total a channel."""
    for channel in range(0, channels, block):
        running = [totals[channel + c] for c in unrolled(block)]
        running = combine_pixels(running, x + channel, pixels, channels, reduction)
        for c in unrolled(block):
            totals[channel + c] = running[c]


def conclude_totals(out: Pointer, totals: Pointer, channels: int, count: int, reduction: Reduction) -> None:
    for c in range(channels):
        out[c] = reduction.conclude(totals[c], count, *reduction.factors)
