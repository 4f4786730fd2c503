"""Real values into and out of a tensor, with the model's own quantisation. `Tensor` imports this when asked."""

import struct
from array import array

from .native import ARGMAX, DEQUANTIZE, FLOAT32, INT16, QUANTIZE, kernel
from .records import TYPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .tensor import Tensor

_run = kernel("edges")


class Values:
    def __init__(self, tensor: "Tensor") -> None:
        self._tensor = tensor
        self._kind = kind = tensor.type_number
        self._size = tensor.size
        self._is_quantized = kind <= INT16 and tensor.scale != 0
        self._numbers = memoryview(struct.pack("<fi", tensor.scale, tensor.zero_point))

    def set(self, values: "Any") -> None:
        """Fill an input with real values, from an array or a list, which may be nested."""
        if self._tensor.index >= self._tensor.net.model.INPUTS:
            raise TypeError("set() is for inputs")
        stored = self.stored([values] if isinstance(values, (int, float)) else values, self._size)
        self._tensor.data[:] = stored

    def stored(self, values: "Any", count: int) -> "bytes | bytearray":
        tensor = self._tensor
        if isinstance(values, (bytes, bytearray, memoryview, str)):
            raise TypeError(
                "set() takes real values in a list or an array. Bytes could be signed or not:"
                " assign them to .data[:], or use arenite.image"
            )
        if _is_nested(values):
            values = _flattened(values, tensor.shape)
        if len(values) != count:
            raise ValueError(f"a tensor of shape {tensor.shape} takes {count} values, not {len(values)}")
        if self._kind == FLOAT32:
            return bytes(_floats(values))
        form = self._format(count)
        if self._is_quantized:
            stored = bytearray(struct.calcsize(form))
            at = _run(
                memoryview(stored), memoryview(_floats(values)), self._numbers, QUANTIZE, self._kind, count
            )
            if at >= 0:
                raise ValueError(f"value {at} is not a number")
            return stored
        whole = [
            round(value / tensor.scale) + tensor.zero_point if tensor.scale else value for value in values
        ]
        packed = struct.pack(form, *whole)
        if list(struct.unpack(form, packed)) != whole:  # MicroPython wraps what does not fit
            raise ValueError(f"a value does not fit {tensor.dtype}")
        return packed

    def values(self) -> "Any":
        """The real values, flat: an array of floats, or a list for other types."""
        tensor, stored = self._tensor, self._readable()
        if self._kind == FLOAT32:
            return array("f", bytes(stored))
        if self._is_quantized:
            reals = array("f", bytes(4 * self._size))
            _run(stored, memoryview(reals), self._numbers, DEQUANTIZE, self._kind, self._size)
            return reals
        whole = struct.unpack(self._format(self._size), stored)
        return [(value - tensor.zero_point) * tensor.scale if tensor.scale else value for value in whole]

    def argmax(self) -> int:
        """The flat index of the largest value; of equals, the first. Allocates nothing for the usual types."""
        if self._size and (self._kind <= INT16 or self._kind == FLOAT32):
            stored = self._readable()
            return _run(stored, stored, self._numbers, ARGMAX, self._kind, self._size)
        return _argmax(self.values())

    def top(self, count: int = 3, labels: "Any" = None) -> list:
        """(index or label, real value) of the largest values, largest first; of equals, the first."""
        if labels is not None and len(labels) != self._size:
            raise ValueError(f"the tensor has {self._size} values, but there are {len(labels)} labels")
        values, best = self.values(), []
        for _ in range(min(count, self._size)):
            index = _argmax(values)
            best.append((index if labels is None else labels[index], values[index]))
            # Not a number, which `_argmax` passes over; an int has no value so low.
            values[index] = float("nan" if isinstance(values, array) else "-inf")
        return best

    def _readable(self) -> memoryview:
        tensor = self._tensor
        if tensor.index < tensor.net.model.INPUTS:
            if tensor.index or not tensor.net.model.ROW_BYTES:
                tensor.net.watch().require_whole(tensor.index)
                return tensor.stored
        elif not tensor.net.has_run:
            raise tensor.net.watch().stale(tensor.index)
        return tensor.data

    def _format(self, count: int) -> str:
        return f"<{count}{TYPES[self._kind][1]}"


def _is_nested(values: "Any") -> bool:
    return len(values) > 0 and isinstance(values[0], (list, tuple, array))


def _flattened(values: "Any", shape: tuple) -> "Any":
    """Lists may join the tensor's axes or split them, but swapped axes have the right count and are wrong."""
    given, own, rows = {1}, {1}, 1
    while _is_nested(values):
        given.add(len(values))
        if any(len(row) != len(values[0]) for row in values):
            raise ValueError("the lists differ in length")
        values = [value for row in values for value in row]
    for length in shape:
        rows *= length
        own.add(rows)
    given.add(rows)
    if not (given <= own or own <= given):
        raise ValueError(f"the lists are not nested as the shape {shape} is. Are their axes swapped?")
    return values


def _floats(values: "Any") -> array:
    """Copying an array would make an object of each float. MicroPython's arrays do not tell their type."""
    if isinstance(values, array) and len(bytes(values[:1])) == 4 and isinstance(values[0], float):
        return values
    return array("f", values)


def _argmax(values: "Any") -> int:
    if isinstance(values, list):
        return values.index(max(values))
    view = memoryview(values)
    return _run(view, view, view, ARGMAX, FLOAT32, len(values))


def read_labels(path: str) -> list:
    """One a line, also as Windows saves them."""
    with open(path, "rb") as file:
        return [line.strip() for line in str(file.read(), "utf-8").replace("\ufeff", "").strip().split("\n")]
