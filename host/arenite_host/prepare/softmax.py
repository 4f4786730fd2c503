"""SOFTMAX."""

from collections.abc import Iterator

import numpy as np

from arenite.kernels.fixed_point import exp_of_negative, multiply_q
from arenite.kernels.softmax import softmax_int8
from arenite_host.model.graph import Operator

from .checks import operands, require, require_quantized, require_shape, signature, unsupported_types
from .lowering import Lowering, prepares
from .scales import quantize_multiplier
from .steps import Step, call, constant, reads, writes

_INTEGER_BITS = 5  # of a scaled difference from the largest input


@prepares("SOFTMAX")
def softmax(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = operands(operator, 1)
    if signature(x, out) not in ("int8 int8", "int8 int16"):
        raise unsupported_types(x, out)
    require_quantized(x, out)
    require(x.shape and x.size, "its input has no axis to run along")
    require_shape(out, x.shape)
    bounds = np.iinfo(out.dtype)
    spans_unit = out.zero_point == bounds.min and abs(out.scale * 2**bounds.bits - 1) <= 0.001
    require(spans_unit, "its output is not quantised to span 0 to 1")
    table = constant(_exponentials(operator.options["beta"] * x.scale))
    depth = x.shape[-1]
    for start, count in context.bands(x, depth):
        yield call(
            softmax_int8, writes(out, start, count), reads(x, start, count), table, count // depth, depth
        )


def _exponentials(scale: float) -> np.ndarray:
    """exp(-scale * d) for each difference d of two int8s, with TFLM's rounding and its cut-off."""
    fraction_bits = 31 - _INTEGER_BITS
    multiplier, shift = quantize_multiplier(min(scale * 2**fraction_bits, 2**31 - 1))
    require(multiplier and shift >= 0, "beta times its input's scale is too small")
    radius = (2**_INTEGER_BITS - 1) << fraction_bits >> shift
    values = [
        exp_of_negative(multiply_q(-d << shift, multiplier), _INTEGER_BITS)
        for d in range(min(radius + 1, 256))
    ]
    return np.array(values + [0] * (256 - len(values)), np.int32)
