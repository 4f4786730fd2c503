"""A plan as rectangles of offset against time. Time 0 is before the first step, and step n is time n + 1."""

from dataclasses import dataclass

import numpy as np

from arenite_host.memory.plan import MemoryPlan
from arenite_host.model.graph import Operator, Tensor


@dataclass(frozen=True)
class Block:
    """Bytes of a tensor in the head, from time `first` to time `last`."""

    tensor: Tensor
    offset: int
    size: int
    first: int
    last: int


def blocks_of(plan: MemoryPlan) -> list[Block]:
    return [
        Block(tensor, offset + piece.start, piece.size, piece.first, piece.last)
        for tensor, buffer, offset in zip(plan.tensors, plan.buffers, plan.buffer_offsets, strict=True)
        for piece in buffer.pieces
    ]


def operators_by_time(plan: MemoryPlan) -> list[Operator | None]:
    layers = plan.pieces.program.layers
    return [None, *(layers[plan.pieces.layer_of[step]].operator for step in plan.order), None]


def live_bytes(plan: MemoryPlan) -> np.ndarray:
    """Of the head, at each time."""
    change = np.zeros(len(plan.order) + 3, int)
    for block in blocks_of(plan):
        change[block.first] += block.size
        change[block.last + 1] -= block.size
    return change.cumsum()[:-1]
