"""Alignments, the stamp of a used input, and the version of a compiled model's format."""

FORMAT = 1

ALIGNMENT = 4  # of everything in the arena. No kernel needs more

# A run ends by writing this over the last bytes of each input that it has overwritten, and starts by
# looking for it. Refilling an input removes it, even through a view that the program holds on to.
# Its bytes have the same low five bits, and their top three give their places, so a search can skip.
STAMP = b"\xb3\x93\xf3\xd3\x33\x13\x73\x53"


def align_up(n: int, alignment: int) -> int:
    return n + -n % alignment


def align_down(n: int, alignment: int) -> int:
    return n - n % alignment
