"""SOFTMAX, LOG_SOFTMAX and L2_NORMALIZATION: functions of the vectors along the last axis."""

from collections.abc import Callable, Iterator

import numpy as np

from arenite.kernels import softmax as kernels
from arenite.kernels.fixed_point import Scale, exp_of_negative, scaled
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require, require_quantized, require_shape, signature, unsupported_types
from .lowering import Lowering, prepares
from .scales import scale_for, single
from .steps import Region, Step, call, constant, reads, writes

_INTEGER_BITS = 5  # of a scaled difference from the largest input
_FRACTION_BITS = 31 - _INTEGER_BITS
_INT16_ENDS = np.array([-32768, 32767], np.float32)
_MOST_INT16_CLASSES = 65536  # their sum must fit 31 bits


@prepares("SOFTMAX", types="int8 uint8 int16 float32")
def softmax(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = operands(operator, 1)
    beta = operator.options["beta"]
    require(0 <= beta < np.inf, "its beta is negative or not a number")
    match signature(x, out):
        case "float32 float32":
            return _vector_steps(kernels.softmax_float, (beta,), x, out, context)
        case "int8 int8" | "int8 int16" | "uint8 uint8":
            bounds = np.iinfo(out.dtype)
            _require_output(x, out, 2.0**-bounds.bits, bounds.min)
            table = _exponentials(*_difference_scale(beta * x.scale))
            return _vector_steps(kernels.softmax_8_bit, (table, bounds.min), x, out, context)
        case "int16 int16":
            _require_output(x, out, 2**-15, 0)
            require(x.shape[-1:] <= (_MOST_INT16_CLASSES,), f"it has over {_MOST_INT16_CLASSES} classes")
            scale = scale_for(x.scale * beta / (10 / 65535), 65535)
            tables = _int16_table(np.exp, 10, 32767), _int16_table(lambda x: 1 / np.float32(1 + x), 1, -32768)
            return _vector_steps(kernels.softmax_int16, (scale, *tables), x, out, context)
    raise unsupported_types(x, out)


@prepares("LOG_SOFTMAX", types="int8 float32")
def log_softmax(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = operands(operator, 1)
    match signature(x, out):
        case "float32 float32":
            return _vector_steps(kernels.log_softmax_float, (), x, out, context)
        case "int8 int8":
            _require_output(x, out, 1 / 16, 127)
            scale, radius = _difference_scale(x.scale)
            back = scale_for(2 ** (31 - scale.shift) / scale.multiplier, 2**31)
            factors = _exponentials(scale, radius), scale, back, radius
            return _vector_steps(kernels.log_softmax_int8, factors, x, out, context)
    raise unsupported_types(x, out)


@prepares("L2_NORMALIZATION", types="int8 float32")
def normalize(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = operands(operator, 1)
    require(operator.options.get("fused_activation_function", "NONE") == "NONE", "it has a fused activation")
    match signature(x, out):
        case "float32 float32":
            return _vector_steps(kernels.normalize_float, (), x, out, context)
        case "int8 int8":
            require_quantized(x)
            return _vector_steps(kernels.normalize_int8, (x.zero_point,), x, out, context)
    raise unsupported_types(x, out)


def _vector_steps(
    function: Callable, factors: tuple, x: Tensor, out: Tensor, context: Lowering
) -> Iterator[Step]:
    require(x.shape and x.size, "its input has no axis to run along")
    require_shape(out, x.shape)
    depth = x.shape[-1]
    for start, count in context.bands(x, depth):
        regions = writes(out, start, count), reads(x, start, count)
        yield call(kernels.map_vectors, *regions, count // depth, depth, function, factors)


def _require_output(x: Tensor, out: Tensor, scale: float, zero_point: int) -> None:
    require_quantized(x, out)
    fits = out.zero_point == zero_point and abs(out.scale / scale - 1) <= 0.001
    require(fits, f"its output needs the scale {scale} and the zero point {zero_point}")


def _difference_scale(real: float) -> tuple[Scale, int]:
    """For differences from the largest input, and the largest of those that TFLM does not cut off."""
    scale = scale_for(min(real * 2**_FRACTION_BITS, 2**31 - 1), 255)
    require(scale.multiplier and scale.shift >= 0, "beta times its input's scale is too small")
    return scale, (2**_INTEGER_BITS - 1) << _FRACTION_BITS >> scale.shift


def _exponentials(scale: Scale, radius: int) -> Region:
    """exp(-scale * d) for each difference d of two 8-bit values."""
    values = [exp_of_negative(scaled(-d, scale), _INTEGER_BITS) if d <= radius else 0 for d in range(256)]
    return constant(np.array(values, np.int32))


def _int16_table(function: Callable, span: int, zero: int) -> Region:
    """513 samples from 0 to 1, each moved by half the error midway to the next. TFLM makes them in float32."""
    first, last = single(span / 65535) * (_INT16_ENDS - zero)
    step = (last - first) / 512
    places = first + np.arange(513, dtype=np.float32) * step
    lowest, highest = single(2 / 65535) * _INT16_ENDS

    def sample(x: np.ndarray) -> np.ndarray:
        return function(x.astype(float)).astype(np.float32) * (65536 / (highest - lowest))

    def rounded(x: np.ndarray) -> np.ndarray:
        return np.trunc(x.astype(float) + np.copysign(0.5, x)).astype(np.float32)

    values = sample(places)
    errors = rounded((values[1:] + rounded(values[:-1])) / 2) - rounded(sample(places[:-1] + step / 2))
    return constant((rounded(values) - np.append(rounded(errors / 2), 0)).clip(max=32767).astype(np.int16))
