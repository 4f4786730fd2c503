"""Checks a placement. It shares no code with the planner, so that one mistake cannot hide in both."""

from bisect import bisect_left
from collections.abc import Sequence

from .problem import Buffer

BIRTH, DEATH = 0, 1  # A lifetime includes its last step, so within a step births come first.


class PlacementError(Exception):
    """A placement is unsafe. From Arenite's own planner, that is a fault in Arenite and not in the model."""


def check_placement(buffers: Sequence[Buffer], offsets: Sequence[int], size: int | None = None) -> None:
    """Raise unless every buffer is aligned, lies within `size` bytes and shares no byte while it lives."""
    if len(offsets) != len(buffers):
        raise PlacementError(f"{len(buffers)} buffers have {len(offsets)} offsets")
    events = []
    for index, (buffer, offset) in enumerate(zip(buffers, offsets, strict=True)):
        if offset < 0:
            raise PlacementError(f"buffer {index} has the negative offset {offset}")
        if offset % buffer.alignment:
            raise PlacementError(f"buffer {index} at {offset} is not aligned to {buffer.alignment}")
        for piece in buffer.pieces:
            if piece.start < 0 or piece.size < 0 or piece.last < piece.first:
                raise PlacementError(f"buffer {index} has the impossible {piece}")
            start, end = offset + piece.start, offset + piece.start + piece.size
            if piece.size == 0:
                continue
            if size is not None and end > size:
                raise PlacementError(f"buffer {index} ends at {end}, past the size of {size}")
            events += [(piece.first, BIRTH, (start, end, index)), (piece.last, DEATH, (start, end, index))]

    live: list[tuple[int, int, int]] = []  # Sorted and disjoint, so only a newcomer's neighbours matter.
    for step, event, span in sorted(events):
        at = bisect_left(live, span)
        if event == DEATH:
            del live[at]
            continue
        start, end, index = span
        for other_start, other_end, other in live[max(at - 1, 0) : at + 1]:
            if start < other_end and other_start < end:
                raise PlacementError(
                    f"buffers {other} and {index} overlap at step {step}, from byte {max(start, other_start)}"
                )
        live.insert(at, span)
