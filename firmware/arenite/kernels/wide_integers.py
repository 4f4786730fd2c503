"""Integer arithmetic for chips that lack the instruction. Division rounds towards zero, and by zero gives 0."""

from .language import Int64, Uint32, Uint64, int32, int64, leading_zeros, pinned, shared, uint32, uint64


def count_leading_zeros(x: Uint32) -> int:
    if x == 0:
        return 32
    count = 0
    for bits in (16, 8, 4, 2, 1):
        if x >> (32 - bits) == 0:
            x <<= bits
            count += bits
    return count


def bit_length(x: Uint64) -> int:
    high = uint32(x >> 32)
    return (64 if high else 32) - leading_zeros(high or uint32(x))


def _joined(high: int, low: int) -> Uint64:
    return uint64(uint32(high)) << 32 | uint32(low)


def shift_left(x: Uint64, bits: int) -> Uint64:
    high, low = uint32(x >> 32), uint32(x)
    if bits >= 32:
        return _joined(low << (bits - 32), 0)
    return _joined(high << bits | low >> 1 >> (31 - bits), low << bits)


def _shift_right(high: int, low: Uint32, bits: int) -> Uint64:
    if bits >= 32:
        return _joined(high >> 31 >> 1, high >> (bits - 32))
    return _joined(high >> bits, uint32(high << 1 << (31 - bits)) | low >> bits)


def shift_right_unsigned(x: Uint64, bits: int) -> Uint64:
    return _shift_right(uint32(x >> 32), uint32(x), bits)


def shift_right(x: Int64, bits: int) -> Int64:
    return int64(_shift_right(int32(x >> 32), uint32(x), bits))


def multiply(a: Uint64, b: Uint64) -> Uint64:
    """From products of 16-bit halves."""
    x, y = uint32(a), uint32(b)
    high = uint32(a >> 32) * y + uint32(b >> 32) * x + (x >> 16) * (y >> 16)
    # Pinned, or the optimiser would see a 64-bit product here and call this very routine for it.
    low = pinned((x & 0xFFFF) * (y & 0xFFFF))
    middle = pinned((x >> 16) * (y & 0xFFFF) + (low >> 16))
    other = pinned((x & 0xFFFF) * (y >> 16) + (middle & 0xFFFF))
    return _joined(high + (middle >> 16) + (other >> 16), other << 16 | low & 0xFFFF)


@shared
def divide_unsigned_32(a: Uint32, b: Uint32) -> Uint32:
    """Long division, a bit at a time."""
    result = uint32(0)
    if b == 0:
        return result
    bit = uint32(1)
    for bits in (16, 8, 4, 2, 1):
        if a >> bits >= b:
            b <<= bits
            bit <<= bits
    while bit:
        if a >= b:
            a -= b
            result |= bit
        b >>= 1
        bit >>= 1
    return result


@shared
def divide_unsigned_64(a: Uint64, b: Uint64) -> Uint64:
    """Long division. Each digit is estimated from below, by the top 32 bits of `a` and 16 of `b`."""
    result = uint64(0)
    if b == 0:
        return result
    if (a | b) >> 32 == 0:
        return uint64(uint32(a) // uint32(b))
    dropped = max(bit_length(b) - 16, 0)
    top = uint32(b >> dropped) + (dropped > 0)
    while a >= b:
        cut = max(bit_length(a) - 32, dropped)
        digit = uint64(max(uint32(a >> cut) // top, 1)) << (cut - dropped)
        a -= digit * b
        result += digit
    return result


def divide_32(a: int, b: int) -> int:
    size = divide_unsigned_32(uint32(abs(a)), uint32(abs(b)))
    return int32(-size if a ^ b < 0 else size)


def divide_64(a: Int64, b: Int64) -> Int64:
    size = divide_unsigned_64(uint64(abs(a)), uint64(abs(b)))
    return int64(-size if a ^ b < 0 else size)


def remainder_unsigned_32(a: Uint32, b: Uint32) -> Uint32:
    return a - divide_unsigned_32(a, b) * b


def remainder_unsigned_64(a: Uint64, b: Uint64) -> Uint64:
    return a - divide_unsigned_64(a, b) * b


def remainder_32(a: int, b: int) -> int:
    return int32(a - divide_32(a, b) * b)


def remainder_64(a: Int64, b: Int64) -> Int64:
    return int64(a - divide_64(a, b) * b)
