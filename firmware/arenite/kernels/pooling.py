"""Reductions: over a window, over whole axes, and over a tensor's rows as they are made."""

from collections import namedtuple

from .finish import scale_exactly
from .fixed_point import clamp
from .language import I32, Pointer, int32, int64, quotient, square_root, unaligned, unrolled
from .rows import Rows, Sweep, is_inside, row, skip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .language import Number

# `combine(total, x)` takes in one element, from `start` on; `conclude(total, count, *factors)` is the output.
# Totals are of the pointer type `kind`. With 4 `lanes`, all these are words that hold four bytes side by side.
Reduction = namedtuple("Reduction", ("start", "combine", "conclude", "factors", "kind", "lanes"))

# A `height` x `width` window over rows of `input_width` pixels of `channels`, taken `block` totals at a time.
Pool = namedtuple("Pool", ("height", "width", "input_width", "channels", "block", "padded"))

# `kept` lists loops (count, stride of the input, stride of the output) around `channels` adjacent outputs,
# taken `block` totals at a time. `reduced` lists loops (count, stride) over what goes into each.
Axes = namedtuple("Axes", ("kept", "reduced", "channels", "block"))

_WRITTEN_OUT = 36  # elements that a stretch of code without a loop takes in, at most


def add(total: "Number", x: "Number") -> "Number":
    return total + x


def add_square(total: float, x: float) -> float:
    return total + x * x


def times(total: "Number", x: "Number") -> "Number":
    return total * x


def larger(total: "Number", x: "Number") -> "Number":
    return max(total, x)


def smaller(total: "Number", x: "Number") -> "Number":
    return min(total, x)


def larger_lanes(a: int, b: int) -> int:
    """Of four signed bytes each. A primitive, which is used only where a target replaces it."""
    return int32(sum([(max(_lane(a, i), _lane(b, i)) & 255) << 8 * i for i in unrolled(4)]))


def _lane(word: int, i: int) -> int:
    return int32(word << 24 - 8 * i) >> 24


def unchanged(total: "Number", count: int) -> "Number":
    return total


def at_most(total: "Number", count: int, high: "Number") -> "Number":
    return min(total, high)


def lanes_at_most(total: int, count: int, highs: int) -> int:
    return total ^ highs ^ larger_lanes(total, highs)


def float_average(total: float, count: int, low: float, high: float) -> float:
    return clamp(total / count, low, high)


def root_of_average(total: float, count: int, low: float, high: float) -> float:
    return clamp(square_root(total / count), low, high)


def rounded_average(total: int, count: int, low: int, high: int) -> int:
    """Halves round away from zero."""
    half = count >> 1
    return clamp(quotient(total + half if total > 0 else total - half, count), low, high)


def truncated_average(total: int, count: int) -> int:
    return quotient(total, count)


def scaled(total: int, count: int, multiplier: int, shift: int, zero_point: int, low: int, high: int) -> int:
    return scale_exactly(total, multiplier, shift, zero_point, low, high)


def combine_pixels(totals: list, x: Pointer, pixels: int, stride: int, reduction: Reduction) -> list:
    """Take in a few pixels, without a loop. A primitive: a target may replace it."""
    for p in unrolled(pixels):
        pixel = _lanes(x + p * stride, reduction)
        totals = [reduction.combine(totals[c], pixel[c]) for c in unrolled(len(totals))]
    return totals


def _lanes(x: Pointer, reduction: Reduction) -> Pointer:
    return x if reduction.lanes == 1 else unaligned(I32(x))


def _first_totals(block: int, reduction: Reduction) -> list:
    return [int64(reduction.start) if reduction.kind.size == 8 else reduction.start for _ in unrolled(block)]


def _combine_loops(totals: list, x: Pointer, loops: tuple, reduction: Reduction) -> list:
    count, stride = loops[0]
    if len(loops) > 1:
        for i in range(count):
            totals = _combine_loops(totals, x + i * stride, loops[1:], reduction)
        return totals
    run = _WRITTEN_OUT // len(totals) if count * len(totals) <= _WRITTEN_OUT else 4
    for _ in range(count // run):
        totals = combine_pixels(totals, x, run, stride, reduction)
        x += run * stride
    return combine_pixels(totals, x, count % run, stride, reduction)


def _write(out: Pointer, totals: list, count: int, reduction: Reduction) -> None:
    for c in unrolled(len(totals)):
        _lanes(out, reduction)[c] = reduction.conclude(totals[c], count, *reduction.factors)


def _block_start(channel: int, channels: int, width: int) -> int:
    """Where blocks do not divide the channels, the last goes over some of them again."""
    return min(channel, channels - width) if channels % width else channel


def pool(out: Pointer, rows: Rows, left: int, shape: Pool, sweep: Sweep, reduction: Reduction) -> None:
    """Write a band of outputs. Padding counts for nothing, not even in an average."""
    width = shape.block * reduction.lanes
    few = not shape.padded and shape.height * shape.width * shape.block <= _WRITTEN_OUT
    line = ((shape.width, shape.channels),)
    fixed = [row(rows, y) for y in unrolled(shape.height if few and not sweep.lines else 0)]
    for _ in range(sweep.repeats):
        starts = fixed or [row(rows, y) for y in unrolled(shape.height if few else 0)]
        for block in range(0, shape.channels, width):
            channel = _block_start(block, shape.channels, width)
            at = left * shape.channels + channel
            totals, count = _first_totals(shape.block, reduction), shape.height * shape.width
            if shape.padded:
                totals, count = _combine_inside(totals, rows, left, channel, shape, reduction)
            else:
                for start in starts:
                    totals = _combine_loops(totals, start + at, line, reduction)
                for i in range(len(starts), shape.height):
                    totals = _combine_loops(totals, row(rows, i) + at, line, reduction)
            _write(out + channel, totals, count, reduction)
        out += shape.channels
        left += sweep.columns
        rows = skip(rows, sweep.lines)


def _combine_inside(
    totals: list, rows: Rows, left: int, channel: int, shape: Pool, reduction: Reduction
) -> tuple:
    first = max(left, 0)
    columns = min(left + shape.width, shape.input_width) - first
    count = 0
    for y in range(shape.height):
        if is_inside(rows, y):
            x = row(rows, y) + (first * shape.channels + channel)
            count += columns
            for _ in range(columns):
                totals = combine_pixels(totals, x, 1, shape.channels, reduction)
                x += shape.channels
    return totals, count


def reduce_axes(
    out: Pointer, earlier: "Pointer | None", x: Pointer, count: int, axes: Axes, reduction: Reduction
) -> None:
    """Go on from the `earlier` totals, if there are any. In all, each output takes in `count` elements."""
    if axes.kept:
        length, stride, outputs = axes.kept[0]
        inner = Axes(axes.kept[1:], axes.reduced, axes.channels, axes.block)
        for i in range(length):
            own = None if earlier is None else earlier + i * outputs
            reduce_axes(out + i * outputs, own, x + i * stride, count, inner, reduction)
        return
    width = axes.block * reduction.lanes
    for block in range(0, axes.channels, width):
        channel = _block_start(block, axes.channels, width)
        totals = _first_totals(axes.block, reduction)
        if earlier is not None:
            totals = [_lanes(earlier + channel, reduction)[c] for c in unrolled(axes.block)]
        _write(out + channel, _combine_loops(totals, x + channel, axes.reduced, reduction), count, reduction)
