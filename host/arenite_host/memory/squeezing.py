"""Shrinks a placement by lowering its ceiling and letting the buffers that stick out evict others.

Only the part of the timeline around the peak is touched. A buffer gains weight whenever it has to evict,
so those that are hard to place end up keeping their spots and the easy ones move around them.
"""

from collections import deque
from random import Random

import numpy as np

from arenite.layout import align_up

from .conflicts import UNPLACED, Conflicts, Ints
from .stacking import settle

NOTCH = 200  # The ceiling comes down by one part in this many at a time.
PATIENCE = 3  # Moves per buffer before an attempt is given up.
LENIENCE = 1.2  # Spots this much dearer than the cheapest are taken too, which breaks cycles.
MEMORY = 1000  # Weights are halved after this many moves.


def squeeze(conflicts: Conflicts, offsets: Ints, bound: int, work: float, random: Random) -> Ints:
    """The smallest placement found from `offsets`, on reaching `bound` or using up `work`."""
    work_limit = conflicts.work + work
    best = offsets
    weights = np.ones_like(offsets)
    while conflicts.extent(best) > bound and conflicts.work < work_limit:
        ceiling = max(bound, conflicts.extent(offsets) - 1 - bound // NOTCH)
        lowered = _fit_under(conflicts, offsets, ceiling, weights, work_limit, random)
        if lowered is not None:
            offsets = lowered
        elif conflicts.work + len(offsets) < work_limit:
            offsets = settle(conflicts, offsets, from_top=random.random() < 0.5)
        else:
            break
        best = min(best, offsets, key=conflicts.extent)
    return best


def _fit_under(
    conflicts: Conflicts, offsets: Ints, ceiling: int, weights: Ints, work_limit: float, random: Random
) -> Ints | None:
    if random.random() < 0.5:  # Raising the floor is as good, and evicts others.
        offsets = offsets - align_up(conflicts.extent(offsets) - ceiling, conflicts.common_alignment)
    sticks_out = (offsets < 0) | (offsets + conflicts.sizes > ceiling)
    offsets = np.where(sticks_out, UNPLACED, offsets)
    homeless = deque(np.flatnonzero(sticks_out).tolist())
    moves = 0
    while homeless:
        moves += 1
        if moves > PATIENCE * len(offsets) or conflicts.work >= work_limit:
            return None
        if moves % MEMORY == 0:
            weights[:] = weights // 2 + 1
        buffer = homeless.popleft()
        other, low, high = conflicts.of(buffer)
        base = offsets[other]
        low, high = base + low, base + high
        highest = ceiling - conflicts.sizes[buffer]
        spot = _cheap_spot(low, high, weights[other], highest, conflicts.alignments[buffer], random)
        evicted = list(dict.fromkeys(other[(low < spot) & (spot < high)].tolist()))
        offsets[buffer] = spot
        if evicted:
            offsets[evicted] = UNPLACED
            homeless.extend(evicted)
            weights[buffer] += 1
    return offsets


def _cheap_spot(low: Ints, high: Ints, weights: Ints, highest: int, alignment: int, random: Random) -> int:
    """An offset, snug against a neighbour or an end of the arena, that lies in few ranges by weight."""
    spots = np.concatenate((high + (alignment - 1), low, (highest,)))
    spots = np.minimum(np.maximum(spots, 0), highest) // alignment * alignment
    # Ranges entered less ranges left. The buffer's own is behind every spot, so no index falls below 0.
    by_low, by_high = low.argsort(), high.argsort()
    entered = weights[by_low].cumsum()[low[by_low].searchsorted(spots, "left") - 1]
    left = weights[by_high].cumsum()[high[by_high].searchsorted(spots, "right") - 1]
    costs = entered - left
    cheap = spots[costs <= int(costs.min() * LENIENCE)]
    return cheap[int(random.random() * len(cheap))]
