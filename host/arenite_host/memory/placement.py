"""Gives every buffer an offset, so that the arena is small."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain
from random import Random

from .conflicts import Conflicts, Ints
from .problem import Buffer
from .squeezing import squeeze
from .stacking import best_fit, first_fits

FULL_WORK = 120_000  # About as many placings of one buffer. Small problems get the square of their count.
STACKING_SHARE = 0.25  # The rest goes to squeezing the best stacks.
FINALISTS = 4
LEAST_STACKS = 2  # Even for a problem so large that one pass uses up its work.
MOST_FOR_BEST_FIT = 500  # Its time grows with the square of the count.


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
    """An offset for each buffer. The search ends at the live bound, or after work in proportion to `effort`.

    Work is counted, not timed, so a problem always gets the same answer.
    """
    real = [index for index, buffer in enumerate(buffers) if any(piece.size for piece in buffer.pieces)]
    offsets = [0] * len(buffers)
    if real:
        found = _search([buffers[index] for index in real], effort)
        for index, offset in zip(real, found.tolist(), strict=True):
            offsets[index] = offset
    return offsets


def _search(buffers: Sequence[Buffer], effort: float) -> Ints:
    conflicts = Conflicts(buffers)
    bound = max(live_bound(buffers), int(conflicts.sizes.max()))
    work = effort * min(len(buffers) ** 2, FULL_WORK)
    random = Random(0)  # Only its random() is used, which Python keeps the same across versions.

    best_fits = [best_fit(conflicts)] if len(buffers) <= MOST_FOR_BEST_FIT else []
    finalists: list[Ints] = []
    for tried, stack in enumerate(chain(best_fits, first_fits(conflicts, random)), 1):
        if conflicts.extent(stack) == bound:
            return stack
        # Stacks of one size tend to be alike, and to share their weak spot.
        by_size = {conflicts.extent(offsets): offsets for offsets in (stack, *finalists)}
        finalists = [by_size[size] for size in sorted(by_size)[:FINALISTS]]
        if tried >= LEAST_STACKS and conflicts.work >= STACKING_SHARE * work:
            break

    # Each round squeezes all finalists and keeps the better half.
    round_work = (1 - STACKING_SHARE) * work / len(finalists).bit_length()
    while True:
        for index, offsets in enumerate(finalists):
            finalists[index] = squeeze(conflicts, offsets, bound, round_work / len(finalists), random)
            if conflicts.extent(finalists[index]) == bound or len(finalists) == 1:
                return finalists[index]
        finalists = sorted(finalists, key=conflicts.extent)[: len(finalists) // 2]
