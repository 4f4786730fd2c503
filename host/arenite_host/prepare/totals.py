"""Steps that reduce a tensor over some of its axes, by rows."""

from collections.abc import Collection, Iterator
from itertools import groupby
from math import prod

import numpy as np

from arenite.kernels import pooling
from arenite.kernels.language import I8
from arenite.kernels.pooling import Axes, Reduction
from arenite_host.model.graph import Tensor

from .lowering import Lowering
from .steps import Step, call, reads, temporary, writes

_MOST_TOTALS = 4  # held in registers
_LANES = 4


def reduce_steps(
    x: Tensor, out: Tensor, axes: Collection[int], reduction: Reduction, context: Lowering
) -> Iterator[Step]:
    """`x` has elements. If its outermost axis is reduced, running totals take each row in as it is made."""
    lengths = [(axis in axes, length) for axis, length in enumerate(x.shape) if length > 1]
    groups = [(flag, prod(n for _, n in own)) for flag, own in groupby(lengths, lambda pair: pair[0])]
    (accumulates, length), *inner = groups or [(False, 1)]
    line, count = x.size // length, x.size // out.size
    if inner and not inner[-1][0]:
        reduction = in_lanes(reduction, inner[-1][1], context)
    totals = temporary(out.size, reduction.kind.code)
    bands = list(context.bands(x, line))
    if accumulates and not _pays_to_accumulate(x, totals.nbytes + bands[0][1] * x.dtype.itemsize, context):
        bands = [(0, x.size)]
    running = reduction._replace(conclude=pooling.unchanged, factors=())
    for start, size in bands:
        loops = _axes([(accumulates, size // line), *inner], reduction)
        earlier = reads(totals) if accumulates and start else None
        if not accumulates:
            target, own = writes(out, start // count, size // count), reduction
        elif start + size < x.size:
            target, own = writes(totals), running
        else:
            target, own = writes(out), reduction
        yield call(pooling.reduce_axes, target, earlier, reads(x, start, size), count, loops, own)


def in_lanes(reduction: Reduction, channels: int, context: Lowering) -> Reduction:
    """The largest int8s, four to a word, on a target that has instructions for that."""
    processor = context.target.processor
    if (
        (reduction.combine, reduction.kind) != (pooling.larger, I8)
        or channels < _LANES
        or not (processor and pooling.larger_lanes in processor.primitives)
    ):
        return reduction
    start, *highs = (
        int(np.full(_LANES, n, np.int8).view(np.int32)[0]) for n in (reduction.start, *reduction.factors)
    )
    conclude = pooling.lanes_at_most if highs else pooling.unchanged
    return Reduction(start, pooling.larger_lanes, conclude, tuple(highs), I8, _LANES)


def block_of(channels: int, reduction: Reduction) -> int:
    """Words of lanes may overlap, since a maximum can be taken twice. Other blocks divide the channels."""
    totals = -(-channels // reduction.lanes)
    most = min(_MOST_TOTALS, channels // reduction.lanes)
    return max(n for n in range(1, most + 1) if totals % n == 0)


def _pays_to_accumulate(x: Tensor, nbytes: int, context: Lowering) -> bool:
    is_fed = context.options.feed_rows and context.home(x)[0] in context.model.main.inputs
    return context.options.rows and (is_fed or context.is_made_in_rows(x)) and nbytes < x.nbytes


def _axes(groups: list[tuple[bool, int]], reduction: Reduction) -> Axes:
    """`groups` lists (is reduced, length), outermost first."""
    channels = 1 if groups[-1][0] else groups.pop()[1]
    kept, reduced = [], []
    stride = outputs = channels
    for is_reduced, length in reversed(groups):
        if is_reduced:
            reduced.append((length, stride))
        else:
            kept.append((length, stride, outputs))
            outputs *= length
        stride *= length
    return Axes(tuple(kept[::-1]), tuple(reduced[::-1]) or ((1, 0),), channels, block_of(channels, reduction))
