"""The matrix product behind every convolution and dense layer."""

from collections import namedtuple

from .finish import Finish, finish_tile, start_tile
from .language import I32, U8, Const, Pointer, pinned, shared, unrolled

# `pixels` vectors of `depth` elements, `pitch` apart, times `channels` columns of weights of the pointer
# type `weight`. Columns are padded to a multiple of `lanes`, and the loop covers `unroll` elements a turn.
# `variant` tells a target's own primitives how it has packed the weights.
Tile = namedtuple("Tile", ("pixels", "channels", "depth", "pitch", "weight", "lanes", "unroll", "variant"))


def multiply_run(sums: list, x: Pointer, weights: Pointer, tile: Tile, count: int) -> list:
    """Add `count` terms to each sum. A primitive: a target may replace it, and the order of its weights."""
    for k in unrolled(count):
        inputs = [x[p * tile.pitch + k] for p in unrolled(tile.pixels)]
        ahead = []
        for c in unrolled(tile.channels):
            weight = weights[k * tile.channels + c]
            ahead += [pinned(sums[c * tile.pixels + p] + inputs[p] * weight) for p in unrolled(tile.pixels)]
        sums = ahead
    return sums


def multiply_tile(sums: list, x: Pointer, weights: Pointer, tile: Tile) -> list:
    """Add the whole depth to each sum. A primitive, for targets that keep sums outside the registers."""
    for _ in range(tile.depth // tile.unroll):
        sums = multiply_run(sums, x, weights, tile, tile.unroll)
        x = pinned(x + tile.unroll)
        weights = pinned(weights + tile.unroll * tile.channels)
    return multiply_run(sums, x, weights, tile, tile.depth % tile.unroll)


def after_tile(weights: Pointer, count: int) -> I32:
    """The first word after `count` weights."""
    return I32(U8(weights) + (count * weights.size + 3) // 4 * 4)


def _weight_count(tile: Tile) -> int:
    return (tile.depth + -tile.depth % tile.lanes) * tile.channels


@shared
def multiply(out: Pointer, stride: Const, x: Pointer, packed: I32, groups: tuple, finish: Finish) -> None:
    """Write one tile's pixels, `stride` apart, for all channels.

    `groups` lists (repeats, tile, channels to write). For each tile, `packed` holds its channels' records
    and then its weights.
    """
    for repeats, tile, channels in groups:
        for _ in range(repeats):
            weights = tile.weight(packed + tile.channels * finish.words)
            sums = multiply_tile(start_tile(finish, packed, tile.pixels, tile.channels), x, weights, tile)
            finish_tile(out, stride, sums[: channels * tile.pixels], finish, packed, channels)
            packed = after_tile(weights, _weight_count(tile))
            out += channels


def accumulate_product(sums: Pointer, x: Pointer, packed: I32, groups: tuple) -> None:
    """Add one stretch of a dense layer's input to sums in memory. `packed` holds weights alone."""
    for repeats, tile, channels in groups:
        for _ in range(repeats):
            weights = tile.weight(packed)
            totals = [sums[min(c, channels - 1)] for c in unrolled(tile.channels)]
            totals = multiply_tile(totals, x, weights, tile)
            for c in unrolled(channels):
                sums[c] = totals[c]
            packed = after_tile(weights, _weight_count(tile))
            sums += channels
