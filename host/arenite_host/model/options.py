"""An operator's options, between the file's tables and flexbuffers and a plain dict."""

import re
import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as fb
from flatbuffers import flexbuffers

from arenite_host.model import schema

# What the flatbuffers library raises when an offset or a length leads astray.
DECODING_ERRORS = (struct.error, ValueError, TypeError, LookupError, OverflowError, AssertionError)

# The key for custom options that are not a small flexbuffer map, and so stay as bytes.
RAW = "custom_options"
_LARGEST_MAP_BYTES = 4096

_TABLES = {
    name.lower(): name
    for union in (fb.BuiltinOptions, fb.BuiltinOptions2)
    for name in schema.enum_names(union).values()
}
# Most operators have a table named after them. These do not.
_SHARED_TABLES = {
    "Conv3DOptions": ("CONV_3D_TRANSPOSE",),
    "L2NormOptions": ("L2_NORMALIZATION",),
    "MaximumMinimumOptions": ("MAXIMUM", "MINIMUM"),
    "Pool2DOptions": ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"),
    "RandomOptions": ("RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM", "MULTINOMIAL"),
    "ReducerOptions": ("MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ANY", "REDUCE_ALL"),
    "SequenceRNNOptions": ("UNIDIRECTIONAL_SEQUENCE_RNN",),
}
# The binding gives enums as bare numbers, so the field's name has to tell which enum it is.
_ENUM_FIELDS = {
    "algorithm": fb.RngAlgorithm,
    "combiner": fb.CombinerType,
    "compare_type": fb.StablehloComparisonType,
    "comparison_direction": fb.StablehloComparisonDirection,
    "composite_attributes_format": fb.CustomOptionsFormat,
    "fused_activation_function": fb.ActivationFunctionType,
    "kernel_type": fb.LSTMKernelType,
    "mode": fb.MirrorPadMode,
    "padding": fb.Padding,
    "reduce_function": fb.ReduceWindowFunction,
    "type": fb.LSHProjectionType,
    "weights_format": fb.FullyConnectedOptionsWeightsFormat,
}
_DTYPE_FIELDS = {
    "idx_out_type",
    "in_data_type",
    "key_dtype",
    "out_data_type",
    "out_type",
    "output_type",
    "quantized_bias_type",
    "value_dtype",
}


@cache
def _table_name(kind: str) -> str | None:
    shared = (table for table, kinds in _SHARED_TABLES.items() if kind in kinds)
    return next(shared, _TABLES.get(kind.replace("_", "").lower() + "options"))


@cache
def _attributes(table: str) -> dict[str, str]:
    """The binding's attribute for each of the schema's field names."""
    return {re.sub("([A-Z])", r"_\1", name).lower(): name for name in vars(getattr(fb, table + "T")())}


def decode_builtin(kind: str, record: fb.Operator) -> dict[str, Any]:
    table = _table_name(kind)
    if table is None:
        return {}
    if hasattr(fb.BuiltinOptions, table):
        matches = record.BuiltinOptionsType() == getattr(fb.BuiltinOptions, table)
        stored = record.BuiltinOptions()
    else:
        matches = record.BuiltinOptions2Type() == getattr(fb.BuiltinOptions2, table)
        stored = record.BuiltinOptions2()
    unpacked = getattr(fb, table + "T")
    values = unpacked.InitFromBuf(stored.Bytes, stored.Pos) if matches and stored else unpacked()
    return {
        field: _decode_field(table, field, getattr(values, attribute))
        for field, attribute in _attributes(table).items()
    }


def _decode_field(table: str, field: str, value: Any) -> Any:
    if value is None:
        is_vector = hasattr(getattr(fb, table), field.title().replace("_", "") + "Length")
        return () if is_vector else ""
    if isinstance(value, np.ndarray):
        return tuple(value.tolist())
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if field in _DTYPE_FIELDS:
        return schema.decode_type(value)[0]
    if field in _ENUM_FIELDS:
        return schema.enum_names(_ENUM_FIELDS[field])[value]
    return value


def encode_builtin(kind: str, options: dict[str, Any], record: fb.OperatorT) -> None:
    table = _table_name(kind)
    if unknown := options.keys() - (_attributes(table) if table else ()):
        raise ValueError(f"{kind} has no option {', '.join(sorted(unknown))}")
    if table is None:
        return
    values = getattr(fb, table + "T")()
    for field, value in options.items():
        setattr(values, _attributes(table)[field], _encode_field(field, value))
    if hasattr(fb.BuiltinOptions, table):
        record.builtinOptionsType, record.builtinOptions = getattr(fb.BuiltinOptions, table), values
    else:
        record.builtinOptions2Type, record.builtinOptions2 = getattr(fb.BuiltinOptions2, table), values


def _encode_field(field: str, value: Any) -> Any:
    if isinstance(value, tuple | list):
        return list(value) or None
    if field in _DTYPE_FIELDS:
        return schema.encode_type(np.dtype(value))
    if field in _ENUM_FIELDS:
        return getattr(_ENUM_FIELDS[field], value)
    return value.encode(errors="surrogateescape") if isinstance(value, str) else value


def decode_custom(data: bytes) -> dict[str, Any]:
    if not data:
        return {}
    if len(data) > _LARGEST_MAP_BYTES:
        return {RAW: data}
    try:
        root = flexbuffers.GetRoot(data)
        return _decode_flexbuffer(root, iter(data)) if root.IsMap else {RAW: data}
    except (*DECODING_ERRORS, StopIteration, RecursionError):
        return {RAW: data}  # each custom operator chooses its own format


def _decode_flexbuffer(value: flexbuffers.Ref, allowance: Iterator[int]) -> Any:
    """As `value.Value`, but it ends on cycles: a sound flexbuffer has fewer values than bytes."""
    next(allowance)
    if value.IsMap:
        keys, items = value.AsMap.Keys, value.AsMap.Values
        return {keys[i].AsKey: _decode_flexbuffer(items[i], allowance) for i in range(len(keys))}
    if value.IsVector:
        items = value.AsVector
    elif value.IsTypedVector:
        items = value.AsTypedVector
    elif value.IsFixedTypedVector:
        items = value.AsFixedTypedVector
    else:
        return value.Value
    return tuple([_decode_flexbuffer(items[i], allowance) for i in range(len(items))])


def encode_custom(options: dict[str, Any]) -> bytes:
    if RAW in options:
        return options[RAW]
    return bytes(flexbuffers.Dumps(options)) if options else b""
