"""Primitives for reductions on Arm's DSP extension, which adds and compares several int8s at once."""

from collections.abc import Callable

from llvmlite import ir

from arenite.kernels import pooling
from arenite.kernels.language import I8, Pointer, int32, uint32, unrolled
from arenite.kernels.pooling import Reduction
from arenite_host.codegen.operations import Intrinsic
from arenite_host.codegen.values import Value, is_known

from .arm_dsp import _instruction, word_at

add_even_bytes = _instruction("sxtab16")
compare_bytes = _instruction("ssub8")
select_bytes = _instruction("sel")

_LOWEST_LANES = int32(0x80808080)


@Intrinsic
def larger_lanes(builder: ir.IRBuilder, a: Value, b: Value) -> Value:
    if is_known(a) and a == _LOWEST_LANES:
        return b
    compare_bytes.emit(builder, a, b)  # leaves a flag for each byte
    return select_bytes.emit(builder, a, b)


def combine_pixels(totals: list, x: Pointer, pixels: int, stride: int, reduction: Reduction) -> list:
    """Sums of four int8 channels run in 16-bit halves, which a few pixels cannot overflow."""
    if type(x) is not I8 or reduction.combine is not pooling.add or len(totals) != 4 or pixels < 2:
        return pooling.combine_pixels(totals, x, pixels, stride, reduction)
    even, odd = 0, 0
    for p in unrolled(pixels):
        word = word_at(x + p * stride)
        even = add_even_bytes(even, word)
        odd = add_even_bytes(odd, int32(uint32(word) >> 8) | (word << 24))
    halves = even << 16 >> 16, odd << 16 >> 16, even >> 16, odd >> 16
    return [totals[c] + halves[c] for c in unrolled(4)]


PRIMITIVES: dict[Callable, Callable] = {
    pooling.larger_lanes: larger_lanes,
    pooling.combine_pixels: combine_pixels,
}
