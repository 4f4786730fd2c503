"""Softmax along the last axis."""

from .fixed_point import clamp, multiply_q, reciprocal, rounding_shift
from .language import I8, I32, Pointer

_SUM_INTEGER_BITS = 12


def softmax_int8(out: Pointer, x: I8, exponentials: I32, vectors: int, depth: int) -> None:
    """`exponentials[d]` is the Q number exp(-beta * scale * d). The output is int8 or int16."""
    bits = 8 * out.size
    lowest = -(1 << (bits - 1))
    for _ in range(vectors):
        largest = -128
        for i in range(depth):
            largest = max(largest, x[i])
        total = 0
        for i in range(depth):
            # The sum has room for 4,095 largest elements. Past that every share rounds to nothing.
            total = min(total + rounding_shift(exponentials[largest - x[i]], _SUM_INTEGER_BITS), 0x7FF00000)
        inverse, excess = reciprocal(total, _SUM_INTEGER_BITS)
        shift = excess + 31 - bits
        for i in range(depth):
            share = multiply_q(inverse, exponentials[largest - x[i]])
            out[i] = clamp((((share >> min(shift - 1, 31)) + 1) >> 1) + lowest, lowest, -lowest - 1)
        x += depth
        out += depth
