"""What an expression of a kernel stands for while it is being compiled.

A value is a `Number` or an `Address`, known only at run time; a list or tuple of values; or any other
Python object, which is a compile-time constant.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from llvmlite import ir

from arenite.kernels import language

Value = Any


class SubsetError(Exception):
    """A kernel uses Python that cannot be compiled."""


@dataclass(frozen=True)
class Kind:
    name: str
    type: ir.Type
    signed: bool = True

    @property
    def bits(self) -> int:
        return self.type.width


BOOL = Kind("bool", ir.IntType(1), signed=False)
INT32 = Kind("int32", ir.IntType(32))
UINT32 = Kind("uint32", ir.IntType(32), signed=False)
INT64 = Kind("int64", ir.IntType(64))
UINT64 = Kind("uint64", ir.IntType(64), signed=False)
FLOAT = Kind("float32", ir.FloatType())
POINTER = ir.PointerType()

# Pointer class: its elements in memory, and the kind that reading one gives.
ELEMENTS = {
    language.I8: (Kind("int8", ir.IntType(8)), INT32),
    language.U8: (Kind("uint8", ir.IntType(8), signed=False), INT32),
    language.I16: (Kind("int16", ir.IntType(16)), INT32),
    language.U16: (Kind("uint16", ir.IntType(16), signed=False), INT32),
    language.I32: (INT32, INT32),
    language.U32: (UINT32, UINT32),
    language.I64: (INT64, INT64),
    language.U64: (UINT64, UINT64),
    language.F32: (FLOAT, FLOAT),
}


@dataclass(frozen=True, eq=False)
class Number:
    ir: ir.Value
    kind: Kind


@dataclass(frozen=True, eq=False)
class Address:
    ir: ir.Value
    element: type[language.Pointer]
    aligned: bool = True  # frozen bytes may start anywhere

    @property
    def alignment(self) -> int:
        return min(self.element.size, 4) if self.aligned else 1


def is_known(value: Value) -> bool:
    return not any(isinstance(leaf, Number | Address) for leaf in leaves(value))


def leaves(value: Value) -> Iterator[Value]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def map_leaves(function: Callable[..., Value], *values: Value) -> Value:
    """Rebuild values of one structure, with `function` of the leaves that they have at each place."""
    first = values[0]
    if not isinstance(first, list | tuple):
        return function(*values)
    if any(not isinstance(value, list | tuple) or len(value) != len(first) for value in values):
        raise SubsetError("a list has a length that depends on run-time values")
    items = [map_leaves(function, *column) for column in zip(*values, strict=True)]
    return first._make(items) if hasattr(first, "_make") else type(first)(items)


def with_ir(value: Number | Address, new: ir.Value) -> Value:
    return replace(value, ir=new)


def kind_of(value: Value) -> Kind:
    if isinstance(value, Number):
        return value.kind
    if isinstance(value, bool):
        return BOOL
    if isinstance(value, int):
        return INT32
    if isinstance(value, float):
        return FLOAT
    raise SubsetError(f"expected a number, found {type(value).__name__}")


def common_kind(values: Sequence[Value]) -> Kind:
    """The kind in which `values` meet. An int constant takes that of its run-time neighbours."""
    kinds = {kind_of(value) for value in values}
    if len(kinds) == 1:
        return kinds.pop()
    if FLOAT in kinds:
        return FLOAT
    kinds = {value.kind for value in values if isinstance(value, Number)} - {BOOL} or {INT32}
    bits = max(kind.bits for kind in kinds)
    widest = [kind for kind in kinds if kind.bits == bits]
    if len(widest) > 1:
        raise SubsetError(f"int{bits} meets uint{bits}: convert one of them")
    return widest[0]


def convert(builder: ir.IRBuilder, value: Value, kind: Kind) -> Number:
    source = kind_of(value)
    if not isinstance(value, Number):
        return Number(ir.Constant(kind.type, _constant(value, kind)), kind)
    if source.type == kind.type:
        return Number(value.ir, kind)
    if kind == FLOAT:
        cast = builder.sitofp if source.signed else builder.uitofp
    elif source == FLOAT:
        cast = builder.fptosi if kind.signed else builder.fptoui
    elif kind.bits < source.bits:
        cast = builder.trunc
    else:
        cast = builder.sext if source.signed else builder.zext
    return Number(cast(value.ir, kind.type), kind)


def _constant(value: int | float, kind: Kind) -> int | float:
    if kind == FLOAT:
        return struct.unpack("f", struct.pack("f", value))[0]
    lowest = -(1 << kind.bits - 1) if kind.signed else 0
    if not lowest <= value < lowest + (1 << kind.bits):
        raise SubsetError(f"{value} does not fit {kind.name}: convert it or its neighbour")
    return int(value)


def truth(builder: ir.IRBuilder, value: Value) -> Value:
    if isinstance(value, Address):
        raise SubsetError("a pointer is neither true nor false")
    if not isinstance(value, Number):
        return bool(value)
    if value.kind == BOOL:
        return value
    compare = builder.fcmp_unordered if value.kind == FLOAT else builder.icmp_signed
    return Number(compare("!=", value.ir, ir.Constant(value.kind.type, 0)), BOOL)
