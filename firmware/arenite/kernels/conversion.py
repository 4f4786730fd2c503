"""From one type or scale to another. `result` is the output's (zero point, lowest value, highest value)."""

from .fixed_point import Scale, clamp, high_word, scaled
from .language import Const, bits_to_float, float32, float_to_bits, int32, int64, shared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .language import Number

_FRACTION_BITS = 12


def unchanged(x: "Number") -> "Number":
    """Storing it converts it."""
    return x


def float_to_int(x: float) -> int:
    """Into 32 bits or fewer, signed or not. C leaves the rest undefined: here it gives the lowest int32."""
    if abs(x) < 2147483648.0:
        return int32(x)
    return int32(x - 4294967296.0) if 0.0 < x < 4294967296.0 else -0x80000000


def float_to_int64(x: float) -> int:
    return int64(x) if abs(x) < 9223372036854775808.0 else int64(-0x8000000000000000)


def requantize(x: int, zero: int, scale: Scale, result: tuple) -> int:
    return clamp(scaled(int32(x - zero), scale, result[0]), result[1], result[2])


def dequantize(x: int, zero: int, scale: float) -> float:
    return float32(x - zero) * scale


def quantize(x: float, scale_bits: int, inverse: Scale, result: tuple) -> int:
    """round(x / scale) as float32 has it, in integer arithmetic: few chips divide floats quickly.

    Only where that comes too near a half to tell is there a real division. The scale comes as its bits,
    since a board may read a decimal as the float next to it.
    """
    zero_point, low, high = result
    bits = float_to_bits(x)
    mantissa = ((bits & 0x7FFFFF | 0x800000) << 7) ^ (bits >> 31)
    shift = clamp(156 - _FRACTION_BITS - inverse.shift - (bits >> 23 & 255), 0, 31)
    doubt = 4 if high < 256 else 32
    offset = (zero_point << _FRACTION_BITS) + (1 << (_FRACTION_BITS - 1)) + doubt
    steps = (high_word(mantissa, inverse.multiplier) >> shift) + offset
    if steps & ((1 << _FRACTION_BITS) - 2 * doubt) == 0:
        steps = (_divide_and_round(bits, scale_bits) + zero_point) << _FRACTION_BITS
    return clamp(steps >> _FRACTION_BITS, low, high)


@shared
def _divide_and_round(bits: int, scale_bits: Const) -> int:
    """With halves away from zero."""
    ratio = float32(abs(bits_to_float(bits)) / bits_to_float(scale_bits))
    size = (int32(2.0 * ratio) + 1) >> 1 if ratio < 65536.0 else 65536
    return -size if bits < 0 else size
