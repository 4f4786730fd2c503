"""Operators that reorder or repeat the elements of one tensor."""

from collections.abc import Iterator

import numpy as np

from arenite_host.model.graph import Operator

from .axes import axis_of, ints_of, require_layout
from .checks import operands, require, require_shape
from .lowering import Lowering, prepares
from .moves import Move, filled, move_steps, places, rearranged, scalar
from .steps import Step


@prepares("TRANSPOSE")
def transpose(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, named, out = operands(operator, 2)
    order = [axis_of(axis, len(x.shape)) for axis in ints_of(named, "permutation", len(x.shape))]
    require(len(set(order)) == len(order), "its permutation names an axis twice")
    return move_steps([rearranged(out, x, places(x).transpose(order))], context)


@prepares("REVERSE_V2")
def reverse(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, named, out = operands(operator, 2)
    axes = {axis_of(axis, len(x.shape)) for axis in ints_of(named, "axis")}
    return move_steps([rearranged(out, x, np.flip(places(x), tuple(axes)) if axes else places(x))], context)


@prepares("BROADCAST_TO")
def broadcast(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, _, out = operands(operator, 2)
    pairs = zip(reversed(x.shape), reversed(out.shape), strict=False)
    require(
        len(x.shape) <= len(out.shape) and all(own in (1, wanted) for own, wanted in pairs),
        "its input does not broadcast to its output",
    )
    return move_steps([Move(out, places(out), x, places(x))], context)


@prepares("TILE")
def tile(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, multiples, out = operands(operator, 2)
    axes = list(zip(ints_of(multiples, "multiples", len(x.shape)), x.shape, strict=True))
    require_layout(out, [repeats * length for repeats, length in axes])
    if out.size:
        to = places(out).reshape([n for axis in axes for n in axis])
        of = places(x).reshape([n for length in x.shape for n in (1, length)])
        yield from move_steps([Move(out, to, x, of)], context)


@prepares("SPACE_TO_DEPTH", "DEPTH_TO_SPACE")
def fold_blocks(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = operands(operator, 1)
    wide, deep = (x, out) if operator.kind == "SPACE_TO_DEPTH" else (out, x)
    block = operator.options["block_size"]
    require(len(deep.shape) == 4 and deep.size and block > 0, "it needs images and a positive block size")
    batches, height, width, depth = deep.shape
    require(depth % block**2 == 0, "its channels do not divide into blocks")
    require_shape(wide, (batches, height * block, width * block, depth // block**2), "image")
    # A move for each row of a block, so that no step needs two rows of the image side by side.
    wide_rows = places(wide).reshape(batches, height, block, width, -1)
    deep_rows = places(deep).reshape(batches, height, width, block, -1)
    pairs = [(wide_rows[:, :, row], deep_rows[:, :, :, row]) for row in range(block)]
    return move_steps(
        (Move(out, packed, x, row) if x is wide else Move(out, row, x, packed) for row, packed in pairs),
        context,
    )


@prepares("FILL")
def fill(operator: Operator, context: Lowering) -> Iterator[Step]:
    dims, value, out = operands(operator, 2)
    require_layout(out, ints_of(dims, "shape"))
    require(value.size == 1, "its value is not a scalar")
    return move_steps([filled(out, places(out), value)], context)


@prepares("ZEROS_LIKE")
def zeros_like(operator: Operator, context: Lowering) -> Iterator[Step]:
    """Stored zeros, whatever the zero point, as in TFLM."""
    x, out = operands(operator, 1)
    require_layout(out, x.shape)
    return move_steps([filled(out, places(out), scalar(0, out))], context)
