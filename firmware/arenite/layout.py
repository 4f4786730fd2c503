"""Sizes and alignments."""


def align_up(n: int, alignment: int) -> int:
    return n + -n % alignment


def align_down(n: int, alignment: int) -> int:
    return n - n % alignment
