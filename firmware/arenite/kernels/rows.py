"""Rows of a tensor that lie anywhere in memory, and the sweep of a window along them."""

from collections import namedtuple

from .language import U8, Pointer

# Row i starts `offsets[i]` bytes after `base`. A row outside the tensor has the highest offset that its
# type can hold, and reads as `border`, where there is one.
Rows = namedtuple("Rows", ("base", "offsets", "border"))

# `repeats` tiles of `pixels` outputs. Each pixel moves the window on by `columns` along a row, or, in a
# tensor one pixel wide, by `lines` down the list of rows.
Sweep = namedtuple("Sweep", ("repeats", "pixels", "columns", "lines"))


def is_inside(rows: Rows, i: int) -> bool:
    return rows.offsets[i] != (0xFFFF if rows.offsets.size == 2 else -1)


def row(rows: Rows, i: int, at: int = 0) -> Pointer:
    """Element `at` of row i."""
    inside = type(rows.base)(U8(rows.base + at) + rows.offsets[i])
    return inside if rows.border is None or is_inside(rows, i) else rows.border + at


def skip(rows: Rows, count: int) -> Rows:
    return Rows(rows.base, rows.offsets + count, rows.border)
