"""Arithmetic on two tensors or more."""

from collections.abc import Callable, Iterator

import numpy as np

from arenite.kernels import arithmetic, elementwise, float_math
from arenite.kernels.fixed_point import Scale, scaled
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require, require_shape, unsupported_types
from .line_fitting import fit_line
from .lowering import Lowering, prepares
from .mapping import Guard
from .scales import activation_range, reach, scale_for, stored_range
from .steps import Step, call, reads, writes
from .tables import Formula, is_quantized, maps, require_one_type, whole_range

_TYPES = "int8 uint8 int16 int32 int64 float32"
_LIFTS = {1: 20, 2: 15}  # by the bytes of an element: the bits by which a sum's terms are made finer


@maps("ADD", "SUB", inputs=2, types=_TYPES)
def add(operator: Operator, a: Tensor, b: Tensor, out: Tensor) -> Formula:
    adds = operator.kind == "ADD"
    operation = arithmetic.add if adds else arithmetic.subtract
    if not is_quantized(a, b, out):
        # TFLM ignores the activation of an int32 ADD.
        return Formula(operation) if adds and out.dtype == np.int32 else _activated(operation, operator, out)
    lift, common = _LIFTS[out.dtype.itemsize], 2 * max(a.scale, b.scale)
    terms = tuple(term(x, lift, x.scale / common) for x in (a, b))
    scale = scale_for(common / (2**lift * out.scale), max(reach(a), reach(b)) << lift)
    require(scale.shift <= 0, "its output's scale is far finer than its inputs'")
    limits = activation_range(operator, out)
    if out.dtype == np.int8 and min(a.size, b.size) > 1:
        results = _every_sum(operation, terms, scale) + out.zero_point
        slopes = a.scale / out.scale, operation(0, b.scale / out.scale)
        if line := fit_line(results, slopes, limits):
            return Formula(arithmetic.linear, line, general=Formula(arithmetic.linear, line))
    return Formula(
        arithmetic.combine_quantized, (operation, terms, scale, (out.zero_point, *limits)), unroll=2
    )


def term(x: Tensor, lift: int, real: float) -> tuple:
    return x.zero_point, lift, scale_for(real, reach(x) << lift)


def _every_sum(operation: Callable, terms: tuple, scale: Scale) -> np.ndarray:
    """By both int8 inputs, before the output's zero point and limits."""
    a, b = (
        np.array([scaled((x - zero) << lift, own) for x in range(-128, 128)]) for zero, lift, own in terms
    )
    high = (operation(a[:, None], b) * scale.multiplier + 2**30) >> 31
    return np.sign(high) * ((abs(high) + (1 << -scale.shift >> 1)) >> -scale.shift)


def _activated(operation: Callable, operator: Operator, out: Tensor, guard: Guard | None = None) -> Formula:
    """For floats and plain ints."""
    limits = activation_range(operator, out)
    if out.dtype == np.int64:
        require(limits == stored_range(out, None, None), "it has an activation on int64")
        return Formula(operation)
    if out.dtype.kind != "f":
        return Formula(arithmetic.limit_int, (operation, *limits), guard)
    if limits == stored_range(out, None, None):
        return Formula(arithmetic.keep_finite, (operation,))
    return Formula(arithmetic.limit_float, (operation, *limits), unroll=2)


@maps("MUL", inputs=2, types=_TYPES)
def multiply(operator: Operator, a: Tensor, b: Tensor, out: Tensor) -> Formula:
    require_one_type(a, b, out)
    # The converter gives a constant of zeros, such as an LSTM's first state, a scale of 0.
    if not is_quantized(
        *(x for x in (a, b) if x.data is None or x.data.any() or x.scale or x.zero_point), out
    ):
        return _activated(arithmetic.multiply, operator, out)
    require(reach(a) * reach(b) < 2**31, "its int16 inputs have zero points")
    scale = scale_for(a.scale * b.scale / out.scale, reach(a) * reach(b))
    result = out.zero_point, *activation_range(operator, out)
    zeros = a.zero_point, b.zero_point
    general = Formula(arithmetic.multiply_by_any_scale, (*zeros, scale.multiplier, scale.shift, *result))
    return Formula(arithmetic.multiply_quantized, (zeros, scale, result), general=general)


