"""Camera frames to a model's input: cropped, resized and converted, with no allocation after the start."""

import struct
from array import array

from .native import ADD_ROW, GREY, RGB565_BE, RGB565_LE, RGB888, WRITE_ROW, byte_view, kernel
from .records import type_size
from .values import Values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .tensor import Tensor

_PIXEL_BYTES = (1, 3, 2, 2)
_LARGEST_SIDE = 2048  # so that the sum under one output pixel fits 31 bits

_run = kernel("pixels")


class Scaler:
    """From frames of `width` x `height` pixels to `tensor`, an image of one or three channels.

    `crop` is (left, top, width, height); by default, the middle of the frame in the tensor's proportions.
    `span` is the real values of black and white; by default, the two ends of a quantised tensor's range.
    `levels`, in its place, gives the stored value of each of the 256 levels.
    """

    def __init__(
        self,
        tensor: "Tensor",
        width: int,
        height: int,
        pixel_format: int,
        crop: "tuple | None" = None,
        span: "tuple | None" = None,
        levels: "Any" = None,
    ) -> None:
        shape = tensor.shape + (1,) if len(tensor.shape) == 3 else tensor.shape
        if len(shape) != 4 or shape[0] != 1 or shape[3] not in (1, 3) or not tensor.size:
            raise ValueError(f"the tensor has the shape {tensor.shape}, not (1, height, width, 1 or 3)")
        if pixel_format not in (GREY, RGB888, RGB565_BE, RGB565_LE):
            raise ValueError("the format must be GREY, RGB888, RGB565_BE or RGB565_LE from arenite.image")
        _, rows, columns, channels = shape
        if crop is None:
            wide, high = (
                min(width, max(height * columns // rows, 1)),
                min(height, max(width * rows // columns, 1)),
            )
            crop = (width - wide) // 2, (height - high) // 2, wide, high
        left, top, wide, high = crop
        if not (0 <= left < left + wide <= width and 0 <= top < top + high <= height):
            raise ValueError(f"the crop {crop} does not lie inside the frame of {width} x {height}")
        if max(wide // columns, high // rows) > _LARGEST_SIDE:
            raise ValueError(f"a frame can shrink at most {_LARGEST_SIDE} times. Crop it")

        size = type_size(tensor.type_number)
        stored = _stored_levels(tensor, span) if levels is None else levels
        if len(stored) != 256:
            raise ValueError(f"there must be 256 levels, not {len(stored)}")
        setup = array("i", (pixel_format, columns, channels, size))
        setup.extend(array("i", stored))
        setup.extend(_edges(left, wide, columns))
        self._setup = memoryview(setup)
        self._sums = memoryview(bytearray(12 * columns))
        self._lines = _edges(top, high, rows)
        self._tensor = tensor
        self._height = height
        self._in_bytes = width * _PIXEL_BYTES[pixel_format]
        self._out_bytes = columns * channels * size
        self._line: Any = None  # a frame's row, made when first needed
        self._frame: Any = None
        self._next_row = self.next_row  # bound once, since binding allocates

    def convert(self, frame: "Any") -> None:
        """Fill the tensor from a whole frame."""
        if frame is not self._frame:
            self._frame, self._frame_view = frame, byte_view(frame)
        if len(frame) != self._in_bytes * self._height:
            raise ValueError(f"a frame has {self._in_bytes * self._height} bytes, not {len(frame)}")
        out, lines = self._tensor.data, self._lines
        for row in range(len(lines) // 2):
            first, end = lines[2 * row], lines[2 * row + 1]
            for line in range(first, end):
                _run(self._frame_view, self._sums, self._setup, ADD_ROW, line * self._in_bytes, line - first)
            _run(out, self._sums, self._setup, WRITE_ROW, row * self._out_bytes, end - first)

    def read(self, read_line: "Callable") -> None:
        """Fill the tensor from a frame that is never whole. `read_line(buffer)` is called for each of its rows."""
        self.rows(read_line)
        out = self._tensor.data
        for row in range(len(self._lines) // 2):
            self._write(out, row * self._out_bytes)

    def rows(self, read_line: "Callable") -> "Callable":
        """The same for a model that is fed by rows: `net.feed(scaler.rows(read_line))`."""
        self._line = self._line or memoryview(bytearray(self._in_bytes))
        self._read_line = read_line
        self._row = self._lines_read = 0
        return self._next_row

    def next_row(self, out: memoryview) -> None:
        if len(out) != self._out_bytes or 2 * self._row >= len(self._lines):
            raise ValueError(
                "the scaler is not this input's, or its frame is used up. Call rows() for each frame"
            )
        self._write(out, 0)

    def _write(self, out: memoryview, at: int) -> None:
        first, end = self._lines[2 * self._row], self._lines[2 * self._row + 1]
        for line in range(first, end):
            self._read_through(line)
            _run(self._line, self._sums, self._setup, ADD_ROW, 0, line - first)
        _run(out, self._sums, self._setup, WRITE_ROW, at, end - first)
        self._row += 1
        if 2 * self._row == len(self._lines):
            self._read_through(self._height - 1)  # so that the next frame starts at its top

    def _read_through(self, line: int) -> None:
        while self._lines_read <= line:
            got = self._read_line(self._line)
            if got is not None and got != self._in_bytes:
                raise ValueError(f"a frame's row has {self._in_bytes} bytes, and {got} were read")
            self._lines_read += 1


def _edges(start: int, length: int, parts: int) -> array:
    """The first and the end pixel under each of `parts`. In an enlargement that is the nearest one."""
    edges = array("i")
    for part in range(parts):
        first = part * length // parts if length >= parts else (2 * part + 1) * length // (2 * parts)
        edges.append(start + first)
        edges.append(start + ((part + 1) * length // parts if length >= parts else first + 1))
    return edges


def _stored_levels(tensor: "Tensor", span: "tuple | None") -> "Any":
    ends = {"int8": (-128, 1), "uint8": (0, 1), "int16": (-32768, 257)}.get(tensor.dtype)
    if span is None and ends:
        return [ends[0] + ends[1] * level for level in range(256)]
    if span is None or not (ends or tensor.dtype == "float32"):
        raise ValueError(f"a {tensor.dtype} input needs the span that it was trained on, such as span=(0, 1)")
    reals = [span[0] + (span[1] - span[0]) * level / 255 for level in range(256)]
    return struct.unpack("<256" + " bh i"[type_size(tensor.type_number)], Values(tensor).stored(reals, 256))
