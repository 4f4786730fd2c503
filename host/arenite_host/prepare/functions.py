"""Mathematical functions of one tensor."""

import math
from collections.abc import Callable

from arenite.kernels import arithmetic, elementwise, float_math
from arenite.kernels.fixed_point import clamp
from arenite_host.model.graph import Operator, Tensor

from .checks import require
from .mapping import Guard
from .scales import quantize_multiplier, reach, round_away, scale_for, single, type_range
from .tables import Formula, is_quantized, maps, require_one_type, whole_range

_OF_FLOATS = {"CEIL": float_math.ceil, "FLOOR": float_math.floor, "ROUND": float_math.round_to_even}
_OF_NUMBERS = {"NEG": arithmetic.negate, "SIGN": arithmetic.sign, "SQUARE": arithmetic.square}
_OF_REALS = {
    "EXP": float_math.exp,
    "LOG": float_math.log,
    "SIN": float_math.sin,
    "COS": float_math.cos,
    "SQRT": arithmetic.root,
}


def of_real_values(function: Callable[[float], float], x: Tensor, out: Tensor) -> Formula:
    """For floats, or for ints, which are dequantised and quantised around it as the references do."""
    if not is_quantized(x, out):
        return Formula(function, unroll=1)
    if x.dtype.itemsize == 2:
        require(not x.zero_point, "its int16 input has a zero point")
        return Formula(
            arithmetic.of_real_value, (function, (x.scale, 1 / out.scale), whole_range(out)), unroll=1
        )

    def entry(stored: int) -> int:
        steps = single(single(function(single(x.scale * (stored - x.zero_point)))) * single(1 / out.scale))
        steps = -512 if math.isnan(steps) else clamp(steps, -512, 512)
        return clamp(round_away(steps) + out.zero_point, *type_range(out))

    return Formula(entry)


@maps(*_OF_FLOATS, types="float32")
def round_floats(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    return of_real_values(_OF_FLOATS[operator.kind], x, out)


@maps(*_OF_NUMBERS, types="int32 float32")
def of_numbers(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    require_one_type(x, out)
    return Formula(_OF_NUMBERS[operator.kind])


@maps(*_OF_REALS, types="int8 int16 float32")
def of_reals(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    return of_real_values(_OF_REALS[operator.kind], x, out)


@maps("ABS", types="int8 int16 int32 float32")
def magnitude(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    require_one_type(x, out)
    if not x.quantization or not is_quantized(x, out):
        return Formula(arithmetic.magnitude)
    scale = scale_for(x.scale / out.scale, reach(x))
    return Formula(arithmetic.magnitude_quantized, (x.zero_point, scale, whole_range(out)))


@maps("RSQRT", types="int8 int16 float32")
def inverse_root(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    if not is_quantized(x, out):
        return Formula(arithmetic.inverse_root, unroll=1)
    multiplier, shift = quantize_multiplier(1 / (math.sqrt(x.scale) * out.scale))

    factors = x.zero_point, multiplier, max(shift - arithmetic.ROOT_BITS, -31), whole_range(out)
    negative = Guard(elementwise.less, (x.zero_point,), "square root of a negative number")
    can_fail = x.zero_point > type_range(x)[0]
    return Formula(arithmetic.inverse_root_quantized, factors, negative if can_fail else None, unroll=1)
