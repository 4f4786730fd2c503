"""The TFLite schema's operator codes and tensor types, and how constants of each type are stored."""

from math import prod

import numpy as np
from ai_edge_litert import schema_py_generated as fb

from arenite_host.errors import ModelError

VERSION = 3
BUFFER_ALIGNMENT = 16


def enum_names(enum: type) -> dict[int, str]:
    return {value: name for name, value in vars(enum).items() if not name.startswith("_")}


OPERATOR_NAMES = enum_names(fb.BuiltinOperator)
OPERATOR_CODES = {name: code for code, name in OPERATOR_NAMES.items()}
TYPE_NAMES = enum_names(fb.TensorType)

# Strings, variants and other types that no kernel takes keep their shape but no contents. Reading goes
# on, so that the operators that use them can be named as the cause.
OPAQUE = np.dtype("V0")

_NUMPY_TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
_DTYPES = {name.upper(): np.dtype(name) for name in (*_NUMPY_TYPES.split(), "complex64", "complex128")}
_STAND_INS: dict[str, np.dtype] = {"INT4": np.dtype("int8"), "RESOURCE": np.dtype("int32")}


def decode_type(code: int) -> tuple[np.dtype, str | None]:
    """A tensor's `dtype` and `stored_as`."""
    name = TYPE_NAMES[code]
    return (_DTYPES[name], None) if name in _DTYPES else (_STAND_INS.get(name, OPAQUE), name)


def encode_type(dtype: np.dtype, stored_as: str | None = None) -> int:
    return getattr(fb.TensorType, stored_as or dtype.name.upper())


def decode_constant(
    stored: np.ndarray, shape: tuple[int, ...], dtype: np.dtype, stored_as: str | None, holder: str
) -> np.ndarray:
    """The value in a buffer of bytes. It is a view, and perhaps unaligned, unless it needs unpacking."""
    if dtype == OPAQUE:
        return np.empty(shape, dtype)
    size = prod(shape)
    needed = (size + 1) // 2 if stored_as == "INT4" else size * dtype.itemsize
    if len(stored) != needed:
        raise ModelError(
            f"{holder} has {len(stored):,} bytes of data, but {stored_as or dtype} of shape {shape} "
            f"takes {needed:,}. Convert the model again, without compression."
        )
    if stored_as == "INT4":
        signed = stored.view(np.int8)
        stored = np.stack([signed << 4 >> 4, signed >> 4], axis=1).ravel()[:size]  # low nibble first
    return stored.view(dtype).reshape(shape)


def encode_constant(value: np.ndarray, stored_as: str | None) -> bytes:
    if stored_as == "INT4":
        nibbles = np.pad(value.ravel(), (0, value.size % 2)).astype(np.uint8) & 15
        value = nibbles[0::2] | nibbles[1::2] << 4
    return value.tobytes()
