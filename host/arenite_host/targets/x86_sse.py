"""Primitives for SSE2, which every x86-64 has. PMADDWD adds two 16-bit products into each of four sums."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from llvmlite import binding, ir

from arenite.kernels import product
from arenite.kernels.finish import Finish
from arenite.kernels.finish import finish_tile as plain_finish_tile
from arenite.kernels.language import I32, Pointer, pinned, unrolled
from arenite.kernels.product import Tile
from arenite_host.codegen.operations import Intrinsic, call_llvm
from arenite_host.codegen.values import INT32, POINTER, Address, Kind, Number, Value, convert, kind_of

from .tiling import TileStyle, Tiling

_SUMS = Kind("int32x4", ir.VectorType(INT32.type, 4))
_PAIRS = Kind("int16x8", ir.VectorType(ir.IntType(16), 8))
_LANES = 4
_MANY_SUMS = 8

# In a loop, LLVM would turn each clamp into branches, which the data makes unpredictable.
binding.set_option("", "-x86-cmov-converter=false")


@Intrinsic
def gathered(builder: ir.IRBuilder, numbers: list[Value]) -> Number:
    vector = ir.Constant(_SUMS.type, ir.Undefined)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, convert(builder, number, INT32).ir, INT32.type(lane))
    return Number(vector, _SUMS)


@Intrinsic
def lane_of(builder: ir.IRBuilder, vector: Number, lane: int) -> Number:
    return Number(builder.extract_element(vector.ir, INT32.type(lane)), INT32)


@Intrinsic
def widened(builder: ir.IRBuilder, weights: Address) -> Number:
    narrow = builder.load(weights.ir, typ=ir.VectorType(ir.IntType(8), 8), align=1)
    return Number(builder.sext(narrow, _PAIRS.type), _PAIRS)


@Intrinsic
def add_products(builder: ir.IRBuilder, sums: Number, inputs: Number, weights: Number) -> Number:
    pairs = Number(builder.bitcast(inputs.ir, _PAIRS.type), _PAIRS)
    products = call_llvm(builder, "llvm.x86.sse2.pmadd.wd", _SUMS, pairs, weights)
    return Number(builder.add(sums.ir, products.ir), _SUMS)


def multiply_tile(sums: list, x: Pointer, weights: Pointer, tile: Tile) -> list:
    """Keeps the sums of four channels in one register."""
    if tile.lanes == 1:
        return product.multiply_tile(sums, x, weights, tile)
    pixels, starts = tile.pixels, unrolled(0, tile.channels, _LANES)
    vectors = [
        gathered(sums[c * pixels + p : (c + _LANES) * pixels : pixels]) for c in starts for p in range(pixels)
    ]
    vectors = product.multiply_tile(vectors, x, weights, tile)
    return [
        lane_of(vectors[c // _LANES * pixels + p], c % _LANES)
        for c in range(tile.channels)
        for p in range(pixels)
    ]


def multiply_run(sums: list, x: Pointer, weights: Pointer, tile: Tile, count: int) -> list:
    if tile.lanes == 1:
        return product.multiply_run(sums, x, weights, tile, count)
    sums = list(sums)
    for k in unrolled(0, count, 2):
        columns = [widened(weights + (k * tile.channels + 2 * c)) for c in range(0, tile.channels, _LANES)]
        for p in unrolled(tile.pixels):
            pair = gathered([_pair(x + (p * tile.pitch + k), count - k)] * _LANES)
            for c, column in enumerate(columns):
                sums[c * tile.pixels + p] = pinned(add_products(sums[c * tile.pixels + p], pair, column))
    return sums


def _pair(x: Pointer, left: int) -> int:
    if left == 1:
        return x[0]  # the upper half meets a weight of zero
    return I32(x)[0] if x.size == 2 else (x[0] & 0xFFFF) | (x[1] << 16)


@Intrinsic
def words_on_stack(builder: ir.IRBuilder, count: int) -> Address:
    first = builder.function.entry_basic_block
    place = ir.IRBuilder(first)
    place.position_at_start(first)
    words = place.alloca(INT32.type, count)
    builder.position_at_end(builder.block)  # which may have grown
    return Address(builder.bitcast(words, POINTER), I32)


@Intrinsic
def are_words(builder: ir.IRBuilder, sums: list[Value]) -> bool:
    return all(kind_of(total) == INT32 for total in sums)


def finish_tile(out: Pointer, stride: int, sums: list, finish: Finish, records: I32, channels: int) -> None:
    """A loop over the channels. Written out, a large tile's finish would be most of its code."""
    if len(sums) < _MANY_SUMS or not are_words(sums):
        plain_finish_tile(out, stride, sums, finish, records, channels)
        return
    pixels, stored = len(sums) // channels, words_on_stack(len(sums))
    for p in unrolled(pixels):
        for c in unrolled(channels):
            stored[p * channels + c] = sums[c * pixels + p]
    for i in range(channels):
        own = [stored[p * channels + i] for p in unrolled(pixels)]
        plain_finish_tile(out + i, stride, own, finish, records + i * finish.words, 1)


PRIMITIVES: dict[Callable, Callable] = {
    plain_finish_tile: finish_tile,
    product.multiply_tile: multiply_tile,
    product.multiply_run: multiply_run,
}


@dataclass(frozen=True)
class SseTiling(Tiling):
    def style(self, inputs: np.dtype, weights: np.dtype, sums: np.dtype, pixels: int) -> TileStyle:
        if inputs not in (np.int8, np.int16) or weights != np.int8 or sums != np.int32:
            return super().style(inputs, weights, sums, pixels)
        if pixels == 1:
            return TileStyle(1, 16, 4, inputs, _LANES)
        # Narrow layers do little of the work, and there are many of them, so they get less code.
        return TileStyle(4, 8 if pixels > 8 else 4, 2, np.dtype(np.int16), _LANES, needs_patch=True)

    def pack(self, weights: np.ndarray, tile: Tile, operand: np.dtype) -> np.ndarray:
        """Two terms of each channel side by side."""
        return weights if tile.lanes == 1 else weights.reshape(-1, 2, tile.channels).transpose(0, 2, 1)
