"""Comparisons, logic and selection."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from arenite.kernels import arithmetic, elementwise
from arenite_host.model.graph import Operator, Tensor

from .arithmetic import term
from .axes import axis_of, ints_of, require_indices
from .checks import operands, require, require_quantized, require_shape
from .lowering import Lowering, prepares
from .mapping import map_steps
from .reshape import copy_step
from .steps import Step
from .tables import Formula, formula_steps, maps, require_one_type
from .types import has_pointer

_COMPARISONS = {
    "EQUAL": elementwise.equal,
    "NOT_EQUAL": elementwise.not_equal,
    "LESS": elementwise.less,
    "LESS_EQUAL": elementwise.less_equal,
    "GREATER": elementwise.greater,
    "GREATER_EQUAL": elementwise.greater_equal,
}
_COMPARISON_LIFT = 8
_INT16_LIFT = 13
_TYPES = "bool int8 uint8 int16 int32 int64 float32"


@maps(*_COMPARISONS, inputs=2, types=_TYPES)
def compare(operator: Operator, a: Tensor, b: Tensor, out: Tensor) -> Formula:
    require_one_type(a, b)
    require(out.dtype == bool, "its output is not bool")
    comparison = _COMPARISONS[operator.kind]
    alike = a.dtype == np.int16 and (a.scale, a.zero_point) == (b.scale, b.zero_point)
    if a.dtype.name not in ("int8", "uint8", "int16") or not (a.scale and b.scale) or alike:
        return Formula(comparison)
    require_quantized(a, b)
    lift, unit = (_INT16_LIFT, max(a.scale, b.scale)) if a.dtype == np.int16 else (_COMPARISON_LIFT, 1)
    terms = [term(x, lift, x.scale / unit) for x in (a, b)]
    return Formula(arithmetic.on_common_scale, (comparison, *terms), unroll=2)


@maps("LOGICAL_AND", "LOGICAL_OR", inputs=2, types="bool")
def connect(operator: Operator, a: Tensor, b: Tensor, out: Tensor) -> Formula:
    require_one_type(a, b, out)
    return Formula(elementwise.both if operator.kind == "LOGICAL_AND" else elementwise.either)


@maps("LOGICAL_NOT", types="bool")
def invert(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    require_one_type(x, out)
    return Formula(elementwise.equal, (0,))


@maps("SELECT_V2", inputs=3, types=_TYPES)
def select(operator: Operator, condition: Tensor, a: Tensor, b: Tensor, out: Tensor) -> Formula:
    require_one_type(a, b, out)
    require(condition.dtype == bool, "its condition is not bool")
    return Formula(elementwise.select)


@prepares("SELECT", types=_TYPES)
def select_by_first_axis(operator: Operator, context: Lowering) -> Iterator[Step]:
    """Unlike in SELECT_V2, a condition with one axis lies along the first."""
    condition, a, b, out = operands(operator, 3)
    if len(condition.shape) == 1 < len(out.shape):
        column = Tensor(condition.name, condition.shape + (1,) * (len(out.shape) - 1), condition.dtype)
        if not context.view(column, condition):
            yield copy_step(column, condition)
        condition = column
    yield from formula_steps(replace(operator, kind="SELECT_V2", inputs=(condition, a, b)), context)


@prepares("ONE_HOT", types="int32 int64")
def one_hot(operator: Operator, context: Lowering) -> Iterator[Step]:
    indices, depth, on, off, out = operands(operator, 4)
    require_indices(indices, "index")
    require_one_type(on, off, out)
    require(on.size == off.size == 1 and has_pointer(out.dtype), "its values are not two numbers")
    axis, (classes,) = axis_of(operator.options["axis"], len(indices.shape) + 1), ints_of(depth, "depth", 1)
    require_shape(out, (*indices.shape[:axis], classes, *indices.shape[axis:]))
    ones = (1,) * (len(indices.shape) - axis)
    numbers = np.arange(classes, dtype=indices.dtype).reshape(-1, *ones)
    spread = Tensor(indices.name, (*indices.shape[:axis], 1, *indices.shape[axis:]), indices.dtype)
    if not context.view(spread, indices):
        yield copy_step(spread, indices)
    inputs = spread, Tensor("classes", numbers.shape, numbers.dtype, data=numbers), on, off
    yield from map_steps(elementwise.select_if_equal, inputs, out, (), context)
