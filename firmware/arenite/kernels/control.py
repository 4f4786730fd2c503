"""The tests on which a program jumps."""

from .language import Pointer


def is_false(condition: Pointer) -> bool:
    return condition[0] == 0


def is_true(condition: Pointer) -> bool:
    return condition[0] != 0
