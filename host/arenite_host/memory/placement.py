"""Gives every buffer an offset, so that the arena is small."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from .conflicts import UNPLACED, Conflicts, Ints
from .problem import Buffer


def live_bound(buffers: Sequence[Buffer]) -> int:
    """The most bytes in use at one step. No placement is smaller."""
    change: Counter[int] = Counter()
    for buffer in buffers:
        for piece in buffer.pieces:
            change[piece.first] += piece.size
            change[piece.last + 1] -= piece.size
    return max(accumulate(change[step] for step in sorted(change)), default=0)


def extent(buffers: Sequence[Buffer], offsets: Sequence[int]) -> int:
    """The size of the arena that a placement needs."""
    placed = zip(buffers, offsets, strict=True)
    return max((at + p.start + p.size for buffer, at in placed for p in buffer.pieces if p.size), default=0)


def place(buffers: Sequence[Buffer], effort: float = 1) -> list[int]:
    """An offset for each buffer."""
    conflicts = Conflicts(buffers)
    order = np.argsort(-conflicts.sizes, kind="stable")
    return _first_fit(conflicts, order[conflicts.sizes[order] > 0]).clip(0).tolist()


def _first_fit(conflicts: Conflicts, order: Ints) -> Ints:
    offsets = np.full(len(conflicts.sizes), UNPLACED)
    for buffer in order.tolist():
        other, low, high = conflicts.of(buffer)
        base = offsets[other]
        low, high = np.sort(base + low), np.sort(base + high)
        starts = np.maximum(high + -high % conflicts.alignments[buffer], 0)
        fits = starts[:-1] <= low[1:]
        offsets[buffer] = starts[np.append(fits, True).argmax()]
    return offsets
