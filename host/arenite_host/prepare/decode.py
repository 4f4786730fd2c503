"""TFLM_DECODE, which unpacks compressed weights. Here that happens once, on the host.

Each output has two inputs: a stream of bits, and a header that is followed by a table.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require, unsupported_types, value_of
from .lowering import Lowering, Unsupported, prepares
from .reshape import copy_step
from .steps import Step

DECODE = "TFLM_DECODE"

_HEADER_BYTES = 16
_TYPES = "bool int8 int16 int32 int64 float32"


@prepares(DECODE, types=_TYPES)
def decode(operator: Operator, context: Lowering) -> Iterator[Step]:
    """Outputs are usually folded into constants before this, which then only says what is wrong."""
    for out, value in zip(operator.outputs, decoded(operator), strict=True):
        yield copy_step(out, replace(out, data=value, variable=False))


def decoded(operator: Operator) -> list[np.ndarray]:
    count = len(operator.outputs)
    inputs = operands(operator, 2 * count, count)[: 2 * count]
    stored = [value_of(tensor, "compressed weights").tobytes() for tensor in inputs]
    return [_unpack(*parts) for parts in zip(stored[::2], stored[1::2], operator.outputs, strict=True)]


def _unpack(stream: bytes, ancillary: bytes, out: Tensor) -> np.ndarray:
    header, table = ancillary[:_HEADER_BYTES], ancillary[_HEADER_BYTES:]
    require(len(header) == _HEADER_BYTES, "its header is cut short")
    method = {0: _look_up, 1: _huffman, 2: _unprune}.get(header[0])
    if method is None or header[1] != 1 or header[4] != 1:
        raise Unsupported(
            "uses an unknown kind of compression. Use the model as it was before compressing it."
        )
    if out.dtype.name not in _TYPES.split():
        raise unsupported_types(out)
    require(out.size <= 8 * len(stream), "its data is cut short")
    try:
        return method(stream, header, table, out).astype(out.dtype).reshape(out.shape)
    except (IndexError, ValueError):
        raise Unsupported("has data that does not fit its table. Compress the model again.") from None


def _bits(stream: bytes, count: int) -> np.ndarray:
    return np.unpackbits(np.frombuffer(stream, np.uint8))[:count]


def _entries(table: bytes, dtype: np.dtype) -> np.ndarray:
    return np.frombuffer(table, dtype, len(table) // dtype.itemsize)


def _by_channel(values: np.ndarray, out: Tensor) -> np.ndarray:
    """One value for each scale, shaped to broadcast over the output."""
    axis = out.quantization.axis if out.quantization and len(values) > 1 else None
    return values.reshape([-1 if i == axis else 1 for i in range(len(out.shape))])


def _look_up(stream: bytes, header: bytes, table: bytes, out: Tensor) -> np.ndarray:
    """Indices of a fixed width, into a part of the table for each channel."""
    width, stride = header[5] & 7, header[6]
    indices = _bits(stream, out.size * width).reshape(*out.shape, width) @ (1 << np.arange(width)[::-1])
    channels = len(out.quantization.scales) if out.quantization else 1
    return _entries(table, out.dtype)[indices + _by_channel(stride * np.arange(channels), out)]


def _unprune(stream: bytes, header: bytes, table: bytes, out: Tensor) -> np.ndarray:
    """A bit for each element says whether it is the table's next value or the zero point."""
    kept = _bits(stream, out.size).reshape(out.shape) == 1
    values = np.zeros(out.shape, out.dtype)
    if out.quantization:
        values[...] = _by_channel(out.quantization.zero_points, out)
    values[kept] = _entries(table, out.dtype)[np.arange(kept.sum())]
    return values


def _huffman(stream: bytes, header: bytes, table: bytes, out: Tensor) -> np.ndarray:
    """An entry has a flag, a count of four bits and a value.

    Flagged, it is a symbol that uses up that many of the bits that led to it. Otherwise the value is the
    distance to a further table, which one more than that many bits index.
    """
    dtype = np.dtype("<u4" if header[5] & 1 else "<u2")
    entries, value_bits = _entries(table, dtype).tolist(), 8 * dtype.itemsize - 5
    symbols, at = [], 0
    for _ in range(out.size):
        index, width, found = 0, (header[5] >> 4) + 1, 0
        while not found:
            window = int.from_bytes(stream[at // 8 : at // 8 + 3].ljust(3, b"\0"))
            index += window >> (24 - at % 8 - width) & ((1 << width) - 1)
            flag_and_count, value = divmod(entries[index], 1 << value_bits)
            found, count = divmod(flag_and_count, 16)
            at += min(count, width) if found else width
            require(at <= 8 * len(stream), "its data is cut short")
            index, width = index + value, count + 1
        symbols.append(value)
    return np.array(symbols)
