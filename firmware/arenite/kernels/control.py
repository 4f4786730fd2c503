"""The tests on which a program jumps or stops."""

from ..layout import STAMP
from .language import U8, Pointer, unrolled


def is_false(condition: Pointer) -> bool:
    return condition[0] == 0


def is_true(condition: Pointer) -> bool:
    return condition[0] != 0


def is_stamped(data: Pointer, end: int) -> bool:
    """Anywhere, since a program that slides a window along its input moves the stamp too."""
    first, at = U8(data), end - 1
    while at >= 0:
        if first[at] & 31 == STAMP[0] & 31:
            start = at - ((first[at] ^ STAMP[0]) >> 5)
            if 0 <= start <= end - len(STAMP) and _is_stamp(first + start):
                return True
        at -= len(STAMP)
    return False


def _is_stamp(place: U8) -> bool:
    for i in unrolled(len(STAMP)):  # noqa: SIM110 - generators are not in the subset
        if place[i] != STAMP[i]:
            return False
    return True


def stamp(data: Pointer, end: int) -> None:
    tail = U8(data) + (end - len(STAMP))
    for i in unrolled(len(STAMP)):
        tail[i] = STAMP[i]
