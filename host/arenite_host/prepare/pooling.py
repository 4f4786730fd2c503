"""Pools over a window."""

from collections.abc import Iterator

import numpy as np

from arenite.kernels import pooling
from arenite.kernels.language import F32, I32
from arenite.kernels.pooling import Pool, Reduction
from arenite_host.model.graph import Operator, Tensor

from .axes import require_one_type
from .checks import operands, require, unsupported_types
from .lowering import OPERATOR_TYPES, Lowering, prepares
from .scales import activation_range
from .steps import Step, call
from .totals import block_of, in_lanes, reduce_steps
from .types import pointer_type
from .window import window_of


@prepares("AVERAGE_POOL_2D", "MAX_POOL_2D", types="int8 uint8 int16 float32")
@prepares("L2_POOL_2D", types="float32")
def pool_2d(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = operands(operator, 1)
    require_one_type(x, out)
    if x.dtype.name not in OPERATOR_TYPES[operator.kind].split():
        raise unsupported_types(x, out)
    require(x.shape, "its input is not a batch of images")
    channels = x.shape[-1]
    kernel = operator.options["filter_height"], operator.options["filter_width"]
    window = window_of(operator, x, out, kernel, channels)
    reduction = _reduction(operator, out)
    y, across = window.y, window.x
    padded = y.padded or across.padded
    if (y.kernel, across.kernel) == (y.size, across.size) and not padded:
        yield from reduce_steps(x, out, {1, 2}, reduction, context)
        return
    reduction = in_lanes(reduction, channels, context)
    shape = Pool(y.kernel, across.kernel, across.size, channels, block_of(channels, reduction), padded)
    for band in window.bands(x, out, 1, None):
        yield call(
            pooling.pool, band.out, band.rows, -across.before, shape, window.sweep(band.pixels, 1), reduction
        )


def _reduction(operator: Operator, out: Tensor) -> Reduction:
    low, high = activation_range(operator, out)
    if operator.kind == "MAX_POOL_2D":
        if out.dtype.kind != "f" and high == np.iinfo(out.dtype).max:
            return Reduction(low, pooling.larger, pooling.unchanged, (), pointer_type(out.dtype), 1)
        return Reduction(low, pooling.larger, pooling.at_most, (high,), pointer_type(out.dtype), 1)
    if operator.kind == "L2_POOL_2D":
        return Reduction(0.0, pooling.add_square, pooling.root_of_average, (low, high), F32, 1)
    if out.dtype.kind == "f":
        return Reduction(0.0, pooling.add, pooling.float_average, (low, high), F32, 1)
    return Reduction(0, pooling.add, pooling.rounded_average, (low, high), I32, 1)
