"""Camera frames to a model's input: cropped, resized and converted, with no allocation after the start."""

import struct
from array import array

import arenite

from .native import FLOAT32, GREY, INT16, RGB565_BE, RGB565_LE, RGB888, Views, kernel
from .records import type_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .tensor import Tensor

_ROW, _END_ROW, _AT, _LINE = 0, 1, 2, 3  # the first words of kernels/pixels.py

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
            raise ValueError("the format must be GREY, RGB888, RGB565_BE or RGB565_LE")
        _, rows, columns, channels = shape
        if crop is None:
            wide = min(width, max(height * columns // rows, 1))
            high = min(height, max(width * rows // columns, 1))
            crop = (width - wide) // 2, (height - high) // 2, wide, high
        left, top, wide, high = crop
        # The last keeps the sum under one output pixel within 31 bits.
        if not (
            0 <= left < left + wide <= width and 0 <= top < top + high <= height and wide * high < 1 << 23
        ):
            raise ValueError(
                f"the crop {crop} must lie in the frame of {width} x {height}, and be under 8 megapixels"
            )

        size = type_size(tensor.type_number)
        self._line_bytes = width * (1, 3, 2, 2)[pixel_format]
        self._row_bytes = columns * channels * size
        words = array("i", (0, 0, 0, 0, pixel_format, self._line_bytes, rows, columns, channels, size))
        words.extend(_stored_levels(tensor, span, levels))
        words.extend(_edges(left, wide, columns))
        words.extend(_edges(top, high, rows))
        words.extend(array("i", bytes(12 * columns)))
        self._words = memoryview(words)
        self._tensor = tensor
        self._rows = rows
        self._height = height
        self._frames = Views()
        self._line: Any = None  # of a frame, made when first needed
        self._read_line: Any = None
        self._held = -1
        self._next_row = self._write_row  # bound once, since binding allocates

    def convert(self, frame: "Any") -> None:
        """Fill the tensor from a whole frame."""
        frame = self._frames.of(frame)
        if len(frame) != self._line_bytes * self._height:
            raise ValueError(f"a frame has {self._line_bytes * self._height} bytes, not {len(frame)}")
        self._restart(self._rows)
        _run(self._tensor.data, self._words, frame, -1)

    def read(self, read_line: "Callable") -> None:
        """Fill the tensor from a frame that is never whole. `read_line(buffer)` is called for each of its lines."""
        self.rows(read_line)
        self._write(self._tensor.data, self._rows)

    def rows(self, read_line: "Callable") -> "Callable":
        """The same for a model that is fed by rows: `net.feed(scaler.rows(read_line))`."""
        self._line = self._line or memoryview(bytearray(self._line_bytes))
        self._read_line = read_line
        self._held = -1
        self._restart(0)
        return self._next_row

    def _restart(self, end_row: int) -> None:
        self._words[_ROW] = self._words[_AT] = self._words[_LINE] = 0
        self._words[_END_ROW] = end_row

    def _write_row(self, out: memoryview) -> None:
        if len(out) != self._row_bytes or self._words[_ROW] >= self._rows:
            raise ValueError(
                "the scaler is not this input's, or its frame is used up. Call rows() for each frame"
            )
        self._write(out, self._words[_ROW] + 1)

    def _write(self, out: memoryview, end_row: int) -> None:
        self._words[_END_ROW] = end_row
        self._words[_AT] = needed = 0
        while needed >= 0:
            self._read_through(needed)
            needed = _run(out, self._words, self._line, self._held)
        if end_row == self._rows:
            self._read_through(self._height - 1)  # so that the next frame starts at its top

    def _read_through(self, line: int) -> None:
        while self._held < line:
            got = self._read_line(self._line)
            if got is not None and got != self._line_bytes:
                raise ValueError(f"a line has {self._line_bytes} bytes, and {got} were read")
            self._held += 1


def _edges(start: int, length: int, parts: int) -> array:
    """The first and the end pixel under each of `parts`. In an enlargement that is the nearest one."""
    edges = array("i")
    for part in range(parts):
        first = part * length // parts if length >= parts else (2 * part + 1) * length // (2 * parts)
        edges.append(start + first)
        edges.append(start + ((part + 1) * length // parts if length >= parts else first + 1))
    return edges


def _stored_levels(tensor: "Tensor", span: "tuple | None", levels: "Any") -> array:
    kind = tensor.type_number
    if span and (kind <= INT16 or kind == FLOAT32):
        reals = array("f", (span[0] + (span[1] - span[0]) * level / 255 for level in range(256)))
        stored = arenite.values.Values(tensor).stored(reals, 256)
        return array("i", stored if kind == FLOAT32 else struct.unpack("<256" + "bBh"[kind], stored))
    if kind > INT16:
        raise ValueError(
            f"an input must be quantised, or float32 with a span such as (0, 1). This is {tensor.dtype}"
        )
    # From a list or an iterator, not from bytes, whose memory `array` would copy.
    words = array("i", iter(levels or (range(-128, 128), range(256), range(-32768, 32768, 257))[kind]))
    if len(words) != 256:
        raise ValueError(f"there must be 256 levels, not {len(words)}")
    return words
