"""Arithmetic on one element or a pair.

For quantised values, a `term` is an input's (zero point, bits to lift it by, scale), and `result` is the
output's (zero point, lowest value, highest value).
"""

from .fixed_point import Scale, clamp, inverse_square_root, multiply_q, reciprocal, rescale, scaled
from .float_math import divide, floor, floor_remainder, round_to_even
from .language import (
    Pointer,
    bits_to_float,
    float32,
    float_to_bits,
    int32,
    leading_zeros,
    quotient,
    square_root,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .language import Number

ROOT_BITS = 20


def add(a: "Number", b: "Number") -> "Number":
    return a + b


def subtract(a: "Number", b: "Number") -> "Number":
    return a - b


def multiply(a: "Number", b: "Number") -> "Number":
    return a * b


def square(x: "Number") -> "Number":
    return x * x


def squared_difference(a: "Number", b: "Number") -> "Number":
    return square(a - b)


def negate(x: "Number") -> "Number":
    return -x


def magnitude(x: "Number") -> "Number":
    return abs(x)


def sign(x: "Number") -> int:
    return (x > 0) - (x < 0)


def root(x: float) -> float:
    return square_root(x)


def inverse_root(x: float) -> float:
    return divide(1.0, square_root(x))


def divide_ints(a: int, b: int) -> int:
    return -a if b == -1 else quotient(a, b)  # x86 traps when the lowest int is divided by -1


def floor_divide_ints(a: int, b: int) -> int:
    return -a if b == -1 else a // b


def floor_remainder_ints(a: int, b: int) -> int:
    return 0 if b == -1 else a % b


def floor_divide(a: float, b: float) -> float:
    ratio = a / b
    whole = floor(ratio)
    if whole == ratio and 0.0 < abs(ratio) < 4194304.0:  # the division may have rounded up to it
        return round_to_even(ratio - floor_remainder(a, b) / b)
    return whole


def limit_float(a: float, b: float, operation: "Callable", low: float, high: float) -> float:
    return clamp(operation(a, b), low, high)


def limit_int(a: int, b: int, operation: "Callable", low: int, high: int) -> int:
    return clamp(int32(operation(a, b)), low, high)


def keep_finite(a: float, b: float, operation: "Callable") -> float:
    """Without an activation, TFLM still clamps to the largest float, whose bits are infinity's less one."""
    bits = float_to_bits(operation(a, b))
    return bits_to_float(bits - (bits & 0x7FFFFFFF == 0x7F800000))


def _term(x: int, term: tuple) -> int:
    return scaled((x - term[0]) << term[1], term[2])


def to_output(x: int, scale: Scale, result: tuple) -> int:
    return clamp(scaled(x, scale, result[0]), result[1], result[2])


def on_common_scale(a: int, b: int, operation: "Callable", first: tuple, second: tuple) -> "Number":
    return operation(_term(a, first), _term(b, second))


def combine_quantized(
    a: int, b: int, operation: "Callable", terms: tuple, scale: Scale, result: tuple
) -> int:
    return to_output(int32(on_common_scale(a, b, operation, *terms)), scale, result)


def linear(a: int, b: int, a_weight: int, b_weight: int, offset: int, drop: int, low: int, high: int) -> int:
    """Stands in for a longer formula where the host has found it equal for every pair of inputs."""
    return clamp((a * a_weight + b * b_weight + offset) >> drop, low, high)


def multiply_quantized(a: int, b: int, zeros: tuple, scale: Scale, result: tuple) -> int:
    return to_output((a - zeros[0]) * (b - zeros[1]), scale, result)


def multiply_by_any_scale(
    a: int,
    b: int,
    a_zero: int,
    b_zero: int,
    multiplier: int,
    shift: int,
    zero_point: int,
    low: int,
    high: int,
) -> int:
    return clamp(int32(rescale((a - a_zero) * (b - b_zero), multiplier, shift) + zero_point), low, high)


def inverse_root_quantized(x: int, zero: int, multiplier: int, shift: int, result: tuple) -> int:
    """TFLM takes the root of the stored value, with ROOT_BITS after the point, and then scales that."""
    zero_point, low, high = result
    root, root_shift = inverse_square_root(x - zero)
    steps = rescale(rescale(1, root, root_shift + ROOT_BITS), multiplier, shift)
    return high if x == zero else clamp(int32(steps + zero_point), low, high)


def of_real_value(x: int, function: "Callable", scales: tuple, result: tuple) -> int:
    """For int16, whose table would be too large. The scales are the input's, and one over the output's."""
    zero_point, low, high = result
    steps = function(float32(x) * scales[0]) * scales[1]
    size = (int32(2.0 * abs(steps)) + 1) >> 1 if abs(steps) < 65536.0 else 65536
    return clamp((size if steps > 0.0 else -size) + zero_point, low, high)


def divide_quantized(a: int, b: int, zeros: tuple, scale: Scale, result: tuple) -> int:
    a, b = a - zeros[0], b - zeros[1]
    a = -a if b < 0 else a
    inverse, excess = reciprocal(abs(b), 31)
    headroom = leading_zeros(a ^ (a >> 31)) - 1
    shift = scale.shift - excess - headroom
    ratio = rescale(multiply_q(a << headroom, inverse), scale.multiplier, shift) if shift > -32 else 0
    return clamp(int32(ratio + result[0]), result[1], result[2])


def magnitude_quantized(x: int, zero: int, scale: Scale, result: tuple) -> int:
    return to_output(abs(x - zero), scale, result)


def add_all(out: Pointer, inputs: tuple, count: int, finish: "tuple | None") -> None:
    """Of any number of tensors. Quantised ones have a `finish`: (zero, lift, scale, result)."""
    for i in range(count):
        total = sum([x[i] for x in inputs])
        out[i] = total if finish is None else to_output(int32((total - finish[0]) << finish[1]), *finish[2:])
