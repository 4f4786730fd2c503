"""Real values into and out of a tensor, with the model's own quantisation. `Tensor` imports this when asked."""

import struct
from array import array

from .native import ARGMAX, DEQUANTIZE, QUANTIZE, kernel
from .records import TYPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .tensor import Tensor

_SMALL_INTS = ("int8", "uint8", "int16")

_run = kernel("edges")


class Values:
    def __init__(self, tensor: "Tensor") -> None:
        self._tensor = tensor
        self._is_float = tensor.dtype == "float32"
        self._is_quantized = tensor.scale != 0 and tensor.dtype in _SMALL_INTS

    def set(self, values: "Any") -> None:
        """Fill an input with real values, from an array or a list, which may be nested."""
        self._tensor.data[:] = self.stored(values, self._tensor.size)

    def stored(self, values: "Any", count: int) -> "bytes | bytearray":
        tensor = self._tensor
        if isinstance(values, (bytes, bytearray, memoryview, str)):
            raise TypeError(
                "set() takes real values in a list or an array. Bytes could be signed or not: assign stored"
                " bytes to .data[:], or pass pixels through arenite.image"
            )
        while len(values) and isinstance(values[0], (list, tuple)):
            values = [value for row in values for value in row]
        if len(values) != count:
            raise ValueError(
                f"the tensor has the shape {tensor.shape}, so it takes {count} values, not {len(values)}"
            )
        if self._is_float:
            return bytes(array("f", values))
        if self._is_quantized:
            stored = bytearray(struct.calcsize(self._format(count)))
            not_a_number = self._convert(QUANTIZE, memoryview(stored), memoryview(array("f", values)), count)
            if not_a_number >= 0:
                raise ValueError(f"value {not_a_number} is not a number")
            return stored
        whole = [
            round(value / tensor.scale) + tensor.zero_point if tensor.scale else value for value in values
        ]
        packed = struct.pack(self._format(count), *whole)
        if list(struct.unpack(self._format(count), packed)) != whole:  # MicroPython wraps what does not fit
            raise ValueError(f"a value does not fit {tensor.dtype}")
        return packed

    def values(self) -> "Any":
        """The real values, flat: an array of floats, or a list for other types."""
        tensor, stored = self._tensor, self._readable()
        if self._is_float:
            return array("f", bytes(stored))
        if self._is_quantized:
            reals = array("f", bytes(4 * tensor.size))
            self._convert(DEQUANTIZE, stored, memoryview(reals), tensor.size)
            return reals
        whole = struct.unpack(self._format(tensor.size), stored)
        return (
            [(value - tensor.zero_point) * tensor.scale for value in whole] if tensor.scale else list(whole)
        )

    def argmax(self) -> int:
        """The flat index of the largest value; of equals, the first."""
        if self._tensor.size and (self._is_float or self._tensor.dtype in _SMALL_INTS):
            stored = self._readable()
            return self._convert(ARGMAX, stored, stored, self._tensor.size)
        values = list(self.values())
        return values.index(max(values))

    def top(self, count: int = 3, labels: "Any" = None) -> list:
        """(index or label, real value) of the largest values, largest first; of equals, the first."""
        if labels is not None and len(labels) != self._tensor.size:
            raise ValueError(f"the tensor has {self._tensor.size} values, but there are {len(labels)} labels")
        values, best = list(self.values()), []
        lowest = float("-inf")
        for _ in range(min(count, len(values))):
            index = values.index(max(values))
            best.append((index if labels is None else labels[index], values[index]))
            values[index] = lowest
        return best

    def _readable(self) -> memoryview:
        tensor = self._tensor
        if tensor.index >= tensor.net.model.INPUTS or tensor.stored is None:
            return tensor.data
        tensor.net.watch().require_whole(tensor.index)
        return tensor.stored

    def _format(self, count: int) -> str:
        return f"<{count}{TYPES[self._tensor.type_number][1]}"

    def _convert(self, job: int, stored: memoryview, reals: memoryview, count: int) -> int:
        tensor = self._tensor
        return _run(stored, reals, tensor.scale_bytes, job, tensor.type_number, count, tensor.zero_point)


def read_labels(path: str) -> list:
    """One a line, also as Windows saves them."""
    with open(path, "rb") as file:
        return [line.strip() for line in str(file.read(), "utf-8").replace("\ufeff", "").strip().split("\n")]
