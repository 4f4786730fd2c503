"""Activation functions of one element."""

from .language import U16, int32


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