def _nonzero(zero: int = 0) -> Guard:
    return Guard(elementwise.equal, (zero,), "division by zero")


@maps("DIV", inputs=2, types="int8 int32 float32")
def divide(operator: Operator, a: Tensor, b: Tensor, out: Tensor) -> Formula:
    """Floats divided by zero give the largest float or NaN, as in TFLM."""
    if not is_quantized(a, b, out):
        operation = float_math.divide if out.dtype.kind == "f" else arithmetic.divide_ints
        return _activated(operation, operator, out, _nonzero())
    scale = scale_for(a.scale / (b.scale * out.scale), 2**31)
    factors = (a.zero_point, b.zero_point), scale, (out.zero_point, *activation_range(operator, out))
    return Formula(arithmetic.divide_quantized, factors, _nonzero(b.zero_point), unroll=1)


@maps("FLOOR_DIV", inputs=2, types="int32 float32")
def floor_divide(operator: Operator, a: Tensor, b: Tensor, out: Tensor) -> Formula:
    require_one_type(a, b, out)
    function = arithmetic.floor_divide if out.dtype.kind == "f" else arithmetic.floor_divide_ints
    return Formula(function, guard=_nonzero(), unroll=1)


@maps("FLOOR_MOD", inputs=2, types="int32 float32")
def floor_remainder(operator: Operator, a: Tensor, b: Tensor, out: Tensor) -> Formula:
    require_one_type(a, b, out)
    if out.dtype.kind == "f":
        return Formula(float_math.floor_remainder, unroll=1)
    return Formula(arithmetic.floor_remainder_ints, guard=_nonzero(), unroll=1)


@maps("POW", inputs=2, types="float32")
def power(operator: Operator, a: Tensor, b: Tensor, out: Tensor) -> Formula:
    require_one_type(a, b, out)
    return Formula(float_math.power, unroll=1)


@maps("MAXIMUM", "MINIMUM", inputs=2, types="int8 uint8 int16 int32 int64 float32")
def extreme(operator: Operator, a: Tensor, b: Tensor, out: Tensor) -> Formula:
    """Of stored values, whatever their scales."""
    require_one_type(a, b, out)
    return Formula(elementwise.larger if operator.kind == "MAXIMUM" else elementwise.smaller)


@maps("SQUARED_DIFFERENCE", inputs=2, types="int8 int16 int32 float32")
def squared_difference(operator: Operator, a: Tensor, b: Tensor, out: Tensor) -> Formula:
    if not is_quantized(a, b, out):
        return Formula(arithmetic.squared_difference)
    lift, common = 7 if out.dtype == np.int8 else 0, 2 * max(a.scale, b.scale)
    terms = tuple(term(x, lift, x.scale / common) for x in (a, b))
    scale = scale_for(common**2 / (4**lift * out.scale), (max(reach(a), reach(b)) + 1 << lift) ** 2)
    factors = arithmetic.squared_difference, terms, scale, whole_range(out)
    return Formula(arithmetic.combine_quantized, factors, unroll=2)


@prepares("ADD_N", types="int8 float32")
def add_all(operator: Operator, context: Lowering) -> Iterator[Step]:
    *inputs, out = operands(operator, max(len(operator.inputs), 2))
    first, finish = inputs[0], None
    if first.dtype.name not in ("int8", "float32"):
        raise unsupported_types(*inputs, out)
    for x in inputs:
        require_shape(x, out.shape, "input")
        require((x.scale, x.zero_point) == (first.scale, first.zero_point), "its inputs differ in scale")
    if is_quantized(*inputs, out):
        # TFLM takes the zero point off once more than there are inputs.
        zero, lift = (len(inputs) + 1) * first.zero_point, _LIFTS[1] - 1
        scale = scale_for(first.scale / (2**lift * out.scale), (len(inputs) + 1) * reach(first) << lift)
        finish = zero, lift, scale, whole_range(out)
    for start, count in context.bands(first):
        regions = tuple(reads(x, start, count) for x in inputs)
        yield call(arithmetic.add_all, writes(out, start, count), regions, count, finish)
