"""The placement problem. Lifetimes include both their ends; byte ranges exclude their upper end."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Piece:
    """Bytes `start` to `start + size` of a buffer are in use from step `first` to step `last`."""

    start: int
    size: int
    first: int
    last: int


@dataclass(frozen=True)
class Buffer:
    """Pieces that must keep their distances, such as the rows of a tensor that is read as a whole.

    Most buffers are one piece. Two pieces of a buffer may cover the same bytes at different times.
    """

    pieces: tuple[Piece, ...]
    alignment: int = 4
