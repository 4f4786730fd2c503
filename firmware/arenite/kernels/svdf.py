"""SVDF: features of each input go into a ring, which a filter then weighs by their age.

The ring has a slot for each age, of `rank` rows of `units` features. Nothing in it ever moves.
"""

from collections import namedtuple

from .finish import Finish, finish_tile, start_tile
from .language import I32, Pointer, int32, pinned, shared, uint32, unrolled
from .product import after_tile, multiply

# `channels` units are summed at once.
Ring = namedtuple("Ring", ("slots", "rank", "units", "channels"))


def _oldest(position: I32, ring: Ring) -> int:
    """A restored state can hold anything."""
    return int32(min(uint32(position[0]), ring.slots - 1))


def remember(
    features: Pointer,
    position: I32,
    first: int,
    x: Pointer,
    packed: I32,
    groups: tuple,
    ring: Ring,
    finish: Finish,
) -> None:
    """Overwrite the oldest slot, from feature `first` on."""
    multiply(
        features + (_oldest(position, ring) * ring.rank * ring.units + first), 0, x, packed, groups, finish
    )


def weigh_row(sums: list, features: Pointer, weights: Pointer) -> list:
    """Add a feature times its weight to each sum. A primitive: a target may replace it."""
    return [pinned(sums[c] + features[c] * weights[c]) for c in unrolled(len(sums))]


@shared
def recall(out: Pointer, features: Pointer, position: I32, packed: I32, ring: Ring, finish: Finish) -> None:
    """Turn the ring, and write all units. For each tile, `packed` holds records, then weights from the oldest on."""
    oldest = _oldest(position, ring) + 1
    position[0] = 0 if oldest == ring.slots else oldest
    newer = oldest * ring.rank
    for _ in range(ring.units // ring.channels):
        weights = type(features)(packed + ring.channels * finish.words)
        sums = start_tile(finish, packed, 1, ring.channels)
        for first, rows in (newer, ring.slots * ring.rank - newer), (0, newer):
            source = features + first * ring.units
            for _ in range(rows):
                sums = weigh_row(sums, source, weights)
                source = pinned(source + ring.units)
                weights = pinned(weights + ring.channels)
        finish_tile(out, 0, sums, finish, packed, ring.channels)
        weights = type(features)(packed + ring.channels * finish.words)
        packed = after_tile(weights, ring.slots * ring.rank * ring.channels)
        out += ring.channels
        features += ring.channels
