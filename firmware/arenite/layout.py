"""Sizes and alignments, and the version of a compiled model's format."""

FORMAT = 1

ALIGNMENT = 4  # of everything in the arena. No kernel needs more


def align_up(n: int, alignment: int) -> int:
    return n + -n % alignment


def align_down(n: int, alignment: int) -> int:
    return n - n % alignment
