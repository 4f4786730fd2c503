"""Means, sums, products and extremes over any axes, and scans along one."""

from collections.abc import Iterator
from math import inf, prod

import numpy as np

from arenite.kernels import pooling, scanning
from arenite.kernels.language import F32, I32, I64, int32
from arenite.kernels.pooling import Reduction
from arenite_host.model.graph import Operator, Tensor

from .axes import axis_of, ints_of, require_layout, require_one_scale, require_one_type
from .checks import operands, require, require_quantized, require_shape, unsupported_types
from .lowering import OPERATOR_TYPES, Lowering, prepares
from .moves import filled, move_steps, places, scalar
from .scales import quantize_multiplier
from .steps import Region, Step, call, reads, writes
from .totals import reduce_steps
from .types import pointer_type

_NUMBERS = "int8 uint8 int16 int32 int64 float32"


@prepares("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", types=_NUMBERS)
@prepares("REDUCE_PROD", types="int32 int64 float32")
@prepares("REDUCE_ALL", "REDUCE_ANY", types="bool")
def reduce(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, named, out = _operands(operator)
    require_one_type(x, out)
    axes = {axis_of(axis, len(x.shape)) for axis in ints_of(named, "axis") if x.shape}
    require_layout(out, [length for axis, length in enumerate(x.shape) if axis not in axes])
    count = prod(x.shape[axis] for axis in axes)
    reduction = _reduction(operator.kind, x, out, max(count, 1))
    if not x.size:
        empty = scalar(0 if _is_scaled(operator.kind, x) else reduction.start, out)
        return move_steps([filled(out, places(out), empty)], context)
    return reduce_steps(x, out, axes, reduction, context)


@prepares("ARG_MAX", "ARG_MIN", types=f"{_NUMBERS} bool")
def arg_extreme(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, named, out = _operands(operator)
    if out.dtype not in (np.int32, np.int64):
        raise unsupported_types(x, out)
    axis = axis_of(ints_of(named, "axis", 1)[0], len(x.shape))
    require_layout(out, x.shape[:axis] + x.shape[axis + 1 :])
    require(x.shape[axis] or not out.size, "its axis is empty")
    for target, source, shape in _scans(x, out, axis, context):
        yield call(scanning.find_extreme, target, source, shape, operator.kind == "ARG_MAX")


@prepares("TOPK_V2", types=_NUMBERS)
def top_k(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, named, values, indices = operands(operator, 2, outputs=2)
    require_one_type(x, values)
    if x.dtype.name not in _NUMBERS.split() or indices.dtype != np.int32:
        raise unsupported_types(x, values, indices)
    (count,) = ints_of(named, "k", 1)
    require(x.shape and 0 < count <= x.shape[-1], "its k is not between 1 and the length of its last axis")
    length = x.shape[-1]
    for out in values, indices:
        require_shape(out, (*x.shape[:-1], count))
    for start, size in context.bands(x, length):
        results = (writes(out, start // length * count, size // length * count) for out in (values, indices))
        yield call(scanning.find_largest, *results, reads(x, start, size), size // length, length, count)


@prepares("CUMSUM", types="int8 int32 int64 float32")
def cumulative_sum(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, named, out = _operands(operator)
    require_one_type(x, out)
    require_shape(out, x.shape)
    axis = axis_of(ints_of(named, "axis", 1)[0], len(x.shape))
    zero, scaling = 0.0 if x.dtype.kind == "f" else 0, None
    if x.dtype == np.int8:
        require_quantized(x, out)
        multiplier = quantize_multiplier(x.scale / (2**scanning.CUMSUM_LIFT * out.scale))
        zero, scaling = x.zero_point, (*multiplier, out.zero_point, -128, 127)
    style = operator.options["exclusive"], operator.options["reverse"]
    for target, source, shape in _scans(x, out, axis, context):
        yield call(scanning.running_sums, target, source, shape, *style, zero, scaling)


def _operands(operator: Operator) -> list[Tensor]:
    x, named, out = operands(operator, 2)
    if x.dtype.name not in OPERATOR_TYPES[operator.kind].split():
        raise unsupported_types(x, out)
    return [x, named, out]


def _scans(x: Tensor, out: Tensor, axis: int, context: Lowering) -> Iterator[tuple[Region, Region, tuple]]:
    """Bands of the output and the input, each with its elements before, along and after the axis."""
    block = prod(x.shape[axis:])
    for start, count in context.bands(x, block) if x.size else ():
        target = writes(out, start * out.size // x.size, count * out.size // x.size)
        yield target, reads(x, start, count), (count // block, x.shape[axis], block // x.shape[axis])


def _is_scaled(kind: str, x: Tensor) -> bool:
    return kind in ("MEAN", "SUM") and x.dtype.itemsize < 4


def _reduction(kind: str, x: Tensor, out: Tensor, count: int) -> Reduction:
    if _is_scaled(kind, x):
        return _scaled_sum(x, out, count, count if kind == "MEAN" else 1)
    number = float if x.dtype.kind == "f" else int
    low, high = _bounds(x.dtype)
    if kind == "MEAN" and number is float:
        return Reduction(0.0, pooling.add, pooling.float_average, (-inf, inf), F32, 1)
    if kind == "MEAN":
        return Reduction(0, pooling.add, pooling.truncated_average, (), I64, 1)
    require_one_scale(x, out)
    start, combine = {
        "SUM": (0, pooling.add),
        "REDUCE_PROD": (1, pooling.times),
        "REDUCE_MAX": (low, pooling.larger),
        "REDUCE_ANY": (low, pooling.larger),
        "REDUCE_MIN": (high, pooling.smaller),
        "REDUCE_ALL": (high, pooling.smaller),
    }[kind]
    return Reduction(number(start), combine, pooling.unchanged, (), pointer_type(x.dtype), 1)


def _bounds(dtype: np.dtype) -> tuple:
    if dtype.kind == "b":
        return 0, 1
    bounds = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return bounds.min, bounds.max


def _scaled_sum(x: Tensor, out: Tensor, count: int, divisor: int) -> Reduction:
    """TFLM divides the multiplier, after shifting it up as far as the divisor allows."""
    require_quantized(x, out)
    multiplier, shift = quantize_multiplier(x.scale / out.scale)
    lift = min(divisor.bit_length() - 1, 31 + shift)
    factors = (multiplier << lift) // divisor, shift - lift, out.zero_point, *_bounds(out.dtype)
    return Reduction(int32(-x.zero_point * count), pooling.add, pooling.scaled, factors, I32, 1)
