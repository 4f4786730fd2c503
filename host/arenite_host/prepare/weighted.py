"""The arithmetic of a layer with weights: what its sums start from, and how they become outputs."""

from dataclasses import dataclass

import numpy as np

from arenite.kernels import finish as kernels
from arenite.kernels.finish import Finish
from arenite_host.model.graph import Operator, Tensor
from arenite_host.model.limits import CHANNELS

from .checks import operands, optional, require, require_quantized, signature, unsupported_types, value_of
from .rescaling import Rescaling, Sums, with_factors
from .scales import activation_range

WEIGHTED_TYPES = "int8 uint8 int16 float32"
HYBRID = "float32 int8 float32"

_INTEGER = ("int8 int8 int8", "uint8 uint8 uint8", "int16 int8 int16", "int16 int16 int16")


@dataclass(frozen=True)
class Weighted:
    weights: np.ndarray  # by output channel, then by term
    records: np.ndarray  # int32, by output channel
    finish: Finish
    sums: np.dtype
    zero: int | float  # the input that adds nothing


def weighted(operator: Operator, weights: np.ndarray) -> Weighted:
    """For an operator that takes input, filter and bias, given its filter by output channel and term."""
    x, filters, out = operands(operator, 2)
    require(weights.size, "its filter is empty")
    biases = biases_of(operator, len(weights))
    types = signature(x, filters, out)
    if types == "float32 float32 float32":
        return float_weighted(weights, biases, activation_range(operator, out))
    if types == HYBRID:
        return hybrid_weighted(
            weights, hybrid_scales(filters, len(weights)), biases, activation_range(operator, out)
        )
    rescaling = rescaling_of(operator, len(weights))
    zero = 0 if _ignores_zero_points(operator) else x.zero_point
    return integer_weighted(_centred(weights, filters.zero_point), biases, x.dtype, zero, rescaling)


def biases_of(operator: Operator, channels: int) -> np.ndarray:
    CHANNELS.check(channels, f"operator {operator.index} ({operator.kind})")
    bias = checked_bias(operator, channels)
    return np.zeros(channels, np.int32) if bias is None else value_of(bias, "bias").ravel()


def checked_bias(operator: Operator, channels: int) -> Tensor | None:
    x, bias = operands(operator, 1)[0], optional(operator, 2)
    if bias is not None:
        require(bias.size == channels, "it has not one bias for each channel")
        allowed = {"float32": ["float32"], "int16": ["int32", "int64"]}.get(x.dtype.name, ["int32"])
        if bias.dtype.name not in allowed:
            raise unsupported_types(*operands(operator, 2)[:2], bias)
    return bias


def rescaling_of(operator: Operator, channels: int) -> Rescaling:
    x, filters, out = operands(operator, 2)
    if signature(x, filters, out) not in _INTEGER:
        raise unsupported_types(x, filters, out)
    require_quantized(x, out)
    scales = channel_scales(filters, channels)
    assert filters.quantization
    per_tensor = len(filters.quantization.scales) == 1
    require(per_tensor or not filters.quantization.zero_points.any(), "its filter has several zero points")
    is_matrix = operator.kind in ("FULLY_CONNECTED", "BATCH_MATMUL")
    require(is_matrix or filters.dtype == np.uint8 or not filters.zero_point, "its filter has a zero point")
    # These multiply their two scales in float32, and all others in double.
    product = np.float32 if per_tensor and (is_matrix or x.dtype == np.uint8) else np.float64
    with np.errstate(over="ignore"):
        scales = np.multiply(x.scale, scales, dtype=product).astype(float) / out.scale
    zero_point = 0 if _ignores_zero_points(operator) else out.zero_point
    return Rescaling(scales, zero_point, activation_range(operator, out), _is_wide(operator))


def channel_scales(filters: Tensor, channels: int) -> np.ndarray:
    require(filters.quantization, f"{filters.name!r} has no scale")
    assert filters.quantization
    require(
        len(filters.quantization.scales) in (1, channels), "its filter has not one scale for each channel"
    )
    return np.broadcast_to(filters.quantization.scales, channels)


def hybrid_scales(filters: Tensor, channels: int) -> np.ndarray:
    require(not filters.zero_point, "its int8 filter has a zero point")
    return channel_scales(filters, channels)


def _ignores_zero_points(operator: Operator) -> bool:
    """As TFLM's int16 convolutions do."""
    return operands(operator, 1)[0].dtype == np.int16 and "CONV" in operator.kind


def _is_wide(operator: Operator) -> bool:
    """TFLM sums int16 inputs in the type of the bias."""
    bias = optional(operator, 2)
    bias_type = operator.options.get("quantized_bias_type") if bias is None else bias.dtype
    return operands(operator, 1)[0].dtype == np.int16 and bias_type != np.int32


def _centred(weights: np.ndarray, zero_point: int) -> np.ndarray:
    """Without their zero point, in the narrowest type that holds them."""
    centred = weights.astype(np.int32) - zero_point
    require(np.array_equal(centred, centred.astype(np.int16)), "its int16 filter has a zero point")
    return centred.astype(np.int8 if np.array_equal(centred, centred.astype(np.int8)) else np.int16)


def float_weighted(weights: np.ndarray, biases: np.ndarray, limits: tuple) -> Weighted:
    records = biases.astype(np.float32).view(np.int32)[:, None]
    finish = Finish(kernels.float_bias, kernels.limit_float, 1, limits)
    return Weighted(weights, records, finish, np.dtype(np.float32), 0.0)


def hybrid_weighted(weights: np.ndarray, scales: np.ndarray, biases: np.ndarray, limits: tuple) -> Weighted:
    """Floats times int8 weights. `hybrid.py` turns that into a product of ints."""
    bits = np.column_stack([scales, biases]).astype(np.float32).view(np.int32)
    records, finish = with_factors(kernels.float_bias, np.zeros(len(weights)), kernels.scale_to_float, bits)
    finish = finish._replace(factors=(*finish.factors, *limits))
    return Weighted(weights, records, finish, np.dtype(np.float32), 0.0)


def integer_weighted(
    weights: np.ndarray, biases: np.ndarray, inputs: np.dtype, zero: int, rescaling: Rescaling
) -> Weighted:
    return Weighted(weights, *rescaling.finish(sums_of(weights, biases, inputs, zero)), zero)


def sums_of(
    weights: np.ndarray, biases: np.ndarray, inputs: np.dtype, zero: int, ends: np.ndarray | None = None
) -> Sums:
    """`ends` are the terms' lowest and highest inputs, where those are not the ends of their type."""
    low, high = (np.iinfo(inputs).min, np.iinfo(inputs).max) if ends is None else ends
    above, below = weights.clip(min=0).astype(np.int64), weights.clip(max=0).astype(np.int64)
    # With the input's zero point in the bias, kernels multiply stored values as they are.
    starts = biases.astype(np.int64) - zero * weights.sum(axis=1, dtype=np.int64)
    least, most = (low * above + high * below).sum(axis=1), (high * above + low * below).sum(axis=1)
    return Sums(starts.tolist(), least.tolist(), most.tolist())
