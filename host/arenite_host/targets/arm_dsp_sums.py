"""Primitives for Arm's DSP extension, for sums of products whose weights are not packed into tiles."""

from collections.abc import Callable

from arenite.kernels import matrices, svdf
from arenite.kernels.language import I8, I16, Pointer, int32, pinned, uint32, unrolled
from arenite.kernels.matrices import Product, Side

from .arm_complex import smlabb
from .arm_dsp import _instruction, even_bytes, smlad, word_at
from .arm_dsp_pooling import add_even_bytes

smlatt = _instruction("smlatt")


def weigh_row(sums: list, features: Pointer, weights: Pointer) -> list:
    """One load serves two channels."""
    if type(features) is not I16 or len(sums) % 2:
        return svdf.weigh_row(sums, features, weights)
    ahead = []
    for c in unrolled(0, len(sums), 2):
        x, w = word_at(features + c), word_at(weights + c)
        ahead += [pinned(smlabb(x, w, sums[c])), pinned(smlatt(x, w, sums[c + 1]))]
    return ahead


def _pair(x: Pointer, side: Side, odd: int, zero: int) -> int:
    """Terms 0 and 2, or 1 and 3, without `zero`."""
    if side.stride != 1:
        return ((x[odd * side.stride] - zero) & 0xFFFF) | ((x[(odd + 2) * side.stride] - zero) << 16)
    word = word_at(x)
    word = int32(uint32(word) >> 8) | (word << 24) if odd else word
    return add_even_bytes(int32((-zero & 0xFFFF) * 0x10001), word) if zero else even_bytes(word)


def add_terms(sums: list, a: Pointer, b: Pointer, rows: int, shape: Product, count: int) -> list:
    if type(a) is not I8 or count != 4:
        return matrices.add_terms(sums, a, b, rows, shape, count)
    left, right = shape.left, shape.right
    for odd in unrolled(2):
        inputs = [_pair(a + r * left.pitch, left, odd, left.zero) for r in unrolled(rows)]
        ahead = []
        for c in unrolled(len(sums) // rows):
            weight = _pair(b + c * right.pitch, right, odd, 0)
            ahead += [pinned(smlad(inputs[r], weight, sums[c * rows + r])) for r in unrolled(rows)]
        sums = ahead
    return sums


PRIMITIVES: dict[Callable, Callable] = {svdf.weigh_row: weigh_row, matrices.add_terms: add_terms}
