"""Softmax and other functions of a whole vector, which lies along the last axis."""

from .fixed_point import (
    Scale,
    clamp,
    inverse_square_root,
    log_of_sum,
    reciprocal,
    rescale,
    rounding_shift,
    scaled,
)
from .float_math import exp, inlined_exp, log
from .language import F32, I8, I16, I32, Pointer, int32, int64, leading_zeros, square_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .language import Number

_SUM_INTEGER_BITS = 12


def map_vectors(
    out: Pointer, x: Pointer, vectors: int, depth: int, function: "Callable", factors: tuple
) -> None:
    for _ in range(vectors):
        function(out, x, depth, *factors)
        x += depth
        out += depth


def _largest(x: Pointer, depth: int) -> "Number":
    largest = x[0]
    for i in range(1, depth):
        largest = max(largest, x[i])
    return largest


def softmax_float(out: F32, x: F32, depth: int, beta: float) -> None:
    largest = _largest(x, depth)
    total = 0.0
    for i in range(depth):
        out[i] = inlined_exp((x[i] - largest) * beta)
        total += out[i]
    inverse = 1.0 / total
    for i in range(depth):
        out[i] *= inverse


def log_softmax_float(out: F32, x: F32, depth: int) -> None:
    largest = _largest(x, depth)
    total = 0.0
    for i in range(depth):
        total += exp(x[i] - largest)
    total = log(total)
    for i in range(depth):
        out[i] = x[i] - largest - total


def _sum_exponentials(x: Pointer, depth: int, largest: int, exponentials: I32) -> int:
    """`exponentials[d]` is the Q number exp(-beta * scale * d)."""
    total = 0
    for i in range(depth):
        total += ((exponentials[largest - x[i]] >> (_SUM_INTEGER_BITS - 1)) + 1) >> 1
        if depth >= 4095:  # the sum has room for no more largest elements
            total = min(total, 0x7FF00000)
    return total


def softmax_8_bit(out: Pointer, x: Pointer, depth: int, exponentials: I32, lowest: int) -> None:
    """The output has 8 or 16 bits."""
    bits = 8 * out.size
    largest = _largest(x, depth)
    inverse, excess = reciprocal(_sum_exponentials(x, depth, largest, exponentials), _SUM_INTEGER_BITS)
    shift = min(excess + 29 - bits, 31)
    for i in range(depth):
        share = int32((int64(inverse) * exponentials[largest - x[i]] + (1 << 30)) >> 32)
        out[i] = min(((share >> shift) + 1) >> 1, (1 << bits) - 1) + lowest


def log_softmax_int8(
    out: I8, x: I8, depth: int, exponentials: I32, scale: Scale, back: Scale, radius: int
) -> None:
    """`scale` takes a difference of inputs to five integer bits, and `back` undoes that."""
    largest = _largest(x, depth)
    total = log_of_sum(_sum_exponentials(x, depth, largest, exponentials))
    too_low = max(-radius - 1, scaled(total + -0x80000000, back))
    for i in range(depth):
        difference = x[i] - largest
        if difference > too_low:
            out[i] = clamp(rounding_shift(int32(scaled(difference, scale) - total), 22) + 127, -128, 127)
        else:
            out[i] = -128


def _interpolate(table: I16, x: int) -> int:
    """Among 513 entries, over the 16 bits to which x is clamped."""
    x = clamp(x, 0, 65535)
    below = table[x >> 7]
    return below + (((table[(x >> 7) + 1] - below) * (x & 127) + 64) >> 7)


def softmax_int16(out: I16, x: I16, depth: int, scale: Scale, exponentials: I16, inverses: I16) -> None:
    """The tables hold exp from -10 to 0, and 1 / x from 1 to 2."""
    largest = _largest(x, depth)
    total = 0
    for i in range(depth):
        out[i] = _interpolate(exponentials, scaled(x[i] - largest, scale, 65535))
        total += out[i]
    headroom = leading_zeros(total) - 1
    inverse = _interpolate(inverses, (((total << headroom >> 13) + 1) >> 1) - 65536)
    for i in range(depth):
        out[i] = min(((out[i] * inverse >> (29 - headroom)) + 1) >> 1, 32767)


def normalize_float(out: F32, x: F32, depth: int) -> None:
    total = 0.0
    for i in range(depth):
        total += x[i] * x[i]
    inverse = 1.0 / max(square_root(total), 1e-6)
    for i in range(depth):
        out[i] = x[i] * inverse


def normalize_int8(out: I8, x: I8, depth: int, zero: int) -> None:
    total = 0
    for i in range(depth):
        total += (x[i] - zero) * (x[i] - zero)
    multiplier, shift = inverse_square_root(int32(total))
    for i in range(depth):
        out[i] = clamp(rescale(x[i] - zero, multiplier, shift + 7), -128, 127)
