"""AVERAGE_POOL_2D and MAX_POOL_2D."""

from collections.abc import Iterator

import numpy as np

from arenite.kernels import copying, pooling
from arenite.kernels.pooling import Pool, Reduction
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require, signature, unsupported_types
from .lowering import Lowering, prepares
from .scales import activation_range
from .steps import Step, call, reads, temporary, updates, writes
from .window import window_of

_MOST_TOTALS = 4  # held in registers


@prepares("AVERAGE_POOL_2D", "MAX_POOL_2D", types="int8 int16 float32")
def pool_2d(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = operands(operator, 1)
    if signature(x, out) not in ("int8 int8", "int16 int16", "float32 float32"):
        raise unsupported_types(x, out)
    require(x.shape, "its input is not a batch of images")
    channels = x.shape[-1]
    kernel = operator.options["filter_height"], operator.options["filter_width"]
    window = window_of(operator, x, out, kernel, channels)
    reduction = _reduction(operator, out)
    y, across = window.y, window.x
    if (
        out.size == channels
        and (y.kernel, across.kernel) == (y.size, across.size)
        and not y.padded + across.padded
    ):
        totals = x.dtype if operator.kind == "MAX_POOL_2D" or x.dtype.kind == "f" else np.dtype(np.int32)
        yield from reduce_pixels(x, out, reduction, totals, context)
        return
    shape = Pool(y.kernel, across.kernel, across.size, channels, _block(channels), y.padded or across.padded)
    for band in window.bands(x, out, 1, None):
        yield call(
            pooling.pool, band.out, band.rows, -across.before, shape, window.sweep(band.pixels, 1), reduction
        )


def reduce_pixels(
    x: Tensor, out: Tensor, reduction: Reduction, dtype: np.dtype, context: Lowering
) -> Iterator[Step]:
    """All pixels to one, taking each row in as it is made. The running totals are of `dtype`."""
    channels = out.size
    totals = temporary(channels, dtype)
    yield call(copying.fill, writes(totals), reduction.start, channels)
    for start, count in context.bands(x, channels) if context.options.rows else [(0, x.size)]:
        row = reads(x, start, count)
        yield call(
            pooling.accumulate_pixels,
            updates(totals),
            row,
            count // channels,
            channels,
            _block(channels),
            reduction,
        )
    yield call(pooling.conclude_totals, writes(out), reads(totals), channels, x.size // channels, reduction)


def _block(channels: int) -> int:
    return max(n for n in range(1, _MOST_TOTALS + 1) if channels % n == 0)


def _reduction(operator: Operator, out: Tensor) -> Reduction:
    low, high = activation_range(operator, out)
    if operator.kind == "MAX_POOL_2D":
        return Reduction(low, pooling.larger, pooling.at_most, (high,))
    if out.dtype.kind == "f":
        return Reduction(0.0, pooling.add, pooling.float_average, (low, high))
    return Reduction(0, pooling.add, pooling.rounded_average, (low, high))
