"""DEPTHWISE_CONV_2D."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from arenite.kernels.depthwise import Filter, Slide, depthwise
from arenite_host.model.graph import Operator

from .checks import operands, require, value_of
from .convolution import convolution
from .lowering import Lowering, prepares
from .steps import Region, Step, call, constant
from .types import pointer_type
from .weighted import WEIGHTED_TYPES, Weighted, weighted
from .window import MOST_LINES, Window, split_evenly, window_of

_LONGEST_UPRIGHT = 32  # taps, since those of an upright filter are all written out


@prepares("DEPTHWISE_CONV_2D", types=WEIGHTED_TYPES)
def depthwise_conv_2d(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, filters, out = operands(operator, 2)
    require(
        len(filters.shape) == 4 and filters.shape[0] == 1 and filters.size, "its filter has the wrong shape"
    )
    _, height, width, outputs = filters.shape
    window = window_of(operator, x, out, (height, width), outputs)
    multiplier, rest = divmod(outputs, x.shape[3])
    require(multiplier and not rest, "its filter does not match its input's channels")
    layer = weighted(operator, value_of(filters, "filter").reshape(-1, outputs).T)
    if x.shape[3] == 1:  # every output sees the one channel, as in a plain convolution
        yield from convolution(layer, window, x, out, context)
        return

    tiling = context.target.tiling
    registers = layer.sums.itemsize // 4  # that a sum takes
    y, across = window.y, window.x
    upright = window.is_sequence and y.overlaps and y.outputs > 1 and y.kernel <= _LONGEST_UPRIGHT
    pixels = (
        min(MOST_LINES, context.most_pixels or MOST_LINES) if upright else tiling.slide_pixels // registers
    )
    pixels = min(pixels, window.side_by_side if upright else across.outputs)
    # The channels of a tile must start together with an input's, or all belong to one input.
    sums = (tiling.slide_channels if pixels == 1 else tiling.slide_pixels) // registers
    sizes = range(max(sums // pixels, 1), 0, -1)
    channels = next(n for n in sizes if outputs % n == 0 and (n % multiplier == 0 or multiplier % n == 0))
    along = y if upright else across
    taps = 1 if upright else y.kernel, along.kernel, along.stride, along.dilation
    shape = Filter(
        *taps, pointer_type(layer.weights.dtype), x.shape[3], multiplier, outputs, layer.zero, upright
    )
    packed = _pack(layer, channels)
    bands = list(window.bands(x, out, pixels, layer.zero, merge_lines=upright))
    parts = {n: _parts(window, n, pixels, channels, upright) for n in {band.pixels for band in bands}}
    for band in bands:
        # An upright filter finds its lines anew for each channel, which is quicker where none is outside.
        rows = replace(band.rows, border=None) if upright and all(band.rows.rows) else band.rows
        yield call(depthwise, band.out, rows, packed, -across.before, shape, parts[band.pixels], layer.finish)


def _parts(window: Window, total: int, most: int, channels: int, upright: bool) -> tuple:
    """Tiles at the edges get code of their own, so that the others check nothing."""
    slides, done = [], 0
    for repeats, pixels in split_evenly(total, most):
        for _ in range(repeats):
            left, right = window.x.taps(done)[0], window.x.taps(done + pixels - 1)[-1]
            slides.append(Slide(pixels, channels, max(-left, 0), min(right + 1, window.x.size) - left))
            done += 0 if window.is_sequence else pixels
    runs = groupby(slides)
    return tuple((window.sweep(len(list(run)), slide.pixels, upright), slide) for slide, run in runs)


def _pack(layer: Weighted, channels: int) -> Region:
    """For each tile its records, then its weights by tap and channel."""
    tiles = len(layer.weights) // channels
    weights = layer.weights.reshape(tiles, channels, -1).transpose(0, 2, 1)
    weight_bytes = np.ascontiguousarray(weights).view(np.uint8).reshape(tiles, -1)
    words = np.pad(weight_bytes, ((0, 0), (0, -weight_bytes.shape[1] % 4))).view(np.int32)
    return constant(np.hstack([layer.records.reshape(tiles, -1), words]))
