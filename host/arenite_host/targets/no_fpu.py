"""Primitives for chips with no FPU. A float sum stays taken apart until its last term, and is rounded once.

Such a sum is `fraction * 2**(exponent - _UNIT)`. It keeps 28 bits of the largest value that it has met, where
a float keeps 24, and takes a third of the instructions of a multiply and an add.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arenite.kernels import product, soft_float
from arenite.kernels.fixed_point import high_word
from arenite.kernels.language import (
    F32,
    I32,
    Pointer,
    Uint32,
    bits_to_float,
    float_to_bits,
    int32,
    pinned,
    shared,
    uint32,
    unrolled,
)
from arenite.kernels.product import Tile

from .tiling import TileStyle, Tiling

# A factor is `fraction * 2**(exponent - 157)`, with a signed fraction of 31 bits. Of two factors' product a
# sum takes the bits from 33 up.
_UNIT = 2 * 157 - 33

# Exponents of zero, and of infinities, NaNs and subnormals. A sum that has met one of those is above _ORDINARY.
_ZERO, _UNUSUAL, _ORDINARY = -2000, 4000, 1000

Parts = tuple[int, int]


def _float_factor(bits: int) -> Parts:
    exponent = bits >> 23 & 0xFF
    if uint32(exponent - 1) > 253:
        return 0, _UNUSUAL if pinned(bits << 1) else _ZERO
    sign = bits >> 31
    return (int32((uint32(bits << 8) | 0x80000000) >> 1) ^ sign) - sign, exponent


def _factor(values: Pointer, i: int) -> Parts:
    if type(values) is F32:
        return _float_factor(I32(values)[i])
    return values[i] << 24, 157 - 24  # a hybrid layer's int8 weight


def _start(total: float) -> Parts:
    fraction, exponent = _float_factor(float_to_bits(total))
    return fraction >> 2, exponent + (_UNIT - 157 + 2)


def _add_product(total: Parts, a: Parts, b: Parts) -> Parts:
    fraction, exponent = total
    term, gap = high_word(a[0], b[0]), exponent - (a[1] + b[1])
    if uint32(gap) > 31:
        if pinned(gap) > 0:
            return total
        fraction, exponent, gap = fraction >> min(-gap, 31), exponent - gap, 0
    fraction += ((term >> gap) + 1) >> 1
    if int32(fraction + (1 << 30)) < 0:  # the next term might not fit
        return pinned(fraction) >> 1, exponent + 1
    return fraction, exponent


def _add_terms(totals: list, x: Pointer, weights: Pointer, tile: Tile) -> list:
    totals = list(totals)
    columns = [_factor(weights, c) for c in unrolled(tile.channels)]
    for p in unrolled(tile.pixels):
        value = _factor(x, p * tile.pitch)
        for c, weight in enumerate(columns):
            totals[c * tile.pixels + p] = _add_product(totals[c * tile.pixels + p], value, weight)
    return totals


@shared
def _rounded(fraction: int, exponent: int) -> Uint32:
    return soft_float.from_scaled_int32(fraction, exponent - _UNIT)


def multiply_tile(sums: list, x: Pointer, weights: Pointer, tile: Tile) -> list:
    """A tile that meets an unusual number is done again, term by term."""
    if type(x) is not F32:
        return product.multiply_tile(sums, x, weights, tile)
    totals, own_x, own_weights = [_start(total) for total in sums], x, weights
    for _ in range(tile.depth):
        totals = _add_terms(totals, own_x, own_weights, tile)
        own_x, own_weights = pinned(own_x + 1), pinned(own_weights + tile.channels)
    if max([total[1] for total in totals]) > _ORDINARY:
        return product.multiply_tile(sums, x, weights, tile)
    return [bits_to_float(_rounded(fraction, exponent)) for fraction, exponent in totals]


PRIMITIVES: dict[Callable, Callable] = {product.multiply_tile: multiply_tile}


@dataclass(frozen=True)
class NoFpuTiling(Tiling):
    def style(self, inputs: np.dtype, weights: np.dtype, sums: np.dtype, pixels: int) -> TileStyle:
        if sums.kind != "f":
            return super().style(inputs, weights, sums, pixels)
        most, channels = self.float_tile if pixels > 1 else (1, 4)
        return TileStyle(most, channels, 1, inputs)
