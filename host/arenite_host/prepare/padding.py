"""Operators that add a margin to a tensor, and those that trade space for batches."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

import numpy as np

from arenite_host.model.graph import Operator, Tensor

from .axes import ints_of, margins_of
from .checks import operands, optional, require, require_shape
from .lowering import Lowering, prepares
from .moves import Move, filled, move_steps, places, scalar, section
from .steps import Step

_MOST_PHASES = 4096  # elements of a block, each of which takes moves of its own


@prepares("PAD", "PADV2")
def pad(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out, margins = _padded(operator)
    value = optional(operator, 2) or _zero(out)
    require(value.size == 1, "its padding value is not a scalar")
    return move_steps(
        _framed(out, places(out), x, places(x), [before for before, _ in margins], value), context
    )


@prepares("MIRROR_PAD")
def mirror_pad(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out, margins = _padded(operator)
    edge = int(operator.options["mode"] == "REFLECT")  # which leaves the outermost element out
    axes = []
    for length, (before, after) in zip(x.shape, margins, strict=True):
        require(max(before, after) <= max(length - edge, 0), "its padding is wider than its input")
        end = before + length
        sides = [
            (slice(0, before), slice(edge - 1 + before - length, edge - 1 - length, -1)),
            (slice(before, end), slice(None)),
            (slice(end, end + after), slice(-1 - edge, -1 - edge - after, -1)),
        ]
        axes.append([(to, of) for to, of in sides if to.stop > to.start])
    target, source = places(out), places(x)
    return move_steps(
        (
            Move(out, section(target, (to for to, _ in corner)), x, section(source, (of for _, of in corner)))
            for corner in product(*axes)
        ),
        context,
    )


@prepares("SPACE_TO_BATCH_ND")
def space_to_batch(operator: Operator, context: Lowering) -> Iterator[Step]:
    """Pads with the zero point, as LiteRT does. TFLM pads with a value that it never sets."""
    x, block, paddings, out = operands(operator, 3)
    zero = _zero(out)
    phases = _phases(x, out, block, paddings)
    return move_steps(
        (move for spread, batch, before in phases for move in _framed(out, batch, x, spread, before, zero)),
        context,
    )


@prepares("BATCH_TO_SPACE_ND")
def batch_to_space(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, block, crops, out = operands(operator, 3)
    phases = _phases(out, x, block, crops)
    return move_steps(
        (
            Move(out, spread, x, section(batch, _inner(before, spread.shape)))
            for spread, batch, before in phases
        ),
        context,
    )


def _padded(operator: Operator) -> tuple[Tensor, Tensor, list[tuple[int, int]]]:
    x, paddings, out = operands(operator, 2)
    margins = margins_of(paddings, "padding", len(x.shape))
    require_shape(out, [length + sum(margin) for length, margin in zip(x.shape, margins, strict=True)])
    return x, out, margins


def _zero(out: Tensor) -> Tensor:
    return scalar(out.zero_point if out.dtype.itemsize == 1 else 0, out)


def _inner(before: Sequence[int], shape: Sequence[int]) -> list[slice]:
    return [slice(start, start + length) for start, length in zip(before, shape, strict=True)]


def _framed(
    out: Tensor, to: np.ndarray, x: Tensor, of: np.ndarray, before: Sequence[int], value: Tensor
) -> Iterator[Move]:
    """`of` in the middle of `to`, and the value all around."""
    inner = _inner(before, of.shape)
    yield Move(out, section(to, inner), x, of)
    for axis, middle in enumerate(inner):
        for side in (slice(middle.start), slice(middle.stop, None)):
            yield filled(out, to[(*inner[:axis], side)], value)


def _phases(
    space: Tensor, batched: Tensor, block: Tensor, margins: Tensor
) -> Iterator[tuple[np.ndarray, np.ndarray, list[int]]]:
    """For each place in a block: those elements of `space`, their batches, and the margin before them there."""
    steps = ints_of(block, "block shape")
    require(len(steps) < len(space.shape), "its block has too many axes")
    require(min(steps, default=0) > 0 and prod(steps) <= _MOST_PHASES, "its block is empty or too large")
    sides = margins_of(margins, "margin", len(steps))
    lengths = [length + sum(side) for length, side in zip(space.shape[1:], sides, strict=False)]
    require(
        not any(n % step for n, step in zip(lengths, steps, strict=True)), "its blocks do not fill its axes"
    )
    batches, rest = space.shape[0], space.shape[1 + len(steps) :]
    blocks = (length // step for length, step in zip(lengths, steps, strict=True))
    require_shape(batched, (batches * prod(steps), *blocks, *rest), "batch")
    spread, stacked = places(space), places(batched)
    for number, phase in enumerate(product(*map(range, steps))):
        starts = [divmod(at - side[0], step) for at, side, step in zip(phase, sides, steps, strict=True)]
        picked = (slice(first, None, step) for (_, first), step in zip(starts, steps, strict=True))
        before = [0, *(-skipped for skipped, _ in starts), *(0 for _ in rest)]
        yield spread[(slice(None), *picked)], stacked[number * batches : (number + 1) * batches], before
