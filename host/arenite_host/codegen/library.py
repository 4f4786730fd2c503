"""The routines that LLVM calls where a chip lacks an instruction, under libgcc's names."""

from collections.abc import Callable, Iterable

from llvmlite import ir

from arenite.kernels import soft_float, wide_integers

from .translate import Unit
from .values import FLOAT, INT32, INT64, UINT32, UINT64, Kind, Number, convert

_UNARY, _BINARY, _TEST = (FLOAT, FLOAT), (FLOAT, FLOAT, FLOAT), (INT32, FLOAT, FLOAT)

# Name: its kernel, and the kinds of its result and its arguments.
ROUTINES: dict[str, tuple[Callable, tuple[Kind, ...]]] = {
    "__addsf3": (soft_float.add, _BINARY),
    "__subsf3": (soft_float.subtract, _BINARY),
    "__mulsf3": (soft_float.multiply, _BINARY),
    "__divsf3": (soft_float.divide, _BINARY),
    "sqrtf": (soft_float.square_root, _UNARY),
    "__eqsf2": (soft_float.order_or_greater, _TEST),
    "__nesf2": (soft_float.order_or_greater, _TEST),
    "__ltsf2": (soft_float.order_or_greater, _TEST),
    "__lesf2": (soft_float.order_or_greater, _TEST),
    "__gtsf2": (soft_float.order_or_less, _TEST),
    "__gesf2": (soft_float.order_or_less, _TEST),
    "__unordsf2": (soft_float.unordered, _TEST),
    "__floatsisf": (soft_float.from_int32, (FLOAT, INT32)),
    "__floatunsisf": (soft_float.from_uint32, (FLOAT, UINT32)),
    "__floatdisf": (soft_float.from_int64, (FLOAT, INT64)),
    "__floatundisf": (soft_float.from_uint64, (FLOAT, UINT64)),
    "__fixsfsi": (soft_float.to_int32, (INT32, FLOAT)),
    "__fixunssfsi": (soft_float.to_int32, (UINT32, FLOAT)),
    "__fixsfdi": (soft_float.to_int64, (INT64, FLOAT)),
    "__fixunssfdi": (soft_float.to_int64, (UINT64, FLOAT)),
    "__clzsi2": (wide_integers.count_leading_zeros, (INT32, UINT32)),
    "__ashldi3": (wide_integers.shift_left, (UINT64, UINT64, INT32)),
    "__lshrdi3": (wide_integers.shift_right_unsigned, (UINT64, UINT64, INT32)),
    "__ashrdi3": (wide_integers.shift_right, (INT64, INT64, INT32)),
    "__muldi3": (wide_integers.multiply, (UINT64,) * 3),
    "__divsi3": (wide_integers.divide_32, (INT32,) * 3),
    "__udivsi3": (wide_integers.divide_unsigned_32, (UINT32,) * 3),
    "__divdi3": (wide_integers.divide_64, (INT64,) * 3),
    "__udivdi3": (wide_integers.divide_unsigned_64, (UINT64,) * 3),
    "__modsi3": (wide_integers.remainder_32, (INT32,) * 3),
    "__umodsi3": (wide_integers.remainder_unsigned_32, (UINT32,) * 3),
    "__moddi3": (wide_integers.remainder_64, (INT64,) * 3),
    "__umoddi3": (wide_integers.remainder_unsigned_64, (UINT64,) * 3),
}


def routines_named(emitted: bytes) -> frozenset[str]:
    """In assembly, or among an object file's symbols."""
    return frozenset(name for name in ROUTINES if name.encode() in emitted)


def define_routines(names: Iterable[str]) -> ir.Module:
    unit = Unit({})
    for name in sorted(names):
        kernel, (result, *parameters) = ROUTINES[name]
        signature = ir.FunctionType(result.type, [kind.type for kind in parameters])
        function = ir.Function(unit.module, signature, name)
        builder = ir.IRBuilder(function.append_basic_block())
        arguments = [
            Number(builder.bitcast(argument, _carrier(kind).type), _carrier(kind))
            for argument, kind in zip(function.args, parameters, strict=True)
        ]
        returned = convert(builder, unit.call(builder, kernel, arguments, None), _carrier(result))
        builder.ret(builder.bitcast(returned.ir, result.type))
    return unit.module


def _carrier(kind: Kind) -> Kind:
    """The kernels see a float as its bits."""
    return UINT32 if kind == FLOAT else kind
