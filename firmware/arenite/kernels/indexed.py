"""Copies from and to places that data chooses. A kernel that returns true has met an index out of range."""

from collections import namedtuple

from .fixed_point import clamp
from .language import F32, I8, U8, Pointer, float32, int32
from .strided import Box, copy_box

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# `count` slices from each of `blocks` blocks, which are `pitch` bytes apart. A slice has one index for
# each (length, stride in bytes) of `axes`.
Selection = namedtuple("Selection", ("blocks", "pitch", "count", "axes"))

# `count` indices, `step` apart, along an axis of `length`, whose elements are `stride` bytes apart.
# `begin` and `end` say which entry of those tensors bounds them; None leaves that side open.
Cut = namedtuple("Cut", ("length", "stride", "count", "step", "begin", "end"))


def take(out: Pointer, x: Pointer, indices: Pointer, selection: Selection, box: Box) -> bool:
    at = 0
    for block in range(selection.blocks):
        index = indices
        for _ in range(selection.count):
            start = block * selection.pitch
            for length, stride in selection.axes:
                if not 0 <= index[0] < length:
                    return True
                start += int32(index[0]) * stride
                index += 1
            copy_box(out, at, x, start, box)
            at += box.run
    return False


def take_dequantized(out: F32, table: I8, indices: Pointer, count: int, scales: F32, shape: tuple) -> bool:
    """`shape` is the table's rows and columns, and whether each row has a scale of its own."""
    rows, columns, per_row = shape
    for i in range(count):
        if not 0 <= indices[i] < rows:
            return True
        row = int32(indices[i])
        scale = scales[row if per_row else 0]
        for column in range(columns):
            out[i * columns + column] = float32(table[row * columns + column]) * scale
    return False


def slice_at(
    out: Pointer, x: Pointer, begin: Pointer, end: Pointer, cuts: tuple, first_index: "Callable", box: Box
) -> bool:
    """`first_index(begin, end, cut)` is negative unless the bounds enclose exactly the cut's count."""
    start = 0
    for cut in cuts:
        first = first_index(begin, end, cut)
        if first < 0:
            return True
        start += first * cut.stride
    copy_box(out, 0, x, start, box)
    return False


def first_by_size(begin: Pointer, sizes: Pointer, cut: Cut) -> int:
    first, size = begin[cut.begin], sizes[cut.end]
    last_start = cut.length - cut.count
    fits = first == last_start if size == -1 else size == cut.count and 0 <= first <= last_start
    return int32(first) if fits else -1


def first_by_end(begin: Pointer, end: Pointer, cut: Cut) -> int:
    """Python's rules for a slice. A step of 0 stands for a plain index."""
    if cut.step == 0:
        index = 0 if cut.begin is None else _from_end(begin[cut.begin], cut.length)
        return int32(index) if 0 <= index < cut.length else -1
    low, high = (0, cut.length) if cut.step > 0 else (-1, cut.length - 1)
    first, stop = (low, high) if cut.step > 0 else (high, low)
    if cut.begin is not None:
        first = int32(clamp(_from_end(begin[cut.begin], cut.length), low, high))
    if cut.end is not None:
        stop = int32(clamp(_from_end(end[cut.end], cut.length), low, high))
    distance = stop - first if cut.step > 0 else first - stop
    return first if (cut.count - 1) * abs(cut.step) < distance <= cut.count * abs(cut.step) else -1


def _from_end(index: int, length: int) -> int:
    return index + length if index < 0 else index


def update_at(out: Pointer, update: Pointer, begin: Pointer, axes: tuple, box: Box) -> None:
    """`axes` lists (last start that fits, stride). The operator moves a start that does not fit until it does."""
    at = 0
    for i, (last_start, stride) in enumerate(axes):
        at += int32(clamp(begin[i], 0, last_start)) * stride
    copy_box(U8(out), at, update, 0, box)
