"""TFLM's fixed-point arithmetic. A Q number has 31 bits after the point unless its name says otherwise."""

from collections import namedtuple

from .language import int32, int64, leading_zeros, shared, uint32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .language import Number


# A factor of multiplier * 2**(shift - 31). It is `roomy` if all that it is applied to has two bits to spare.
Scale = namedtuple("Scale", ("multiplier", "shift", "roomy"))


def clamp(x: "Number", low: "Number", high: "Number") -> "Number":
    return min(max(x, low), high)


def high_word(a: int, b: int) -> int:
    """Of the 64-bit product."""
    return int32((int64(a) * b) >> 32)


def multiply_q(a: int, b: int) -> int:
    """a * b / 2**31, with halves rounded up."""
    return int32((int64(a) * b + (1 << 30)) >> 31)


def rounding_shift(x: int, bits: int) -> int:
    """x / 2**bits, with halves rounded away from zero."""
    mask = int32((uint32(1) << bits) - 1)
    return (x >> bits) + ((x & mask) > (mask >> 1) + (x < 0))


def saturating_shift_left(x: int, bits: int) -> int:
    limit = (1 << (31 - bits)) - 1
    return 0x7FFFFFFF if x > limit else -0x80000000 if x < -limit else x << bits


def rescale(x: int, multiplier: int, shift: int) -> int:
    """x * multiplier * 2**(shift - 31), rounded twice as TFLM rounds it."""
    return rounding_shift(multiply_q(int32(x << max(shift, 0)), multiplier), max(-shift, 0))


def scaled(x: int, scale: Scale, zero_point: int = 0) -> int:
    """`rescale` plus a zero point, by the shortest way that a constant scale allows."""
    multiplier, shift, roomy = scale
    if multiplier == 1 << 30 and shift >= 0:
        x = int32(x << shift)
        return int32((x >> 1) + (x & 1) + zero_point)
    drop = max(-shift, 0) + 1
    if not roomy or abs(zero_point) + 1 > 1 << 30 >> drop:
        return int32(rescale(x, multiplier, shift) + zero_point)
    total = high_word(x << (max(shift, 0) + 2), multiplier) + (zero_point << drop) + 1
    if shift < 0:  # the second rounding, with halves away from zero
        total += (1 << (drop - 1)) + 2 * (x >> 31)
    return total >> drop


@shared
def one_over_one_plus(x: int) -> int:
    """For x in [0, 1), by three Newton steps on half the denominator, with two integer bits."""
    half = int32((int64(x) + (1 << 31)) >> 1)
    estimate = 1515870810 + multiply_q(half, -1010580540)  # 48/17 - 32/17 * half
    for _ in range(3):
        error = (1 << 29) - multiply_q(half, estimate)
        estimate += multiply_q(estimate, error) << 2
    return saturating_shift_left(estimate, 1)


def reciprocal(x: int, integer_bits: int) -> tuple[int, int]:
    """1 / x as a Q number, and the bits by which that is still to be shifted right."""
    headroom = leading_zeros(x)
    return one_over_one_plus(int32(x << headroom) & 0x7FFFFFFF), integer_bits - headroom


# exp(-2**n) for n from -2 up.
_EXP_OF_POWERS = (1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242)


def exp_of_negative(x: int, integer_bits: int) -> int:
    """For x <= 0 with at most five integer bits: a series for the last quarter, a factor for each higher bit."""
    quarter = 1 << (29 - integer_bits)
    rest = (x & (quarter - 1)) - quarter
    d = (rest << integer_bits) + (1 << 28)  # the series is around -1/8
    square = multiply_q(d, d)
    higher = multiply_q(
        rounding_shift(multiply_q(square, square), 2) + multiply_q(square, d), 715827883
    )  # 1/3
    result = 1895147668 + multiply_q(1895147668, d + rounding_shift(higher + square, 1))  # exp(-1/8)
    for bit, factor in enumerate(_EXP_OF_POWERS[: integer_bits + 2]):
        if (rest - x) & (quarter << bit):
            result = multiply_q(result, factor)
    return 0x7FFFFFFF if x == 0 else result


_SQRT_HALF = 1518500250


def inverse_square_root(x: int) -> tuple[int, int]:
    """(multiplier, shift) for 1 / sqrt(x), by five Newton steps with three integer bits."""
    if x <= 1:
        return 0x7FFFFFFF, 0
    pairs = ((leading_zeros(x) - 1) >> 1) - 1  # of bits, that bring x between 2**27 and 2**29
    half = ((x << 2 * pairs if pairs >= 0 else x >> 2) + 2) >> 2
    estimate = 1 << 28
    for _ in range(5):
        cube = saturating_shift_left(multiply_q(multiply_q(estimate, estimate), estimate), 6)
        estimate = saturating_shift_left(multiply_q(3 << 27, estimate) - multiply_q(half, cube), 3)
    return int32(multiply_q(estimate, _SQRT_HALF) << max(pairs - 11, 0)), min(pairs - 11, 0)


def log_of_sum(x: int) -> int:
    """From x >= 1 with twelve integer bits to its logarithm with five, by a Padé fit around 2**-0.25."""
    # x = r * 2**power, in whichever of two ways leaves r nearer to that point.
    headroom = leading_zeros(x) - 1
    lowered = leading_zeros(multiply_q(x, _SQRT_HALF)) - 1
    r = min(
        saturating_shift_left(multiply_q(x << headroom, _SQRT_HALF), 1), saturating_shift_left(x, lowered)
    )
    power = max(((11 - headroom) << 25) + (1 << 23), ((12 - lowered) << 25) - (1 << 23))
    middle = int32((int64(r) + 1805811301 + 1) >> 1)
    q = 2 * (r - 1805811301)
    square = multiply_q(q, q)
    above = multiply_q(q, r) + multiply_q(multiply_q(q, square), 117049297)
    below = multiply_q(middle, 1057819769 + q + multiply_q(127690142, square)) + multiply_q(638450708, q)
    fraction = multiply_q(rounding_shift(above, 6), one_over_one_plus(below))
    return saturating_shift_left(multiply_q(power, 1488522236) + fraction, 1)  # log(2)
