"""Which offsets each buffer rules out for the others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .problem import Buffer

Ints = NDArray[np.int64]

UNPLACED = -(1 << 60)  # An offset so low that a buffer there is in nobody's way.
BLOCK = 64  # The pieces alive are recorded at every so many births, as all pairs would not fit in memory.


class Conflicts:
    """A problem as arrays. Pieces are numbered in order of birth, and empty ones are left out."""

    def __init__(self, buffers: Sequence[Buffer]) -> None:
        pieces = sorted(
            (piece.first, piece.last, piece.start, piece.start + piece.size, index)
            for index, buffer in enumerate(buffers)
            for piece in buffer.pieces
            if piece.size
        )
        columns = np.array(pieces, np.int64).reshape(-1, 5).T.copy()
        self.first, self.last, self.start, self.end, self.owner = columns
        self.alignments = [buffer.alignment for buffer in buffers]
        self.sizes = np.zeros(len(buffers), np.int64)
        np.maximum.at(self.sizes, self.owner, self.end)
        self.pieces: list[list[int]] = [[] for _ in buffers]
        for piece, owner in enumerate(self.owner.tolist()):
            self.pieces[owner].append(piece)

        self._born_by_death = np.searchsorted(self.first, self.last, "right")
        self._survivors: list[Ints] = []
        alive = np.arange(0)
        for block in range(0, len(pieces), BLOCK):
            alive = np.concatenate((alive, np.arange(max(block - BLOCK, 0), block)))
            alive = alive[self.last[alive] >= self.first[block]]
            self._survivors.append(alive)

    def of(self, buffer: int) -> tuple[Ints, Ints, Ints]:
        """Arrays (other, low, high): the buffer may not lie strictly between low and high bytes past other."""
        parts = [self._of_piece(piece) for piece in self.pieces[buffer]]
        if len(parts) == 1:
            return parts[0]
        other, low, high = np.concatenate(parts, axis=1)
        return other, low, high

    def _of_piece(self, piece: int) -> tuple[Ints, Ints, Ints]:
        block = piece // BLOCK
        near = np.concatenate((self._survivors[block], np.arange(block * BLOCK, self._born_by_death[piece])))
        near = near[self.last[near] >= self.first[piece]]
        return self.owner[near], self.start[near] - self.end[piece], self.end[near] - self.start[piece]
