"""Activation functions of one element."""

from .fixed_point import Scale, clamp, scaled
from .float_math import exp, exp_minus_one, logistic, polynomial
from .language import U16, int32

# Abramowitz and Stegun's 7.1.26, which gives erfc to within 1.5e-7.
_ERFC_SERIES = (0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429)


def relu(x: float) -> float:
    return max(x, 0.0)


def leaky_relu(x: float, slope: float) -> float:
    return x if x >= 0.0 else x * slope


def elu(x: float) -> float:
    return exp_minus_one(x) if x < 0.0 else x


def hard_swish(x: float) -> float:
    return x * clamp(x * (1 / 6) + 0.5, 0.0, 1.0)


def gelu(x: float) -> float:
    t = 1.0 / (1.0 + 0.231641888 * abs(x))
    tail = 0.5 * t * polynomial(t, _ERFC_SERIES) * exp(-0.5 * x * x)
    return x * (tail if x < 0.0 else 1.0 - tail)


def approximate_gelu(x: float) -> float:
    return x * logistic(1.59576912 * x * (1.0 + 0.044715 * x * x))


def leaky_relu_quantized(x: int, zero: int, above: Scale, below: Scale, sign: int, result: tuple) -> int:
    """`result` is the output's (zero point, lowest value, highest value)."""
    zero_point, low, high = result
    x -= zero
    return clamp(scaled(x, above, zero_point) if x >= 0 else scaled(sign * x, below, zero_point), low, high)


def prelu_quantized(x: int, slope: int, zeros: tuple, above: Scale, below: Scale, result: tuple) -> int:
    zero_point, low, high = result
    x -= zeros[0]
    if x >= 0:
        return clamp(scaled(x, above, zero_point), low, high)
    return clamp(scaled(x * (slope - zeros[1]), below, zero_point), low, high)


def _interpolate(table: U16, x: int, bits: int, beyond: int) -> int:
    """Between the entries on either side of x / 2**bits. The result has `bits` more bits than they."""
    index = x >> bits
    if index >= 255:
        return beyond
    below = table[index]
    return (below << bits) + (x & ((1 << bits) - 1)) * (table[index + 1] - below)


def _to_table_scale(x: int, multiplier: int, shift: int) -> int:
    return int32(x * multiplier + (1 << shift >> 1)) >> shift


def logistic_int16(x: int, table: U16, multiplier: int, shift: int) -> int:
    """With 15 bits after the point. x * multiplier / 2**shift is the argument in steps of 1/12288.

    `table` is the host's `sigmoid_table()`, and the factors come from its `sigmoid_factors(scale)`.
    """
    x = _to_table_scale(x, multiplier, shift)
    y = _interpolate(table, abs(x), 9, 0x7FFF << 10)
    return (y + 512 if x >= 0 else (1 << 25) + 511 - y) >> 10


def tanh_int16(x: int, table: U16, multiplier: int, shift: int) -> int:
    """Like `logistic_int16`, as 2 * logistic(2 * x) - 1."""
    x = _to_table_scale(x, multiplier, shift)
    y = _interpolate(table, abs(x), 8, 0xFFFF << 8) - (1 << 23)
    return (y + 128 if x >= 0 else 127 - y) >> 8
