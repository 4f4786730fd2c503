"""The arithmetic of a layer with weights: what its sums start from, and how they become outputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arenite.kernels import finish as kernels
from arenite.kernels.finish import Finish
from arenite.kernels.fixed_point import clamp
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, optional, require, require_quantized, signature, unsupported_types, value_of
from .scales import activation_range, quantize_multiplier

WEIGHTED_TYPES = "int8 float32"

_INT32 = range(-(2**31), 2**31)

# The first that fits. Layers that agree on it can share their code.
_DROPS = (16, *range(17, 23), *range(15, 1, -1))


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
    bias = optional(operator, 2)
    require(weights.size, "its filter is empty")
    require(bias is None or bias.size == len(weights), "it has not one bias for each channel")
    biases = np.zeros(len(weights), np.int32) if bias is None else value_of(bias, "bias").ravel()
    limits = activation_range(operator, out)
    match signature(x, filters, out):
        case "float32 float32 float32":
            return float_weighted(weights, biases, limits)
        case "int8 int8 int8":
            require_quantized(x, filters, out)
            require(biases.dtype == np.int32, "its bias is not int32")
            scales = _channel_scales(operator, x, filters, out, len(weights))
            return int8_weighted(weights, biases, x.zero_point, scales, out.zero_point, limits)
    raise unsupported_types(x, filters, out)


def _channel_scales(operator: Operator, x: Tensor, filters: Tensor, out: Tensor, channels: int) -> np.ndarray:
    assert filters.quantization
    scales = filters.quantization.scales
    require(len(scales) in (1, channels), "its filter has not one scale for each channel")
    require(not filters.quantization.zero_points.any(), "its int8 filter has a zero point")
    # TFLM multiplies a dense layer's two scales in float32, and all others in double.
    product = np.float32 if operator.kind == "FULLY_CONNECTED" and len(scales) == 1 else np.float64
    with np.errstate(over="ignore"):
        return np.broadcast_to(
            np.multiply(x.scale, scales, dtype=product).astype(float) / out.scale, channels
        )


def float_weighted(weights: np.ndarray, biases: np.ndarray, limits: tuple) -> Weighted:
    records = biases.astype(np.float32).view(np.int32)[:, None]
    return Weighted(weights, records, Finish(kernels.float_bias, clamp, 1, limits), np.dtype(np.float32), 0.0)


def int8_weighted(
    weights: np.ndarray, biases: np.ndarray, zero: int, scales: np.ndarray, zero_point: int, limits: tuple
) -> Weighted:
    wide = weights.astype(np.int64)
    # With the input's zero point in the bias, kernels multiply stored values as they are.
    starts = biases.astype(np.int64) - zero * wide.sum(axis=1)
    lowest = starts + np.minimum(-128 * wide, 127 * wide).sum(axis=1)
    highest = starts + np.maximum(-128 * wide, 127 * wide).sum(axis=1)
    channels = [
        _Channel(*quantize_multiplier(scale), zero_point, limits, int(low), int(high))
        for scale, low, high in zip(scales, lowest, highest, strict=True)
    ]
    apply, factors = _quick_factors(channels) or (kernels.scale_exactly, [c.exact_factors for c in channels])
    records, finish = with_factors(kernels.int_bias, starts, apply, factors)
    return Weighted(weights, records, finish, np.dtype(np.int32), zero)


def with_factors(
    start: Callable, biases: np.ndarray, apply: Callable, factors: list
) -> tuple[np.ndarray, Finish]:
    """Records and their finish, given each channel's factors. Those that all share are compiled in."""
    table = np.array(factors, np.int64)
    varies = (table != table[0]).any(axis=0)
    records = np.column_stack([biases, table[:, varies]]).astype(np.int32)
    shared = tuple(None if differs else int(value) for differs, value in zip(varies, table[0], strict=True))
    return records, Finish(start, apply, records.shape[1], shared)


@dataclass(frozen=True)
class _Channel:
    multiplier: int
    shift: int
    zero_point: int
    limits: tuple
    lowest_sum: int
    highest_sum: int

    @property
    def exact_factors(self) -> tuple:
        return self.multiplier, self.shift, self.zero_point, *self.limits

    def constant_output(self) -> int | None:
        """Dead channels come with huge biases and tiny scales, which would hold up the whole layer."""
        ends = self.lowest_sum, self.highest_sum
        if not all(end << max(self.shift, 0) in _INT32 for end in ends):
            if self.shift > 0:
                return None
            ends = _INT32[0], _INT32[-1]  # the sum may wrap
        low, high = (kernels.scale_exactly(end, *self.exact_factors) for end in ends)
        return low if low == high else None

    def quick_factors(self, drop: int) -> tuple | None:
        """For `scale_quickly`, if the channel's sums leave it room."""
        lift = drop + self.shift + 1
        if lift < 2 or self.lowest_sum << lift not in _INT32 or self.highest_sum << lift not in _INT32:
            return None
        offset = (self.zero_point << drop) + (1 << (drop - 1))
        tie = 0
        if self.shift < 0:  # TFLM rounds twice
            offset += 1 << (lift - 2)
            tie = 0 if self.limits[0] >= self.zero_point else 1 << (lift - 1)
        return lift, self.multiplier, offset, tie, drop, *self.limits


def _quick_factors(channels: list[_Channel]) -> tuple[Callable, list] | None:
    constants = [channel.constant_output() for channel in channels]
    for drop in _DROPS:
        factors = [
            channel.quick_factors(drop) if value is None else (0, 0, value << drop, 0, drop, *channel.limits)
            for channel, value in zip(channels, constants, strict=True)
        ]
        if all(factors):
            return kernels.scale_quickly, factors
    return None
