"""Placements made in one pass, a buffer at a time."""

from collections.abc import Iterator
from itertools import product
from random import Random

import numpy as np

from arenite.layout import align_up
from arenite.lifetime import LifetimeArena

from .conflicts import UNPLACED, Conflicts, Ints


def best_fit(conflicts: Conflicts) -> Ints:
    """Largest first, by the runtime's own arena, which sees each buffer as one piece."""
    arena = LifetimeArena(conflicts.common_alignment)
    sizes, births, deaths = conflicts.sizes.tolist(), conflicts.births.tolist(), conflicts.deaths.tolist()
    offsets = np.zeros_like(conflicts.sizes)
    for i in np.lexsort((conflicts.births, -conflicts.sizes)).tolist():
        offsets[i] = arena.allocate(conflicts.alignments[i], sizes[i], births[i], deaths[i]).offset
    return offsets


def first_fit(conflicts: Conflicts, order: Ints, from_top: bool) -> Ints:
    """Put each buffer in turn as near as it fits to the bottom of the arena, or to the top."""
    distances = np.full_like(conflicts.sizes, UNPLACED)  # From that end to each buffer's first byte.
    for buffer in order.tolist():
        other, low, high = conflicts.of(buffer)
        base = distances[other]
        low, high = (base - high, base - low) if from_top else (base + low, base + high)
        # Sorted apart, the k-th high is free exactly when it does not pass the (k+1)-th low.
        # The buffer's range against its unplaced self comes first, and yields the end of the arena.
        low.sort()
        high.sort()
        spots = np.maximum(high, conflicts.sizes[buffer] if from_top else 0)
        spots += -spots % conflicts.alignments[buffer]
        free = spots <= np.concatenate((low[1:], spots[-1:]))
        distances[buffer] = spots[free.argmax()]
    if from_top:
        return align_up(int(distances.max()), conflicts.common_alignment) - distances
    return distances


def settle(conflicts: Conflicts, offsets: Ints, from_top: bool) -> Ints:
    """Let the buffers fall to one end of the arena, which gathers the free bytes at the other."""
    distances = -(offsets + conflicts.sizes) if from_top else offsets
    return first_fit(conflicts, distances.argsort(kind="stable"), from_top)


def first_fits(conflicts: Conflicts, random: Random) -> Iterator[Ints]:
    """First-fit in one order after another, without end.

    Rows of one size, taken in order of time, reuse each other's slots exactly. So every order ranks
    kinds of buffers and goes by time within a rank. Buffers of many pieces mostly go first.
    """
    steps = conflicts.deaths - conflicts.births + 1
    _, kinds = np.unique(2 * conflicts.sizes + (steps == 1), return_inverse=True)
    areas = np.bincount(kinds, conflicts.sizes * steps)
    times = conflicts.births, -conflicts.deaths

    ranks = conflicts.sizes, areas[kinds], steps, np.zeros_like(steps)
    for from_top, time, rank in product((True, False), times, ranks):
        yield first_fit(conflicts, np.lexsort((time, -rank, conflicts.piece_counts == 1)), from_top)
    while True:
        shaken = areas * [random.random() ** 2 for _ in areas]
        order = np.lexsort((times[random.random() < 0.5], -shaken[kinds]))
        yield first_fit(conflicts, order, from_top=random.random() < 0.5)
