"""Which offsets each buffer rules out for the others."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .problem import Buffer, Piece

Ints = NDArray[np.int64]

UNPLACED = -(1 << 60)  # An offset so low that a buffer there is in nobody's way.
BLOCK = 64  # The live pieces are recorded at every so many births, as all pairs would not fit in memory.
MAX_PIECES = 256  # Pairs of pieces grow with the square of this, so finer buffers are seen in outline.
CACHED_CONFLICTS = 4_000_000  # 24 bytes each
CONFLICTS_PER_WORK = 250  # Handling this many takes about as long as numpy's overhead for one buffer.


class Conflicts:
    """A problem as arrays, with pieces numbered in order of birth. No buffer may be empty.

    Every search asks `of` before it places a buffer, so its effort is counted here, in `work`.
    """

    def __init__(self, buffers: Sequence[Buffer]) -> None:
        pieces = sorted(
            (piece.first, piece.last, piece.start, piece.start + piece.size, index)
            for index, buffer in enumerate(buffers)
            for piece in _outline([piece for piece in buffer.pieces if piece.size])
        )
        self._first, self._last, self._start, self._end, self._owner = np.array(pieces, np.int64).T.copy()
        self._pieces: list[list[int]] = [[] for _ in buffers]
        for piece, owner in enumerate(self._owner.tolist()):
            self._pieces[owner].append(piece)

        self.alignments = [buffer.alignment for buffer in buffers]
        self.common_alignment = math.lcm(*self.alignments)
        self.piece_counts = np.bincount(self._owner)
        by_owner, groups = self._owner.argsort(), self.piece_counts.cumsum() - self.piece_counts
        self.sizes: Ints = np.maximum.reduceat(self._end[by_owner], groups)
        self.births: Ints = np.minimum.reduceat(self._first[by_owner], groups)
        self.deaths: Ints = np.maximum.reduceat(self._last[by_owner], groups)

        self._born_before_death = np.searchsorted(self._first, self._last, "right")
        self._survivors: list[Ints] = []
        alive = np.arange(0)
        for block in range(0, len(pieces), BLOCK):
            alive = np.concatenate((alive, np.arange(max(block - BLOCK, 0), block)))
            alive = alive[self._last[alive] >= self._first[block]]
            self._survivors.append(alive)

        self._cache: dict[int, tuple[Ints, Ints, Ints]] = {}
        self._cache_room = CACHED_CONFLICTS
        self.work = 0.0

    def extent(self, offsets: Ints) -> int:
        return int((offsets + self.sizes).max())

    def of(self, buffer: int) -> tuple[Ints, Ints, Ints]:
        """Arrays (other, low, high) of clashes: low < offset of `buffer` - offset of other < high.

        The buffer is among the others, which is harmless while it is unplaced.
        """
        found = self._cache.get(buffer)
        if found is None:
            found = self._of_pieces(self._pieces[buffer])
            self.work += len(self._pieces[buffer])
            if self._cache_room > 0:
                self._cache_room -= len(found[0])
                self._cache[buffer] = found
        self.work += 1 + len(found[0]) / CONFLICTS_PER_WORK
        return found

    def _of_pieces(self, pieces: list[int]) -> tuple[Ints, Ints, Ints]:
        if len(pieces) > 1:
            # Neighbouring rows rule out nearly the same offsets, so merging by halves keeps the arrays short.
            half = len(pieces) // 2
            return _merged(*np.hstack((self._of_pieces(pieces[:half]), self._of_pieces(pieces[half:]))))
        piece = pieces[0]
        block = piece // BLOCK
        newer = np.arange(block * BLOCK, self._born_before_death[piece])
        near = np.concatenate((self._survivors[block], newer))
        near = near[self._last[near] >= self._first[piece]]
        return self._owner[near], self._start[near] - self._end[piece], self._end[near] - self._start[piece]


def _merged(other: Ints, low: Ints, high: Ints) -> tuple[Ints, Ints, Ints]:
    """Join the ranges of each other buffer that overlap."""
    apart = other * (high.max() - low.min())  # Gives each buffer its own stretch, so one sort serves all.
    order = np.argsort(low + apart)
    low, high, other, apart = low[order], high[order], other[order], apart[order]
    reach = np.maximum.accumulate(high + apart)
    begins = np.flatnonzero(np.append(True, (low + apart)[1:] >= reach[:-1]))
    return other[begins], low[begins], np.maximum.reduceat(high, begins)


def _outline(pieces: list[Piece]) -> list[Piece]:
    """Fewer pieces that cover all of these, if they are too many."""
    if len(pieces) <= MAX_PIECES:
        return pieces
    grain = 1 + 2 * max(piece.start + piece.size for piece in pieces) // MAX_PIECES
    groups = defaultdict(list)
    for piece in pieces:
        groups[piece.start // grain, (piece.start + piece.size) // grain].append(piece)
    return [_hull(group) for group in groups.values()]


def _hull(pieces: Sequence[Piece]) -> Piece:
    """The smallest piece that covers all of these."""
    start, end = min(p.start for p in pieces), max(p.start + p.size for p in pieces)
    return Piece(start, end - start, min(p.first for p in pieces), max(p.last for p in pieces))
