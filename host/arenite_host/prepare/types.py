"""The pointer type through which kernels see each element type."""

import numpy as np

from arenite.kernels import language

_POINTERS = {
    "bool": language.U8,
    "int8": language.I8,
    "uint8": language.U8,
    "int16": language.I16,
    "uint16": language.U16,
    "int32": language.I32,
    "uint32": language.U32,
    "int64": language.I64,
    "uint64": language.U64,
    "float32": language.F32,
}


def has_pointer(dtype: np.dtype) -> bool:
    return dtype.name in _POINTERS


def pointer_type(dtype: np.dtype) -> type[language.Pointer]:
    return _POINTERS[dtype.name]
