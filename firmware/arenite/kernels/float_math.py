"""Elementary functions in single precision, to a few units in the last place.

Each reduces its argument to a short interval, where a Chebyshev fit stands in for the series.
"""

from .language import (
    Uint64,
    bits_to_float,
    float32,
    float_to_bits,
    int32,
    int64,
    shared,
    uint64,
)

INFINITY = float("inf")
NAN = float("nan")

_SIGN_BIT = -0x80000000
_ALL_WHOLE = 8388608.0  # from here on, a float has no fraction

# Split so that a small whole number times any part but the last is exact.
_LN_2 = (0.693145751953125, 1.42860682e-06)
_HALF_PI = (1.57080078125, -4.45445766672492e-06, 2.56334415e-12)
_TWO_OVER_PI_WORDS = (0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB)

_EXP_SERIES = (0.5, 0.166665769, 0.0416665545, 0.00836319488, 0.00139262034)  # (exp(r) - 1 - r) / r**2
_LOG_SERIES = (0.666666852, 0.399887318, 0.295821589)  # (2 atanh(s) - 2 s) / s**3, in s**2
_SIN_SERIES = (-0.166666647, 0.0083327461, -0.000195874216)  # (sin(r) - r) / r**3, in r**2
_COS_SERIES = (-0.5, 0.0416666506, -0.00138875843, 2.44631627e-05)  # (cos(r) - 1) / r**2, in r**2


def polynomial(x: float, coefficients: tuple) -> float:
    """The constant term comes first."""
    total = coefficients[-1]
    for i in list(range(len(coefficients) - 2, -1, -1)):
        total = total * x + coefficients[i]
    return total


def with_sign_of(x: float, source: float) -> float:
    return bits_to_float(float_to_bits(x) & 0x7FFFFFFF | float_to_bits(source) & _SIGN_BIT)


def truncate(x: float) -> float:
    return with_sign_of(float32(int32(x)), x) if abs(x) < _ALL_WHOLE else x


def floor(x: float) -> float:
    whole = truncate(x)
    return whole - 1.0 if whole > x else whole


def ceil(x: float) -> float:
    return -floor(-x)


def round_to_even(x: float) -> float:
    return with_sign_of(float32(abs(x) + _ALL_WHOLE) - _ALL_WHOLE, x) if abs(x) < _ALL_WHOLE else x


def divide(a: float, b: float) -> float:
    """As the hardware does it. Python would raise at zero."""
    return a / b if b != 0.0 else a * with_sign_of(INFINITY, b)


@shared
def floor_remainder(a: float, b: float) -> float:
    """With the sign of b, by long division, in which every step is exact."""
    rest, size = abs(a), abs(b)
    if not (rest < INFINITY and size > 0.0):
        return NAN
    part = size
    while part + part <= rest:
        part += part
    while rest >= size:
        if rest >= part:
            rest -= part
        part *= 0.5
    rest = with_sign_of(rest, a)
    return rest + b if rest != 0.0 and (rest < 0.0) != (b < 0.0) else rest


def _power_of_two(n: int) -> float:
    return bits_to_float((n + 127) << 23)


def _split_exp(x: float) -> tuple[int, float]:
    """(n, e), with exp(x) = 2**n * (1 + e)."""
    n = int32(x * 1.44269504 + 160.5) - 160
    r = x - n * _LN_2[0] - n * _LN_2[1]
    return n, r + r * r * polynomial(r, _EXP_SERIES)


@shared
def exp(x: float) -> float:
    return inlined_exp(x)


def inlined_exp(x: float) -> float:
    """For a hot loop, in which its constants can stay in registers."""
    if not abs(x) < 104.0:
        return 0.0 if x < 0.0 else x * INFINITY
    n, e = _split_exp(x)
    # In two factors, each of which is a normal number.
    return (1.0 + e) * _power_of_two(n >> 1) * _power_of_two(n - (n >> 1))


def exp_minus_one(x: float) -> float:
    """For x below 88, and not NaN."""
    n, e = _split_exp(max(x, -20.0))
    power = _power_of_two(n)
    return e * power + (power - 1.0)


@shared
def tanh(x: float) -> float:
    if not abs(x) < 10.0:
        return with_sign_of(1.0, x) if x == x else x
    e = exp_minus_one(2.0 * abs(x))
    return with_sign_of(e / (e + 2.0), x)


@shared
def logistic(x: float) -> float:
    e = inlined_exp(-abs(x))
    return (e if x < 0.0 else 1.0) / (1.0 + e)


@shared
def log(x: float) -> float:
    if not 0.0 < x < INFINITY:
        return -INFINITY if x == 0.0 else NAN if x < 0.0 else x
    subnormal = float_to_bits(x) < 0x800000
    bits = float_to_bits(x * _ALL_WHOLE if subnormal else x)
    n = (bits - 0x3F3504F3) >> 23  # leaves a factor between sqrt(1/2) and sqrt(2)
    f = bits_to_float(bits - (n << 23)) - 1.0
    n -= 23 * subnormal
    s = f / (2.0 + f)
    return f - (s * (f - s * s * polynomial(s * s, _LOG_SERIES)) - n * _LN_2[1]) + n * _LN_2[0]


def power(x: float, y: float) -> float:
    """Small whole powers are products. Others lose about one unit in the last place for each of |y log x|."""
    whole = truncate(y) == y
    if whole and 0.0 <= y <= 8.0:
        result = 1.0
        for _ in range(int32(y)):
            result *= x
        return result
    if -INFINITY < x < 0.0 and not whole:
        return NAN
    size = 1.0 if abs(x) == 1.0 else exp(y * log(abs(x)))
    return with_sign_of(size, x) if whole and truncate(0.5 * y) != 0.5 * y else size


def sin(x: float) -> float:
    y = _sine(abs(x), 0)
    return -y if float_to_bits(x) < 0 else y


def cos(x: float) -> float:
    return _sine(abs(x), 1)


@shared
def _sine(x: float, quarters: int) -> float:
    """Of x >= 0 plus some quarter turns."""
    if x < 100.0:
        n = int32(x * 0.636619772 + 0.5)
        r = x - n * _HALF_PI[0] - n * _HALF_PI[1] - n * _HALF_PI[2]
    elif x < INFINITY:
        n, r = _reduce_large_angle(x)
    else:
        return NAN
    n += quarters
    z = r * r
    y = 1.0 + z * polynomial(z, _COS_SERIES) if n & 1 else r + r * z * polynomial(z, _SIN_SERIES)
    return -y if n & 2 else y


def _reduce_large_angle(x: float) -> tuple[int, float]:
    """The nearest quarter turn and the angle from it, by way of a 64-bit fraction of a turn."""
    bits = float_to_bits(x)
    turn = uint64(0)
    for i, word in enumerate(_TWO_OVER_PI_WORDS):
        turn += _shifted(uint64(bits & 0x7FFFFF | 0x800000) * word, (bits >> 23) - 120 - 32 * i)
    rest = int64(turn << 2)
    quarters = float32(int32(rest >> 32)) * 2.0**-32 + float32(int32(rest >> 8) & 0xFFFFFF) * 2.0**-56
    return int32(((turn >> 61) + 1) >> 1), quarters * 1.57079633


@shared
def _shifted(x: Uint64, left: int) -> Uint64:
    if not -64 < left < 64:
        return uint64(0)
    return uint64(x << left) if left > 0 else x >> -left
