"""Operators that pick slices of a tensor by index."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from arenite.kernels import indexed
from arenite.kernels.indexed import Selection
from arenite.kernels.strided import Box
from arenite_host.model.graph import Operator, Tensor

from .axes import axis_of, ints_of, require_indices, require_layout, require_one_type
from .checks import operands, require, signature
from .lowering import Lowering, prepares
from .moves import box_of, move_steps, places, rearranged, section
from .steps import Step, call, constant, reads, writes


@prepares("GATHER")
def gather(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, indices, out = operands(operator, 2)
    axis = axis_of(operator.options["axis"], len(x.shape))
    shared = operator.options["batch_dims"]
    shared += len(indices.shape) if shared < 0 else 0
    require(
        0 <= shared <= min(axis, len(indices.shape)) and x.shape[:shared] == indices.shape[:shared],
        "its input and its indices differ in their batch axes",
    )
    require_layout(out, (*x.shape[:axis], *indices.shape[shared:], *x.shape[axis + 1 :]))
    _check_indices(indices, x.shape[axis : axis + 1])
    if indices.data is not None and indices.size == 1:
        only = section(places(x), [*[slice(None)] * axis, *ints_of(indices, "index")])
        return move_steps([rearranged(out, x, only)], context)
    return _take_steps(out, x, indices, range(axis, axis + 1), prod(x.shape[:shared]), context)


@prepares("GATHER_ND")
def gather_nd(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, indices, out = operands(operator, 2)
    require(
        indices.shape and 0 < indices.shape[-1] <= len(x.shape), "its indices do not match its input's axes"
    )
    depth = indices.shape[-1]
    require_layout(out, (*indices.shape[:-1], *x.shape[depth:]))
    _check_indices(indices, x.shape[:depth])
    return _take_steps(out, x, indices, range(depth), 1, context)


@prepares("EMBEDDING_LOOKUP")
def embedding_lookup(operator: Operator, context: Lowering) -> Iterator[Step]:
    indices, table, out = operands(operator, 2)
    require(table.shape, "its table is a scalar")
    require_layout(out, (*indices.shape, *table.shape[1:]))
    _check_indices(indices, table.shape[:1])
    if signature(table, out) != "int8 float32":
        yield from _take_steps(out, table, indices, range(1), 1, context)
        return
    rows, columns, stored = table.shape[0], prod(table.shape[1:]), table.quantization
    require(stored and not stored.zero_points.any(), "its table is not quantised around zero")
    assert stored
    per_row = stored.scales.size > 1
    require(not per_row or (stored.axis, stored.scales.size) == (0, rows), "its scales are not one a row")
    for start, count in context.bands(out, columns) if out.size else ():
        yield call(
            indexed.take_dequantized,
            writes(out, start, count),
            reads(table),
            reads(indices, start // columns, count // columns),
            count // columns,
            constant(stored.scales),
            (rows, columns, per_row),
            fault=_outside([rows]),
        )


def slice_box(size: int, like: Tensor, context: Lowering) -> Box:
    """For `take`, whose slices are `size` elements."""
    itemsize = like.dtype.itemsize
    return box_of([size], [1], [1], itemsize, [size * itemsize], context)


def _check_indices(indices: Tensor, lengths: Sequence[int]) -> None:
    require_indices(indices, "index")
    require(all(lengths) or not indices.size, "it picks from an empty axis")
    if indices.data is not None:
        known = indices.data.reshape(-1, len(lengths))
        require(np.all((known >= 0) & (known < lengths)), _outside(lengths))


def _outside(lengths: Sequence[int]) -> str:
    return f"an index is negative, or not below {' by '.join(map(str, lengths))}"


def _take_steps(
    out: Tensor, x: Tensor, indices: Tensor, axes: range, batches: int, context: Lowering
) -> Iterator[Step]:
    """The indices choose along `axes`. Each of the batches has indices of its own."""
    require_one_type(x, out)
    if not out.size:
        return
    itemsize, lengths = x.dtype.itemsize, x.shape[axes.start : axes.stop]
    block, size = prod(x.shape[axes.start :]), prod(x.shape[axes.stop :])
    blocks, count = x.size // block // batches, indices.size // len(axes) // batches
    strides = tuple((x.shape[axis], prod(x.shape[axis + 1 :]) * itemsize) for axis in axes)

    def step(first_block: int, block_count: int, first: int, taken: int) -> Step:
        return call(
            indexed.take,
            writes(out, (first_block * count + first) * size, block_count * taken * size),
            reads(x, first_block * block, block_count * block),
            reads(indices, (first_block // blocks * count + first) * len(axes), taken * len(axes)),
            Selection(block_count, block * itemsize, taken, strides),
            slice_box(size, x, context),
            fault=_outside(lengths),
        )

    if batches > 1:
        yield from (step(batch * blocks, blocks, 0, count) for batch in range(batches))
    elif blocks > 1:
        yield from (step(start // block, n // block, 0, count) for start, n in context.bands(x, block))
    else:
        yield from (step(0, 1, start // size, n // size) for start, n in context.bands(out, size))
