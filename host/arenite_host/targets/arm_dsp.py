"""Primitives for Arm's DSP extension, in which SMLAD adds two 16-bit products at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from llvmlite import ir

from arenite.kernels import convolution, fixed_point, product
from arenite.kernels.language import F32, I32, Pointer, int32, opaque, pinned, uint32, unaligned, unrolled
from arenite.kernels.product import Tile
from arenite_host.codegen.operations import Intrinsic, call_llvm, load
from arenite_host.codegen.values import BOOL, INT32, Address, Number, Value, convert

from .tiling import TileStyle, Tiling

# SXTB16 widens a word's even bytes, or its odd ones.
_WIDENED_ORDER = [0, 2, 1, 3]

_PLAIN, _FOLDED = 0, 1

_SHORT_LOOP = 16  # terms


def _instruction(name: str) -> Intrinsic:
    def emit(builder: ir.IRBuilder, *operands: Value) -> Number:
        return call_llvm(builder, f"llvm.arm.{name}", INT32, *(convert(builder, x, INT32) for x in operands))

    return Intrinsic(emit)


smlad = _instruction("smlad")
even_bytes = _instruction("sxtb16")


@Intrinsic
def word_at(builder: ir.IRBuilder, address: Address) -> Number:
    """LDR takes any address, but LDRD and LDM, into which aligned loads may be merged, do not."""
    return load(builder, replace(address, element=I32, aligned=False))


@Intrinsic
def is_on_word(builder: ir.IRBuilder, address: Address) -> Value:
    low_bits = builder.and_(builder.ptrtoint(address.ir, INT32.type), INT32.type(3))
    return Number(builder.icmp_unsigned("==", low_bits, INT32.type(0)), BOOL)


@Intrinsic
def on_word(builder: ir.IRBuilder, address: Address) -> Address:
    return replace(address, aligned=True)


def odd_bytes(word: int) -> int:
    return even_bytes(int32(uint32(word) >> 8) | (word << 24))


def load_pixel(patch: Pointer, source: Pointer, channels: int) -> None:
    if patch.size == source.size or channels % 4:
        convolution.load_pixel(patch, source, channels)
        return
    for _ in range(channels // 16):
        _widen(patch, source, 16)
        patch += 16
        source += 16
    _widen(patch, source, channels % 16)


def _widen(patch: Pointer, source: Pointer, count: int) -> None:
    words = [I32(source + i)[0] for i in unrolled(0, count, 4)]
    for i, word in enumerate(words):
        I32(patch)[2 * i] = even_bytes(word)
        I32(patch)[2 * i + 1] = odd_bytes(word)


def multiply_tile(sums: list, x: Pointer, weights: Pointer, tile: Tile) -> list:
    """Folded weights need no widening for odd channels: see `DspTiling.pack`."""
    evens = [i for i in unrolled(len(sums)) if tile.variant == _FOLDED and i // tile.pixels % 2 == 0]
    totals = list(sums)
    for i in evens:
        totals[i + tile.pixels] = sums[i]
    # The FPU and LDRD load only from whole words, and weights that were frozen by hand may lie anywhere.
    if type(weights) is not F32 and not _loads_double_words(tile):
        totals = list(product.multiply_tile(totals, x, weights, tile))
    elif is_on_word(weights):
        totals = list(product.multiply_tile(totals, x, on_word(weights), tile))
    else:
        short = Tile(*tile[:-2], _SHORT_LOOP if tile.lanes > 1 else max(4 // tile.pixels, 1), tile.variant)
        totals = list(product.multiply_tile(totals, x, unaligned(weights), short))
    for i in evens:
        totals[i + tile.pixels] = sums[i + tile.pixels] + ((totals[i + tile.pixels] - totals[i]) >> 8)
    return totals


def _loads_double_words(tile: Tile) -> bool:
    """A tile with more pixels has no register to spare."""
    return tile.lanes == 2 and tile.pixels == 1 and tile.channels % 4 == 0 and tile.depth >= _SHORT_LOOP


def multiply_run(sums: list, x: Pointer, weights: Pointer, tile: Tile, count: int) -> list:
    """Each word of weights holds two terms of two channels."""
    if tile.lanes == 1:
        return product.multiply_run(sums, x, weights, tile, count)
    quads = count // 4 * 4 if x.size == 1 else 0
    for k in unrolled(0, quads, 4):
        weights = pinned(weights)
        word = word_at(x + k)
        sums = _add_pairs(sums, [even_bytes(word)], weights + k * tile.channels, tile)
        sums = _add_pairs(sums, [odd_bytes(word)], weights + (k + 2) * tile.channels, tile)
    for k in unrolled(quads, count, 2):
        weights = pinned(weights)  # or the allocator spills it for being long-lived
        if tile.pixels < 4:
            pairs = [_pair(x + (p * tile.pitch + k), count - k) for p in unrolled(tile.pixels)]
            sums = _add_pairs(sums, pairs, weights + k * tile.channels, tile)
        else:
            # Eight sums leave registers for one input at a time.
            word = word_at(weights + k * tile.channels)
            for p in unrolled(tile.pixels):
                sums = _add_word(sums, [_pair(x + (p * tile.pitch + k), count - k)], word, p, tile)
    return sums


def _pair(x: Pointer, left: int) -> int:
    if left == 1:
        return x[0]  # the upper half meets a weight of zero
    return word_at(x) if x.size == 2 else (x[0] & 0xFFFF) | (x[1] << 16)


def _add_pairs(sums: list, pairs: list, weights: Pointer, tile: Tile) -> list:
    together = 2 if _loads_double_words(tile) else 1
    for first in unrolled(0, tile.channels // 2, together):
        words = [
            I32(weights)[first + i] if together > 1 else word_at(weights + 4 * first)
            for i in unrolled(together)
        ]
        for i, word in enumerate(words, first):
            sums = _add_word(sums, pairs, word, 2 * i * tile.pixels, tile)
    return sums


def _add_word(sums: list, pairs: list, word: int, first: int, tile: Tile) -> list:
    sums = list(sums)
    odd = word if tile.variant == _FOLDED else odd_bytes(word)
    for i, pair in enumerate(pairs, first + tile.pixels):
        sums[i] = pinned(smlad(pair, odd, sums[i]))
    for i, pair in enumerate(pairs, first):
        sums[i] = pinned(smlad(pair, even_bytes(word), sums[i]))
    return sums


def high_word(a: int, b: int) -> int:
    """LLVM misses SMMUL when it knows a factor's sign."""
    return fixed_point.high_word(a, opaque(b))


