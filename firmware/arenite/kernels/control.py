"""The tests on which a program jumps or stops."""

from ..events import STAMP
from .language import U8, Pointer, unrolled


def is_false(condition: Pointer) -> bool:
    return condition[0] == 0


def is_true(condition: Pointer) -> bool:
    return condition[0] != 0


def is_stamped(data: Pointer, end: int) -> bool:
    tail = U8(data) + (end - len(STAMP))
    for i in unrolled(len(STAMP)):  # noqa: SIM110 - generators are not in the subset
        if tail[i] != STAMP[i]:
            return False
    return True


def stamp(data: Pointer, end: int) -> None:
    tail = U8(data) + (end - len(STAMP))
    for i in unrolled(len(STAMP)):
        tail[i] = STAMP[i]
