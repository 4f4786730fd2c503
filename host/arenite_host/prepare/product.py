"""Cuts a matrix product into the target's tiles, and packs its weights in the order of their use."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arenite.kernels import finish, product
from arenite.kernels.product import Tile
from arenite.layout import align_up
from arenite_host.model.graph import Tensor
from arenite_host.targets.tiling import TileStyle

from .lowering import Lowering
from .rescaling import with_varying_scale
from .steps import Region, Step, call, constant, reads, temporary, updates, writes
from .types import pointer_type
from .weighted import Weighted

# Halving a loop saves about a fifth of the code, and costs about 2% of the speed.
_MANY_CONVOLUTIONS = (16, 48)


@dataclass(frozen=True)
class Packed:
    """Weights of neighbouring output channels, ready for `multiply`."""

    first: int
    channels: int
    data: Region
    groups: tuple[tuple[int, Tile, int], ...]

    def tiled(self, pixels: int, pitch: int) -> tuple:
        pitch = pitch if pixels > 1 else 0
        return tuple((n, tile._replace(pixels=pixels, pitch=pitch), used) for n, tile, used in self.groups)


def tile_style(layer: Weighted, inputs: np.dtype, pixels: int, context: Lowering) -> TileStyle:
    """Code takes RAM on stock firmware, so the more convolutions a model has, the shorter their loops are."""
    most = min(pixels, context.most_pixels or pixels)
    style = context.target.tiling.style(inputs, layer.weights.dtype, layer.sums, most)
    halvings = bisect_left(_MANY_CONVOLUTIONS, context.convolutions) if most > 1 else 0
    return context.target.tiling.shortened(style, halvings)


def pack(weights: np.ndarray, records: np.ndarray, style: TileStyle, context: Lowering) -> Iterator[Packed]:
    """All channels at once, or in as many parts as a window for streamed weights demands."""
    total, depth = weights.shape
    style = context.target.tiling.fit(style, weights)
    widths = range(style.channels, style.channels * 2 // 3, -style.lanes)
    width = next((width for width in widths if total % width == 0), style.channels)
    tile_bytes = width * (align_up(depth, style.lanes) * weights.itemsize + records[0].nbytes) + 3
    most = max(min((context.most_weight_bytes or tile_bytes * total) // tile_bytes, -(-total // width)), 1)
    # Equal parts share their code.
    equal = (n for n in range(most, most // 2, -1) if total % (n * width) == 0)
    at_once = next(equal, most) * width
    for first in range(0, total, at_once):
        count = min(at_once, total - first)
        groups, data, start = [], [], first
        for repeats, used in ((count // width, width), (1, count % width)):
            if repeats and used:
                is_rare = used < width and count > 2 * width
                tile = _tile(used, depth, weights.dtype, context.target.tiling.shortened(style, 2 * is_rare))
                groups.append((repeats, tile, used))
                for _ in range(repeats):
                    data += _pack_tile(
                        weights[start : start + used], records[start : start + used], tile, style, context
                    )
                    start += used
        yield Packed(first, count, constant(np.frombuffer(b"".join(data), np.int32)), tuple(groups))


def _tile(channels: int, depth: int, dtype: np.dtype, style: TileStyle) -> Tile:
    # A loop that divides the depth leaves no remainder to write out as well.
    step = min(2 * style.lanes, style.unroll) if style.lanes > 1 else 1
    dividing = (n for n in range(style.unroll, style.unroll // 2 - 1, -step) if n and depth % n == 0)
    unroll = next(
        dividing, style.unroll if depth <= style.unroll else max(style.unroll // 2 // step, 1) * step
    )
    return Tile(
        1,
        align_up(channels, min(style.lanes, style.channels)),
        depth,
        0,
        pointer_type(dtype),
        style.lanes,
        unroll,
        style.variant,
    )


def _pack_tile(
    weights: np.ndarray, records: np.ndarray, tile: Tile, style: TileStyle, context: Lowering
) -> list[bytes]:
    matrix = np.zeros((align_up(tile.depth, tile.lanes), tile.channels), weights.dtype)
    matrix[: tile.depth, : len(weights)] = weights.T
    spare_records = bytes(records[0].nbytes * (tile.channels - len(records)))
    packed = context.target.tiling.pack(matrix, tile, style.operand).tobytes()
    return [records.tobytes(), spare_records, packed, bytes(-len(packed) % 4)]


def vector_product(layer: Weighted, x: Region, out: Region, context: Lowering) -> Iterator[Step]:
    """One vector times the layer's weights."""
    style = tile_style(layer, x.tensor.dtype, 1, context)
    for part in pack(layer.weights, layer.records, style, context):
        start = out.start // out.tensor.dtype.itemsize + part.first
        written = writes(out.tensor, start, part.channels)
        yield call(product.multiply, written, 0, x, part.data, part.groups, with_varying_scale(layer.finish))


def accumulated_product(layer: Weighted, x: Tensor, out: Tensor, context: Lowering) -> Iterator[Step]:
    """The same, taking the vector in as its rows are made, so that it need never be whole."""
    style = tile_style(layer, x.dtype, 1, context)
    sums, records = temporary(out.size, layer.sums), constant(layer.records)
    yield call(finish.start_sums, writes(sums), records, out.size, layer.finish)
    for start, count in context.bands(x):
        for part in pack(layer.weights[:, start : start + count], layer.records[:, :0], style, context):
            partial = updates(sums, part.first, part.channels)
            yield call(product.accumulate_product, partial, reads(x, start, count), part.data, part.groups)
    yield call(finish.finish_sums, writes(out), reads(sums), records, out.size, layer.finish)
