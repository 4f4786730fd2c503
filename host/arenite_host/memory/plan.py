"""The memory plan: an order for the steps, and a place in the arena for every piece of every tensor."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from arenite.layout import ALIGNMENT, STAMP, align_down, align_up
from arenite_host.model.graph import Tensor
from arenite_host.prepare.steps import Region, Step, reads
from arenite_host.schedule.pieces import Pieces
from arenite_host.schedule.runs import Runs

from .placement import extent, place
from .problem import Buffer, Piece


@dataclass(frozen=True)
class MemoryPlan:
    pieces: Pieces
    runs: list[tuple[int, int]]
    order: list[int]  # of `pieces.steps`
    buffers: list[Buffer]  # time 0 is before the first step
    tensors: list[Tensor]  # that the buffers are parts of
    buffer_offsets: list[int]
    piece_offsets: list[int]
    state_offsets: dict[Tensor, int]
    head_bytes: int
    state_bytes: int

    @property
    def steps(self) -> list[Step]:
        return [self.pieces.steps[number] for number in self.order]

    def offset(self, region: Region) -> int:
        """In the head, or for a variable in the state."""
        home, start = self.pieces.program.home(region.tensor)
        if home.variable:
            return self.state_offsets[home] + start + region.start
        if not region.size:
            return 0
        piece = self.pieces.of(region).start
        return self.piece_offsets[piece] + start + region.start - self.pieces.spans[piece].start


def state_layout(variables: tuple[Tensor, ...]) -> tuple[dict[Tensor, int], int]:
    offsets = [0, *accumulate(align_up(tensor.nbytes, ALIGNMENT) for tensor in variables)]
    return dict(zip(variables, offsets, strict=False)), offsets[-1]


def plan_memory(scheduler: Runs, limit: int) -> MemoryPlan:
    """A plan in which at most `limit` bytes of the head are live at a time."""
    pieces = scheduler.pieces
    runs = scheduler.within(limit)
    order = [step for run in runs for step in scheduler.order(*run)]
    times = np.empty(len(order), int)
    times[order] = np.arange(len(order))
    first, last = (ends + 1 for ends in pieces.lifetimes(times, len(order)))
    end = len(order) + 1

    # Outputs stay clear of inputs, so that filling those cannot spoil these, unless that is what sets the peak.
    overwritten = pieces.overwritten
    apart = len(overwritten) != 1 or scheduler.live_before[-1] + overwritten[0].nbytes <= limit
    at_end = {
        pieces.of(reads(x)).start: Piece(
            0 if apart else x.nbytes - len(STAMP), x.nbytes if apart else len(STAMP), end, end
        )
        for x in overwritten
    }
    groups = [
        range(start, stop)
        for start, stop in pairwise(np.flatnonzero(~pieces.follows).tolist())
        if pieces.sizes[start] and last[start] >= first[start]
    ]
    # A piece keeps its offset's remainder, so that what is aligned in its tensor is aligned in the arena.
    bases = [align_down(pieces.spans[group.start].start, ALIGNMENT) for group in groups]
    buffers = []
    for group, base in zip(groups, bases, strict=True):
        own = [
            Piece(pieces.spans[i].start - base, pieces.spans[i].size, int(first[i]), int(last[i]))
            for i in group
        ]
        buffers.append(Buffer((*own, *filter(None, [at_end.get(group.start)])), ALIGNMENT))
    offsets = place(buffers)
    piece_offsets = [0] * len(pieces.spans)
    for group, base, offset in zip(groups, bases, offsets, strict=True):
        for i in group:
            piece_offsets[i] = offset + pieces.spans[i].start - base
    tensors = [pieces.spans[group.start].tensor for group in groups]
    state_offsets, state_bytes = state_layout(pieces.program.variables)
    head_bytes = align_up(extent(buffers, offsets), ALIGNMENT)
    return MemoryPlan(
        pieces, runs, order, buffers, tensors, offsets, piece_offsets, state_offsets, head_bytes, state_bytes
    )
