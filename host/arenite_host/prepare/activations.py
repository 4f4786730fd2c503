"""Activations that are layers of their own."""

import math

import numpy as np

from arenite.kernels import activations, conversion, float_math
from arenite.kernels.fixed_point import clamp, exp_of_negative, one_over_one_plus, rescale, rounding_shift
from arenite_host.model.graph import Operator, Tensor

from .checks import require, require_quantized, unsupported_types
from .functions import of_real_values
from .scales import quantize_multiplier, reach, scale_for, single, stored_range
from .sigmoid import sigmoid_factors, sigmoid_table
from .steps import constant
from .tables import Formula, is_quantized, maps, whole_range

_TYPES = "int8 uint8 int16 float32"
_RELUS = {"RELU": (0, None), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}
_INT16 = -32768, 32767


@maps(*_RELUS, types=_TYPES)
def relu(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    limits = _RELUS[operator.kind]
    if not is_quantized(x, out):
        return Formula(activations.relu) if limits[1] is None else Formula(clamp, stored_range(out, *limits))
    if operator.kind == "RELU6" and x.dtype != np.uint8:  # TFLM takes the output's scale to be the input's
        return Formula(clamp, stored_range(x, *limits))
    scale = scale_for(x.scale / out.scale, reach(x))
    return Formula(
        conversion.requantize, (x.zero_point, scale, (out.zero_point, *stored_range(out, *limits)))
    )


@maps("LEAKY_RELU", types=_TYPES)
def leaky_relu(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    slope = operator.options["alpha"]
    require(math.isfinite(slope), "its slope is not a number")
    if not is_quantized(x, out):
        return Formula(activations.leaky_relu, (slope,))
    above, below = (scale_for(x.scale * own / out.scale, reach(x)) for own in (1, abs(slope)))
    factors = x.zero_point, above, below, -1 if slope < 0 else 1, whole_range(out)
    return Formula(activations.leaky_relu_quantized, factors, unroll=2)


@maps("PRELU", inputs=2, types=_TYPES)
def prelu(operator: Operator, x: Tensor, slope: Tensor, out: Tensor) -> Formula:
    if slope.dtype != (np.int8 if x.dtype == np.int16 else x.dtype):
        raise unsupported_types(x, slope, out)
    if not is_quantized(x, out):
        return Formula(activations.leaky_relu)
    require_quantized(slope)
    above = scale_for(x.scale / out.scale, reach(x))
    below = scale_for(x.scale * slope.scale / out.scale, reach(x) * reach(slope))
    return Formula(
        activations.prelu_quantized, ((x.zero_point, slope.zero_point), above, below, whole_range(out))
    )


@maps("ELU", types="int8 float32")
def elu(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    def as_in_tflm_table(real: float) -> float:
        return single(math.exp(real)) - 1 if real < 0 else real

    return of_real_values(activations.elu if x.dtype.kind == "f" else as_in_tflm_table, x, out)


@maps("GELU", types=_TYPES)
def gelu(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    return of_real_values(
        activations.approximate_gelu if operator.options["approximate"] else activations.gelu, x, out
    )


@maps("HARD_SWISH", types=_TYPES)
def hard_swish(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    if not is_quantized(x, out):
        return Formula(activations.hard_swish, unroll=2)
    if x.dtype == np.int16:
        return of_real_values(activations.hard_swish, x, out)
    value_factor, value_shift = _short_multiplier(x.scale / 128 / out.scale)
    gate_factor, gate_shift = _short_multiplier(x.scale / 128 / (3 / 32768))
    require(value_shift <= 0, "its output's scale is far finer than its input's")

    def entry(stored: int) -> int:
        """TFLM's 16-bit arithmetic, in which the gate runs from -1 to 1 as the input does from -3 to 3."""
        fine = (stored - x.zero_point) << 7
        gate = (clamp(fine << max(gate_shift - 1, 0), *_INT16) * gate_factor + 2**14) >> 15
        gate = clamp(2 * gate, *_INT16) if gate_shift > 0 else rounding_shift(gate, -gate_shift)
        value = math.trunc(((gate + 2**15) >> 1) * ((fine * value_factor + 2**14) >> 15) / 2**15)
        return clamp(rounding_shift(value, -value_shift) + out.zero_point, *whole_range(out)[1:])

    return Formula(entry)


def _short_multiplier(real: float) -> tuple[int, int]:
    multiplier, shift = quantize_multiplier(real)
    return min((multiplier + 2**15) >> 16, 32767), shift


@maps("LOGISTIC", "TANH", types=_TYPES)
def sigmoid(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    is_tanh = operator.kind == "TANH"
    if not is_quantized(x, out) or x.dtype == np.uint8:
        return of_real_values(float_math.tanh if is_tanh else float_math.logistic, x, out)
    if x.dtype == np.int8:
        multiplier, shift = quantize_multiplier(min(x.scale * 2**27, 2**31 - 1))
        return Formula(_sigmoid_int8, (x.zero_point, multiplier, shift, is_tanh))
    require(x.zero_point == out.zero_point == 0, "its int16 tensors have zero points")
    # TFLM takes a scale that is nearly one of these powers of two to be just that.
    scale = next((2.0**n for n in (-12, -11)[: 1 + is_tanh] if abs(math.log2(x.scale) - n) < 1e-3), x.scale)
    function = activations.tanh_int16 if is_tanh else activations.logistic_int16
    return Formula(function, (constant(sigmoid_table()), *sigmoid_factors(scale)), unroll=1)


def _sigmoid_int8(stored: int, zero: int, multiplier: int, shift: int, is_tanh: bool) -> int:
    """TFLM's fixed-point functions, of an argument with four integer bits. Their output's scale is fixed."""
    if abs(stored - zero) >= math.floor(15 * 2 ** (27 - shift)):
        return 127 if stored > zero else -128
    x = rescale(stored - zero, multiplier, shift)
    if x == 0:
        return 0
    # With one more integer bit, the same number stands for 2x.
    logistic = one_over_one_plus(exp_of_negative(-abs(x), 4 + is_tanh))
    if is_tanh:
        y = min(2 * logistic - 2**31, 2**31 - 1)
        return min(rounding_shift(y if x > 0 else -y, 24), 127)
    return min(rounding_shift(logistic if x > 0 else 2**31 - 1 - logistic, 23) - 128, 127)
