"""Primitives for Arm's DSP extension, in which SMLAD adds two 16-bit products at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from llvmlite import ir

from arenite.kernels import convolution, product
from arenite.kernels.language import I32, Pointer, int32, pinned, uint32, unrolled
from arenite.kernels.product import Tile
from arenite_host.codegen.operations import Intrinsic, call_llvm, load
from arenite_host.codegen.values import INT32, Address, Number, Value, convert

from .tiling import TileStyle, Tiling

# SXTB16 widens a word's even bytes, or its odd ones.
_WIDENED_ORDER = [0, 2, 1, 3]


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


def multiply_run(sums: list, x: Pointer, weights: Pointer, tile: Tile, count: int) -> list:
    """Each word of weights holds two terms of two channels."""
    if tile.lanes == 1:
        return product.multiply_run(sums, x, weights, tile, count)
    quads = count // 4 * 4 if x.size == 1 else 0
    for k in unrolled(0, quads, 4):
        word = word_at(x + k)
        sums = _add_pairs(sums, [even_bytes(word)], weights + k * tile.channels)
        sums = _add_pairs(sums, [odd_bytes(word)], weights + (k + 2) * tile.channels)
    for k in unrolled(quads, count, 2):
        sums = _add_pairs(sums, None, weights + k * tile.channels, x + k, tile, count - k)
    return sums


def _pair(x: Pointer, left: int) -> int:
    if left == 1:
        return x[0]  # the upper half meets a weight of zero
    return word_at(x) if x.size == 2 else (x[0] & 0xFFFF) | (x[1] << 16)


def _add_pairs(
    sums: list, pairs: Value, weights: Pointer, x: Value = None, tile: Value = None, left: int = 0
) -> list:
    sums = list(sums)
    pixels = len(pairs) if pairs else tile.pixels
    for c in unrolled(0, len(sums) // pixels, 2):
        word = word_at(weights + 2 * c)
        for p in unrolled(0, pixels, 2):
            two = unrolled(p, min(p + 2, pixels))
            inputs = [pairs[i] if pairs else _pair(x + i * tile.pitch, left) for i in two]
            first, second = even_bytes(word), odd_bytes(word)
            for i in two:
                sums[c * pixels + i] = pinned(smlad(inputs[i - p], first, sums[c * pixels + i]))
                sums[(c + 1) * pixels + i] = pinned(smlad(inputs[i - p], second, sums[(c + 1) * pixels + i]))
    return sums


PRIMITIVES: dict[Callable, Callable] = {
    convolution.load_pixel: load_pixel,
    product.multiply_run: multiply_run,
}


@dataclass(frozen=True)
class DspTiling(Tiling):
    def style(self, inputs: np.dtype, weights: np.dtype, sums: np.dtype, pixels: int) -> TileStyle:
        if inputs not in (np.int8, np.int16) or weights != np.int8 or sums != np.int32:
            return super().style(inputs, weights, sums, pixels)
        if pixels == 1:
            return TileStyle(1, 8, unroll=16, operand=inputs, lanes=2)
        return TileStyle(4, 2, unroll=32, operand=np.dtype(np.int16), lanes=2, needs_patch=True)

    def channel_order(self, channels: int, inputs: np.dtype, operand: np.dtype) -> np.ndarray:
        return _widened(channels) if inputs != operand and channels % 4 == 0 else np.arange(channels)

    def pack(self, weights: np.ndarray, tile: Tile, operand: np.dtype) -> np.ndarray:
        if tile.lanes == 1:
            return weights
        if operand == np.int8:
            quads = tile.depth // 4 * 4
            weights = np.concatenate([weights[_widened(quads)], weights[quads:]])
        return weights.reshape(-1, 2, tile.channels // 2, 2).transpose(0, 2, 1, 3)


def _widened(count: int) -> np.ndarray:
    return np.arange(count).reshape(-1, 4)[:, _WIDENED_ORDER].ravel()
