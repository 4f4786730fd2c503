"""Primitives for MAC16, which adds one 16-bit product an instruction and loads a word as it does so.

It has one accumulator, so a tile is a series of dot products. Whichever side they share is widened into a
buffer first. Masks widen weights two at a time, but leave them 256 times too large.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from arenite.kernels import copying, depthwise, product
from arenite.kernels.depthwise import Filter, Slide
from arenite.kernels.language import I16, I32, Pointer, int32, pinned, uint32, unrolled
from arenite.kernels.product import Tile
from arenite_host.xtensa import mac16
from arenite_host.xtensa.markers import CONSTANTS

from .tiling import TileStyle, Tiling

# Variants of a tile. Sums of int16 inputs need the accumulator's top byte as well. The int16 weights of a
# uint8 layer need no widening.
_PLAIN, _BYTE_INPUTS, _HALF_INPUTS, _HALF_WEIGHTS = range(4)

_HIGH_BYTES = int32(0xFF00FF00)
_WIDENED_A_TURN = 32
_LEAST_DEPTH = 12


def multiply_tile(sums: list, x: Pointer, weights: Pointer, tile: Tile) -> list:
    if tile.variant == _PLAIN:
        return product.multiply_tile(sums, x, weights, tile)
    add = _add_for_pixels if tile.channels == 1 else _add_for_channels
    stretches = -(-tile.depth // mac16.BUFFER_TERMS)
    length = -(-tile.depth // (4 * stretches)) * 4
    for _ in range(tile.depth // length):
        sums = add(sums, x, weights, tile, length)
        x += length
        weights += length
    return add(sums, x, weights, tile, tile.depth % length) if tile.depth % length else sums


def _add_for_pixels(sums: list, x: Pointer, weights: Pointer, tile: Tile, count: int) -> list:
    wide = mac16.buffer()
    for _ in range(count // _WIDENED_A_TURN):
        _widen_weights(wide, weights, _WIDENED_A_TURN)
        wide = pinned(wide + _WIDENED_A_TURN)
        weights = pinned(weights + _WIDENED_A_TURN)
    _widen_weights(wide, weights, count % _WIDENED_A_TURN)
    return [
        _add_dot(sums[p], mac16.dot_halves, I32(x), p * tile.pitch // 2, count, tile)
        for p in unrolled(tile.pixels)
    ]


def _widen_weights(wide: I16, weights: Pointer, count: int) -> None:
    for i in unrolled(-(-count * weights.size // 4)):
        word = I32(weights)[i]
        if weights.size == 2:
            I32(wide)[i] = word
        else:
            I32(wide)[2 * i] = (word << 8) & _HIGH_BYTES
            I32(wide)[2 * i + 1] = word & _HIGH_BYTES


def _add_for_channels(sums: list, x: Pointer, weights: Pointer, tile: Tile, count: int) -> list:
    copying.copy(mac16.buffer(), x, count)
    words = -(-tile.depth // 4)
    return [
        _add_dot(sums[c], mac16.dot_bytes, I32(weights), c * words, count, tile)
        for c in unrolled(tile.channels)
    ]


def _add_dot(total: int, dot: Callable, start: I32, words: int, count: int, tile: Tile) -> int:
    near = words % len(CONSTANTS)
    dot(start + (words - near), near, count)
    if tile.variant == _HALF_WEIGHTS:
        return pinned(total + mac16.read_sum())
    if tile.variant == _BYTE_INPUTS:
        return pinned(total + (mac16.read_sum() >> 8))
    return pinned(total + (int32(uint32(mac16.read_sum()) >> 8) | mac16.read_sum_top() << 24))


def slide_row(sums: list, x: Pointer, weights: Pointer, shape: Filter, slide: Slide) -> list:
    """Each sum in turn goes through the accumulator, as the one before it comes out."""
    if x.size != 1 or weights.size != 1 or slide.channels > 1 or slide.pixels == 1:
        return depthwise.slide_row(sums, x, weights, shape, slide)
    for first in unrolled(0, shape.width, mac16.HELD):
        sums = _slide_taps(
            sums, x, weights, shape, slide, unrolled(first, min(first + mac16.HELD, shape.width))
        )
    return sums


def _slide_taps(sums: list, x: Pointer, weights: Pointer, shape: Filter, slide: Slide, taps: range) -> list:
    sums = list(sums)
    for place, k in enumerate(taps):
        mac16.hold(weights[k], place)
    values: list = [None] * (slide.pixels * shape.stride + shape.width * shape.dilation)
    for p in unrolled(slide.pixels):
        if p == 0:
            mac16.write_sum(sums[0])
        else:
            sums[p - 1] = pinned(mac16.swap_sum(pinned(sums[p])))
        for place, k in enumerate(taps):
            column = p * shape.stride + k * shape.dilation
            if values[column] is None:
                values[column] = x[column * shape.pixel] if slide.first <= column < slide.end else shape.zero
            mac16.add_product(values[column], place)
    sums[-1] = mac16.read_sum()
    return sums


PRIMITIVES: dict[Callable, Callable] = {product.multiply_tile: multiply_tile, depthwise.slide_row: slide_row}


@dataclass(frozen=True)
class Mac16Tiling(Tiling):
    def style(self, inputs: np.dtype, weights: np.dtype, sums: np.dtype, pixels: int) -> TileStyle:
        if inputs in (np.int8, np.uint8, np.int16) and weights == np.int8 and sums.kind == "i":
            variant = _BYTE_INPUTS if inputs.itemsize == 1 else _HALF_INPUTS
        elif inputs == np.uint8 and weights == np.int16 and pixels > 1:
            variant = _HALF_WEIGHTS
        else:
            return super().style(inputs, weights, sums, pixels)
        if pixels == 1:
            return TileStyle(1, 8, mac16.BUFFER_TERMS, inputs, lanes=4, variant=variant)
        return TileStyle(
            8, 1, mac16.BUFFER_TERMS, np.dtype(np.int16), lanes=2, needs_patch=True, variant=variant
        )

    def fit(self, style: TileStyle, weights: np.ndarray) -> TileStyle:
        """A vector's dot products pay from some depth on, and only if several channels share its widening."""
        channels, depth = weights.shape
        if style.pixels == 1 and style.variant != _PLAIN and (depth < _LEAST_DEPTH or channels < 3):
            return replace(style, channels=4, unroll=8, lanes=1, variant=_PLAIN)
        return style

    def pack(self, weights: np.ndarray, tile: Tile, operand: np.dtype) -> np.ndarray:
        """Channel after channel. A word's even bytes are its first two terms, and its odd bytes the others."""
        if tile.variant in (_PLAIN, _HALF_WEIGHTS):
            return weights
        padded = np.pad(weights, ((0, -len(weights) % 4), (0, 0)))
        return padded.T.reshape(-1, 2, 2).transpose(0, 2, 1)
