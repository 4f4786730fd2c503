"""ADD."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from arenite.kernels import elementwise
from arenite.kernels.fixed_point import rescale
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require, require_quantized, signature, unsupported_types
from .lowering import Lowering, prepares
from .mapping import map_steps
from .scales import activation_range, quantize_multiplier
from .steps import Step

_INT8_LIFT = 20
_INT8_VALUES = np.arange(-128, 128)


@prepares("ADD")
def add(operator: Operator, context: Lowering) -> Iterator[Step]:
    a, b, out = operands(operator, 2)
    if signature(a, b, out) != "int8 int8 int8":
        raise unsupported_types(a, b, out)
    require_quantized(a, b, out)
    function, factors = _int8_sum(a, b, out, activation_range(operator, out))
    return map_steps(function, (a, b), out, factors, context)


def _int8_sum(a: Tensor, b: Tensor, out: Tensor, limits: tuple) -> tuple[Callable, tuple]:
    common = 2 * max(a.scale, b.scale)
    first, second = ((x.zero_point, *quantize_multiplier(x.scale / common)) for x in (a, b))
    result = out.zero_point, *quantize_multiplier(common / (2**_INT8_LIFT * out.scale))
    require(result[2] <= 0, "its output's scale is a million times finer than its inputs'")

    a_terms, b_terms = (
        np.array([rescale((x - zero) << _INT8_LIFT, multiplier, shift) for x in range(-128, 128)])
        for zero, multiplier, shift in (first, second)
    )
    sums = _rescale_array(a_terms[:, None] + b_terms, *result[1:]) + out.zero_point
    if line := _fit_line(sums.clip(*limits), a.scale / out.scale, b.scale / out.scale, limits):
        return elementwise.linear, (*line, *limits)
    return elementwise.add_exactly, (first, second, _INT8_LIFT, result, *limits)


def _rescale_array(x: np.ndarray, multiplier: int, shift: int) -> np.ndarray:
    high = (x * multiplier + 2**30) >> 31
    return np.sign(high) * ((abs(high) + (1 << -shift >> 1)) >> -shift)


def _fit_line(results: np.ndarray, a_slope: float, b_slope: float, limits: tuple) -> tuple[int, ...] | None:
    """Factors with which `elementwise.linear` gives exactly these results, by a and b, if any do."""
    reach = 255 * (abs(a_slope) + abs(b_slope)) + 130
    drop = int(31 - np.log2(reach))
    if drop < 8:
        return None
    above_low, below_high = results > limits[0], results < limits[1]
    if not (above_low.any() and below_high.any()):
        return None
    for a_nudge, b_nudge in product((0, 1, -1), repeat=2):
        a_weight, b_weight = round(a_slope * 2**drop) + a_nudge, round(b_slope * 2**drop) + b_nudge
        # Each pair of inputs allows the offset a range, open at the end at which its result is clamped.
        floors = (results << drop) - (a_weight * _INT8_VALUES[:, None] + b_weight * _INT8_VALUES)
        offset = int(floors[above_low].max())
        fits = 128 * (abs(a_weight) + abs(b_weight)) + abs(offset) < 2**31
        if fits and offset < floors[below_high].min() + (1 << drop):
            return a_weight, b_weight, offset, drop
    return None
