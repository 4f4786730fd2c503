"""CONV_2D and FULLY_CONNECTED."""

from collections.abc import Iterator

import numpy as np

from arenite.kernels.convolution import Image, Patch, convolve
from arenite.layout import align_up
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require, value_of
from .hybrid import with_input
from .lowering import FEW_REPEATS, Lowering, prepares
from .matrices import matrix_product
from .product import accumulated_product, pack, tile_style, vector_product
from .steps import Step, Varying, call, reads, scratch, writes
from .weighted import WEIGHTED_TYPES, Weighted, weighted
from .window import MOST_LINES, Axis, Window, split_evenly, window_of


@prepares("CONV_2D", types=WEIGHTED_TYPES)
def conv_2d(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, filters, out = operands(operator, 2)
    require(len(filters.shape) == 4 and filters.size, "its filter is not four-dimensional")
    outputs, height, width, channels = filters.shape
    window = window_of(operator, x, out, (height, width), outputs)
    groups, rest = divmod(x.shape[3], channels)
    require(groups and not rest and outputs % groups == 0, "its filter does not match its input's channels")
    layer = weighted(operator, value_of(filters, "filter").reshape(outputs, -1))
    return with_input(
        layer, x, operator, lambda layer, x: convolution(layer, window, x, out, context, groups)
    )


@prepares("FULLY_CONNECTED", types=WEIGHTED_TYPES)
def fully_connected(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, filters, out = operands(operator, 2)
    require(len(filters.shape) == 2 and filters.size, "its weights are not a matrix")
    require(operator.options.get("weights_format", "DEFAULT") == "DEFAULT", "its weights are shuffled")
    units, depth = filters.shape
    require(x.size and x.size % depth == 0 and out.size == x.size // depth * units, "its shapes do not match")
    if any(tensor and tensor.data is None for tensor in operator.inputs[1:3]):
        return matrix_product(operator, ((x.size // depth, depth), filters.shape), (False, False), context)
    layer = weighted(operator, value_of(filters, "weights"))
    if x.size == depth and x.dtype.kind != "f" and context.repeats(operator) > FEW_REPEATS:
        return accumulated_product(layer, x, out, context)  # which keeps the scales apart from the weights
    return with_input(layer, x, operator, lambda layer, x: dense(layer, x, out, context))


def dense(layer: Weighted, x: Tensor, out: Tensor, context: Lowering) -> Iterator[Step]:
    """Every vector of `x` times the layer's weights."""
    units, depth = layer.weights.shape
    vectors = x.size // depth
    if vectors > 1:
        row = context.row_size(x)
        width = row // depth if row % depth == 0 and x.size % row == 0 and row >= 3 * depth else 1
        window = Window(1, Axis(vectors // width, vectors // width), Axis(width, width))
        return convolution(layer, window, x, out, context)
    # Sums in memory pay off when they are far smaller than the input, and a row gives each work to do.
    sum_bytes = units * layer.sums.itemsize
    if (
        context.options.rows
        and context.is_made_in_rows(x)
        and context.row_size(x) >= 32
        and 2 * sum_bytes < x.nbytes
    ):
        return accumulated_product(layer, x, out, context)
    return vector_product(layer, reads(x), writes(out), context)


def convolution(
    layer: Weighted, window: Window, x: Tensor, out: Tensor, context: Lowering, groups: int = 1
) -> Iterator[Step]:
    """The layer's terms are by row, column and channel. Each of `groups` sees its own share of the channels."""
    outputs, depth = layer.weights.shape
    y, across = window.y, window.x
    if depth == x.size and out.size == outputs and not (y.padded or across.padded):
        yield from dense(layer, x, out, context)
        return
    channels = depth // (y.kernel * across.kernel)
    image = Image(across.size, channels * groups, channels, layer.zero if across.padded else 0, across.padded)
    style = tile_style(layer, x.dtype, window.side_by_side, context)
    most = min(style.pixels, context.most_pixels or style.pixels)
    if window.is_sequence:
        most = min(most, MOST_LINES)
    in_place = depth == channels and not (
        style.needs_patch or across.padded or (window.is_sequence and most > 1)
    )
    layout = _Layout(window, channels, style.lanes)
    order = (
        np.arange(channels)
        if in_place
        else context.target.tiling.channel_order(channels, x.dtype, style.operand)
    )
    weights = layout.arrange(layer.weights, order)
    pitch = across.stride * image.pixel if in_place else layout.pitch

    share = outputs // groups
    merge_lines = window.is_sequence and layout.is_one_strip
    bands = list(window.bands(x, out, most, layer.zero, merge_lines))
    for group in range(groups):
        own = slice(group * share, (group + 1) * share)
        for packed in pack(weights[own], layer.records[own], style, context):
            first_channels = Varying(group * channels), Varying(own.start + packed.first)
            parts_for = {
                total: tuple(
                    (
                        window.sweep(repeats, pixels, merge_lines),
                        layout.patch(pixels),
                        packed.tiled(pixels, pitch),
                    )
                    for repeats, pixels in split_evenly(total, most)
                )
                for total in {band.pixels for band in bands}
            }
            for band in bands:
                parts = parts_for[band.pixels]
                patch = None if in_place else scratch(layout.size(parts[0][0].pixels), style.operand)
                arguments = band.out, band.rows, patch, packed.data, first_channels, -across.before, outputs
                yield call(convolve, *arguments, image, parts, layer.finish)


class _Layout:
    """Where in the patch each term of each pixel lies. Every pixel's window starts on a whole lane."""

    def __init__(self, window: Window, channels: int, lanes: int) -> None:
        self.window = window
        self.channels = channels
        y, x = window.y, window.x
        self.column = y.kernel * channels
        if window.is_sequence:
            self.is_one_strip = y.overlaps and y.stride * channels % lanes == 0
            step = y.stride * channels
        else:
            self.is_one_strip = x.overlaps or x.kernel == 1
            columns = x.stride if x.kernel > 1 else 1
            if self.is_one_strip and columns * self.column % lanes:
                self.column = align_up(self.column, lanes)
            step = columns * self.column
        self.depth = (x.kernel - 1) * self.column + y.kernel * channels
        self.pitch = step if self.is_one_strip else align_up(self.depth, lanes)

    def size(self, pixels: int) -> int:
        return (pixels - 1) * self.pitch + self.depth

    def patch(self, pixels: int) -> Patch:
        y, x = self.window.y, self.window.x
        if not self.is_one_strip:
            return Patch(pixels, self.pitch, x.kernel, x.dilation, y.kernel, self.column)
        if self.window.is_sequence:
            return Patch(1, 0, 1, 1, (pixels - 1) * y.stride + y.kernel, 0)
        if x.kernel == 1:
            return Patch(1, 0, pixels, x.stride, y.kernel, self.column)
        return Patch(1, 0, (pixels - 1) * x.stride + x.kernel, 1, y.kernel, self.column)

    def arrange(self, weights: np.ndarray, channel_order: np.ndarray) -> np.ndarray:
        """The weights in the patch's order, with zeros against its gaps."""
        height, width = self.window.y.kernel, self.window.x.kernel
        by_column = weights.reshape(-1, height, width, self.channels)[..., channel_order].transpose(
            0, 2, 1, 3
        )
        columns = np.zeros((len(weights), width, self.column), weights.dtype)
        columns[..., : height * self.channels] = by_column.reshape(len(weights), width, -1)
        return columns.reshape(len(weights), -1)[:, : self.depth]