PRIMITIVES: dict[Callable, Callable] = {
    convolution.load_pixel: load_pixel,
    product.multiply_tile: multiply_tile,
    product.multiply_run: multiply_run,
    fixed_point.high_word: high_word,
}


@dataclass(frozen=True)
class DspTiling(Tiling):
    def style(self, inputs: np.dtype, weights: np.dtype, sums: np.dtype, pixels: int) -> TileStyle:
        if inputs not in (np.int8, np.int16) or weights != np.int8 or sums != np.int32:
            return super().style(inputs, weights, sums, pixels)
        variant = _FOLDED if inputs == np.int8 else _PLAIN
        if pixels == 1:
            return TileStyle(1, 8, 32, inputs, lanes=2, variant=variant)
        most, channels = (2, 4) if pixels == 2 else (4, 2)
        return TileStyle(most, channels, 64, np.dtype(np.int16), lanes=2, needs_patch=True, variant=variant)

    def shortened(self, style: TileStyle, halvings: int) -> TileStyle:
        return replace(style, unroll=max(style.unroll >> halvings, min(style.unroll, _SHORT_LOOP)))

    def fit(self, style: TileStyle, weights: np.ndarray) -> TileStyle:
        """Folding pays from some depth on, and needs eight spare bits in each sum and one spare weight."""
        if style.variant != _FOLDED:
            return style
        wide = weights.astype(np.int32)
        folds = (
            wide.shape[1] >= 8 * style.pixels and wide.min() > -128 and abs(wide).sum(axis=1).max() < 1 << 16
        )
        return style if folds else replace(style, variant=_PLAIN)

    def channel_order(self, channels: int, inputs: np.dtype, operand: np.dtype) -> np.ndarray:
        return _widened(channels) if inputs != operand and channels % 4 == 0 else np.arange(channels)

    def pack(self, weights: np.ndarray, tile: Tile, operand: np.dtype) -> np.ndarray:
        """A folded half-word is 256 * odd + even, and its low byte is still the even channel's weight.

        Multiplied as it is, it sums 256 times the odd channel plus the even one, which is known by then.
        """
        if tile.lanes == 1:
            return weights
        if operand == np.int8:
            quads = tile.depth // 4 * 4
            weights = np.concatenate([weights[_widened(quads)], weights[quads:]])
        words = weights.reshape(-1, 2, tile.channels // 2, 2).transpose(0, 2, 1, 3)
        return words[..., 1].astype("<i2") * 256 + words[..., 0] if tile.variant == _FOLDED else words


def _widened(count: int) -> np.ndarray:
    return np.arange(count).reshape(-1, 4)[:, _WIDENED_ORDER].ravel()
