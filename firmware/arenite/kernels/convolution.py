"""Convolution: gather the inputs under a few outputs into a patch, then multiply.

The patch holds column after column, each with all its rows. Every output's window is then one stretch of
it, and neighbouring windows overlap instead of being copied twice.
"""

from collections import namedtuple

from .copying import copy, copy_aligned, fill
from .finish import Finish
from .language import I32, Pointer, shared, unrolled
from .product import multiply
from .rows import Rows, row, skip

# The input: rows of `width` pixels, `pixel` elements apart, of which a patch takes `channels`. Outside
# it, where `padded`, every element is `zero`.
Image = namedtuple("Image", ("width", "pixel", "channels", "zero", "padded"))

# A patch is `strips` strips, `pitch` apart: one, or one an output when windows cannot overlap. A strip is
# `columns` input columns, `spacing` apart, of `height` rows. Each takes up `column` elements.
Patch = namedtuple("Patch", ("strips", "pitch", "columns", "spacing", "height", "column"))

_FEW = 40  # elements in a column that are worth writing out one by one


def load_pixel(patch: Pointer, source: Pointer, channels: int) -> None:
    """A primitive: a target may replace it, and reorder the channels if it orders its weights to match."""
    if patch.size == source.size and channels * source.size % 4 == 0:
        copy_aligned(patch, source, channels * source.size)
    else:
        copy(patch, source, channels)


@shared
def gather(patch: Pointer, rows: Rows, left: int, channel: int, image: Image, layout: Patch) -> None:
    few = layout.height == 1 or layout.height * image.channels <= _FEW
    starts = [row(rows, y) + channel for y in unrolled(layout.height if few else 0)]
    for _ in range(layout.columns):
        if image.padded and not 0 <= left < image.width:
            fill(patch, image.zero, layout.height * image.channels)
        elif few:
            for y in unrolled(layout.height):
                load_pixel(patch + y * image.channels, starts[y] + left * image.pixel, image.channels)
        else:
            for i in range(layout.height):
                load_pixel(
                    patch + i * image.channels, row(rows, i) + (left * image.pixel + channel), image.channels
                )
        patch += layout.column
        left += layout.spacing


def convolve(
    out: Pointer,
    rows: Rows,
    patch: "Pointer | None",
    packed: I32,
    first_channels: tuple,
    left: int,
    stride: int,
    image: Image,
    parts: tuple,
    finish: Finish,
) -> None:
    """Write a band of outputs, `stride` apart. `parts` lists (sweep, patch layout, groups of tiles).

    Without a patch, the windows are single pixels of one row and are multiplied where they lie.
    """
    in_channel, out_channel = first_channels
    out += out_channel
    for sweep, layout, groups in parts:
        for _ in range(sweep.repeats):
            if patch is None:
                multiply(
                    out, stride, row(rows, 0) + (left * image.pixel + in_channel), packed, groups, finish
                )
            else:
                for s in range(layout.strips):
                    below = skip(rows, s * sweep.lines)
                    gather(
                        patch + s * layout.pitch, below, left + s * sweep.columns, in_channel, image, layout
                    )
                multiply(out, stride, patch, packed, groups, finish)
            out += sweep.pixels * stride
            left += sweep.pixels * sweep.columns
            rows = skip(rows, sweep.pixels * sweep.lines)
