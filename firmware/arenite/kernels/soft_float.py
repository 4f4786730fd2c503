"""IEEE 754 single precision for chips with no FPU, rounded to nearest with ties to even.

A float travels as its bits. Taken apart, it is `fraction * 2**(exponent - 156)` with the fraction's leading
one at bit 30, which leaves seven bits to round by. That exponent is one less than the stored one, so that
adding the leading one to it, and any carry from rounding, completes it.
"""

from .language import Int64, Uint32, Uint64, int32, int64, pinned, uint32, uint64
from .wide_integers import bit_length

Bits = Uint32

_SIGN = 0x80000000
_MAGNITUDE = 0x7FFFFFFF
_INFINITY = 0x7F800000
_NAN = 0x7FC00000
_ONE = 1 << 30  # as a fraction


def _stored_exponent(x: Bits) -> int:
    return int32(x >> 23) & 0xFF


def _fraction(x: Bits) -> Uint32:
    """Of a normal number."""
    return (uint32(x << 8) | _SIGN) >> 1


def _normalised(exponent: int, fraction: Uint32) -> tuple[int, Uint32]:
    while fraction < _ONE:
        fraction <<= 1
        exponent -= 1
    return exponent, fraction


def _parts(x: Bits) -> tuple[int, Uint32]:
    """Of a finite number that is not zero."""
    if _stored_exponent(x):
        return _stored_exponent(x) - 1, _fraction(x)
    return _normalised(0, uint32(x << 7))


def _shifted_sticky(x: Uint32, bits: int) -> Uint32:
    """Right by under 32 bits, with the lowest bit set if any were lost."""
    return x >> bits | (x >> bits << bits != x)


def _rounded(sign: Bits, exponent: int, fraction: Uint32, below: Uint32) -> Bits:
    """`below` is not zero if the fraction goes on. What is rare is pinned, to keep it off the usual path."""
    if uint32(exponent) > 253:
        if pinned(exponent) > 0:
            return sign | _INFINITY
        fraction = _shifted_sticky(fraction, min(-exponent, 31))
        exponent = 0
    if uint32(fraction << 26) == 0 and pinned(fraction) & 0x80 | below == 0:
        fraction &= 0x7FFFFF80  # a tie above an even number
    return sign + (uint32(exponent) << 23) + ((fraction + 0x40) >> 7)


def add(a: Bits, b: Bits) -> Bits:
    if uint32(a << 1) < uint32(b << 1):
        a, b = pinned(b), a
    exponent, smaller = _stored_exponent(a), _stored_exponent(b)
    if exponent == 0xFF:
        return uint32(_NAN) if a ^ b == _SIGN or uint32(a << 9) else a
    gap = exponent - smaller
    if gap > 25:
        return a
    opposed = int32(a ^ b) < 0
    other = _fraction(b) >> 1  # with room for a carry
    if smaller == 0:
        if exponent == 0:
            return uint32(0) if a ^ b == _SIGN else a - (b & _MAGNITUDE) if opposed else a + (b & _MAGNITUDE)
        other = uint32(pinned(b) << 7)
    other = _shifted_sticky(other, gap)
    fraction = _fraction(a) >> 1
    if opposed:
        fraction -= other
        if fraction == 0:
            return uint32(0)
    else:
        fraction += other
    exponent, fraction = _normalised(exponent, fraction)
    return _rounded(a & _SIGN, exponent, fraction, uint32(0))


def subtract(a: Bits, b: Bits) -> Bits:
    return add(a, b ^ _SIGN)


def multiply(a: Bits, b: Bits) -> Bits:
    sign = (a ^ b) & _SIGN
    first, second = _stored_exponent(a) - 1, _stored_exponent(b) - 1
    if uint32(first) < 254 and uint32(pinned(second)) < 254:
        x, y = _fraction(a), _fraction(b)
    else:
        least, most = min(a & _MAGNITUDE, b & _MAGNITUDE), max(a & _MAGNITUDE, b & _MAGNITUDE)
        if most >= _INFINITY:
            return uint32(_NAN) if most > _INFINITY or least == 0 else sign | _INFINITY
        if least == 0:
            return sign
        (first, x), (second, y) = _parts(a), _parts(b)
    product = uint64(x << 1) * y
    exponent, fraction = first + second - 125, uint32(product >> 32)
    if fraction < _ONE:
        exponent, fraction = exponent - 1, pinned(fraction << 1)
    return _rounded(sign, exponent, fraction, uint32(product))


def divide(a: Bits, b: Bits) -> Bits:
    sign = (a ^ b) & _SIGN
    a &= _MAGNITUDE
    b &= _MAGNITUDE
    if a > _INFINITY or b > _INFINITY or (a == b and (a == 0 or a == _INFINITY)):
        return uint32(_NAN)
    if a == _INFINITY or b == 0:
        return sign | _INFINITY
    if a == 0 or b == _INFINITY:
        return sign
    (first, rest), (second, divisor) = _parts(a), _parts(b)
    if rest < divisor:
        first, rest = first - 1, rest << 1
    rest, divisor = (rest - divisor) >> 7, divisor >> 7
    digits = uint32(1)
    for _ in (0, 1, 2):  # a byte at a time
        digit = (rest << 8) // divisor
        digits, rest = digits << 8 | digit, (rest << 8) - digit * divisor
    return _rounded(sign, first - second + 126, digits << 6, rest)


def square_root(a: Bits) -> Bits:
    if a & _MAGNITUDE == 0 or a == _INFINITY:
        return a
    if a > _INFINITY:
        return uint32(_NAN)
    exponent, rest = _parts(a)
    rest >>= 6 - (exponent & 1)
    root = uint32(0)
    bit = uint32(1 << 24)
    while bit:
        if rest >= 2 * root + bit:
            rest -= 2 * root + bit
            root += bit
        rest <<= 1
        bit >>= 1
    return _rounded(uint32(0), (exponent >> 1) + 63, root << 6, rest)


def unordered(a: Bits, b: Bits) -> int:
    return int32(a & _MAGNITUDE > _INFINITY or b & _MAGNITUDE > _INFINITY)


def _rank(x: Bits) -> int:
    return -int32(x & _MAGNITUDE) if x >= _SIGN else int32(x)


def _order(a: Bits, b: Bits) -> int:
    return -1 if _rank(a) < _rank(b) else int32(_rank(a) > _rank(b))


def order_or_greater(a: Bits, b: Bits) -> int:
    """The sign of a - b, or 1 if either is NaN."""
    return 1 if unordered(a, b) else _order(a, b)


def order_or_less(a: Bits, b: Bits) -> int:
    """The sign of a - b, or -1 if either is NaN."""
    return -1 if unordered(a, b) else _order(a, b)


def _from_magnitude(sign: Bits, exponent: int, x: Uint32, below: Uint32) -> Bits:
    if x == 0:
        return x
    for bits in (16, 8, 4, 2, 1):
        if x >> (32 - bits) == 0:
            x = pinned(x << bits)
            exponent -= bits
    return _rounded(sign, exponent + 157, x >> 1, below | x & 1)


def from_uint32(x: Uint32) -> Bits:
    return _from_magnitude(uint32(0), 0, x, uint32(0))


def from_scaled_int32(x: int, exponent: int) -> Bits:
    """x * 2**exponent."""
    return _from_magnitude(uint32(x) & _SIGN, exponent, uint32(abs(x)), uint32(0))


def from_int32(x: int) -> Bits:
    return from_scaled_int32(x, 0)


def from_uint64(x: Uint64) -> Bits:
    cut = max(bit_length(x) - 32, 0)
    return _from_magnitude(uint32(0), cut, uint32(x >> cut), uint32(x >> cut << cut != x))


def from_int64(x: Int64) -> Bits:
    return from_uint64(uint64(abs(x))) | uint32(x >> 32) & _SIGN


def to_int32(a: Bits) -> int:
    """Towards zero. It serves uint32 too: like LLVM, it promises nothing of what does not fit."""
    bits = 158 - _stored_exponent(a)
    size = _fraction(a) << 1 >> bits if uint32(bits) < 32 else uint32(0)
    return int32(-size if a >= _SIGN else size)


def to_int64(a: Bits) -> Int64:
    bits = 190 - _stored_exponent(a)
    size = uint64(_fraction(a)) << 33 >> bits if uint32(bits) < 64 else uint64(0)
    return int64(-size if a >= _SIGN else size)
