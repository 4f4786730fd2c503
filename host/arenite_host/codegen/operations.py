"""Python's operators and the kernel language's words, as LLVM instructions."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

from llvmlite import ir

from arenite.kernels import language

from .values import (
    BOOL,
    ELEMENTS,
    FLOAT,
    INT32,
    INT64,
    UINT32,
    UINT64,
    Address,
    Kind,
    Number,
    SubsetError,
    Value,
    common_kind,
    convert,
    is_known,
    kind_of,
    truth,
)


@dataclass(frozen=True)
class Intrinsic:
    """A function that kernels can call, given by the instructions that it emits."""

    emit: Callable[..., Value]  # takes the IR builder, then the call's arguments

    def __call__(self, *arguments: Value) -> Value:
        raise TypeError(f"{self.emit.__name__} exists only in compiled code")


# Syntax: the operator on constants, and the IR builder's method on signed ints, unsigned ints and floats.
_BINARY: dict[type, tuple[Callable[..., Value], str, str, str]] = {
    ast.Add: (operator.add, "add", "add", "fadd"),
    ast.Sub: (operator.sub, "sub", "sub", "fsub"),
    ast.Mult: (operator.mul, "mul", "mul", "fmul"),
    ast.Div: (operator.truediv, "", "", "fdiv"),
    ast.FloorDiv: (operator.floordiv, "sdiv", "udiv", ""),
    ast.Mod: (operator.mod, "srem", "urem", ""),
    ast.LShift: (operator.lshift, "shl", "shl", ""),
    ast.RShift: (operator.rshift, "ashr", "lshr", ""),
    ast.BitAnd: (operator.and_, "and_", "and_", ""),
    ast.BitOr: (operator.or_, "or_", "or_", ""),
    ast.BitXor: (operator.xor, "xor", "xor", ""),
    ast.Pow: (operator.pow, "", "", ""),
}
_COMPARISONS: dict[type, tuple[Callable[..., Value], str]] = {
    ast.Eq: (operator.eq, "=="),
    ast.NotEq: (operator.ne, "!="),
    ast.Lt: (operator.lt, "<"),
    ast.LtE: (operator.le, "<="),
    ast.Gt: (operator.gt, ">"),
    ast.GtE: (operator.ge, ">="),
    ast.Is: (operator.is_, ""),
    ast.IsNot: (operator.is_not, ""),
    ast.In: (lambda item, items: item in items, ""),
    ast.NotIn: (lambda item, items: item not in items, ""),
}


def binary(builder: ir.IRBuilder, syntax: type, left: Value, right: Value) -> Value:
    if syntax not in _BINARY:
        raise SubsetError(f"the operator {syntax.__name__} is not in the kernel subset")
    on_constants, on_signed, on_unsigned, on_floats = _BINARY[syntax]
    if isinstance(left, Address) and syntax is ast.Add:
        return advance(builder, left, right)
    if not isinstance(left, Number | Address) and not isinstance(right, Number | Address):
        return on_constants(left, right)
    kind = kind_of(left) if syntax in (ast.LShift, ast.RShift) else common_kind([left, right])
    if kind == BOOL and syntax not in (ast.BitAnd, ast.BitOr, ast.BitXor):
        kind = INT32
    method = on_floats if kind == FLOAT else on_signed if kind.signed else on_unsigned
    if not method:
        raise SubsetError(f"{syntax.__name__} does not apply to {kind.name}")
    a, b = convert(builder, left, kind).ir, convert(builder, right, kind).ir
    result = getattr(builder, method)(a, b)
    if method in ("sdiv", "srem"):
        # The machine rounds towards zero and Python downwards.
        zero, remainder = kind.type(0), builder.srem(a, b)
        signs_differ = builder.icmp_signed("<", builder.xor(a, b), zero)
        rounded_up = builder.and_(builder.icmp_signed("!=", remainder, zero), signs_differ)
        correction = kind.type(-1) if method == "sdiv" else b
        result = builder.add(result, builder.select(rounded_up, correction, zero))
    return Number(result, kind)


def unary(builder: ir.IRBuilder, syntax: type, operand: Value) -> Value:
    if syntax is ast.Not:
        held = truth(builder, operand)
        return Number(builder.not_(held.ir), BOOL) if isinstance(held, Number) else not held
    if syntax is ast.Invert:
        return Number(builder.not_(operand.ir), operand.kind) if isinstance(operand, Number) else ~operand
    if syntax is ast.UAdd:
        return operand
    if isinstance(operand, Number) and operand.kind == FLOAT:
        return Number(builder.fneg(operand.ir), FLOAT)
    return binary(builder, ast.Sub, 0, operand) if isinstance(operand, Number) else -operand


def compare(builder: ir.IRBuilder, syntax: type, left: Value, right: Value) -> Value:
    on_constants, symbol = _COMPARISONS[syntax]
    if syntax in (ast.Is, ast.IsNot) or (is_known(left) and is_known(right)):
        return on_constants(left, right)
    if not symbol:
        raise SubsetError("`in` needs compile-time constants")
    kind = common_kind([left, right])
    if kind == FLOAT:
        method = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
    else:
        method = builder.icmp_signed if kind.signed else builder.icmp_unsigned
    return Number(method(symbol, convert(builder, left, kind).ir, convert(builder, right, kind).ir), BOOL)


def advance(builder: ir.IRBuilder, address: Address, elements: Value) -> Address:
    if kind_of(elements) == FLOAT:
        raise SubsetError("an index must be an int")
    stored, _ = ELEMENTS[address.element]
    index = convert(builder, elements, INT32).ir
    return replace(address, ir=builder.gep(address.ir, [index], source_etype=stored.type))


def load(builder: ir.IRBuilder, address: Address) -> Number:
    stored, read_as = ELEMENTS[address.element]
    element = builder.load(address.ir, typ=stored.type, align=address.alignment)
    return convert(builder, Number(element, stored), read_as)


def store(builder: ir.IRBuilder, address: Address, value: Value) -> None:
    stored, read_as = ELEMENTS[address.element]
    if kind_of(value) == FLOAT and stored != FLOAT:
        raise SubsetError("a float is stored as an int: convert it")
    element = convert(builder, convert(builder, value, read_as), stored)
    builder.store(element.ir, address.ir, align=address.alignment)


def call_llvm(builder: ir.IRBuilder, name: str, result: Kind, *arguments: Number) -> Number:
    """Call one of LLVM's intrinsic functions."""
    signature = ir.FunctionType(result.type, [argument.ir.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return Number(builder.call(function, [argument.ir for argument in arguments]), result)


def _conversion(kind: Kind, on_constants: Callable[..., Value]) -> Callable[..., Value]:
    def emit(builder: ir.IRBuilder, value: Value) -> Value:
        if isinstance(value, Number):
            return convert(builder, value, kind)
        # A Python constant cannot remember that it is wide or unsigned.
        return on_constants(value) if kind in (INT32, FLOAT) else convert(builder, on_constants(value), kind)

    return emit


def _extreme(on_constants: Callable[..., Value], beats: type) -> Callable[..., Value]:
    def emit(builder: ir.IRBuilder, *values: Value) -> Value:
        def pick(best: Value, other: Value) -> Value:
            if is_known(best) and is_known(other):
                return on_constants(best, other)
            kind = common_kind([best, other])
            best, other = convert(builder, best, kind), convert(builder, other, kind)
            return Number(builder.select(compare(builder, beats, other, best).ir, other.ir, best.ir), kind)

        return reduce(pick, values[0] if len(values) == 1 else values)

    return emit


def _absolute(builder: ir.IRBuilder, value: Value) -> Value:
    if not isinstance(value, Number):
        return abs(value)
    if value.kind == FLOAT:
        return call_llvm(builder, "llvm.fabs.f32", FLOAT, value)
    return _extreme(max, ast.Gt)(builder, value, unary(builder, ast.USub, value))


def _quotient(builder: ir.IRBuilder, a: Value, b: Value) -> Value:
    if is_known((a, b)):
        return language.quotient(a, b)
    kind = common_kind([a, b])
    divide = builder.sdiv if kind.signed else builder.udiv
    return Number(divide(convert(builder, a, kind).ir, convert(builder, b, kind).ir), kind)


def _reinterpretation(source: Kind, result: Kind) -> Callable[..., Value]:
    return lambda builder, x: Number(builder.bitcast(convert(builder, x, source).ir, result.type), result)


def _leading_zeros(builder: ir.IRBuilder, x: Value) -> Number:
    return call_llvm(
        builder, "llvm.ctlz.i32", INT32, convert(builder, x, INT32), convert(builder, False, BOOL)
    )


def _pinned(builder: ir.IRBuilder, value: Value) -> Value:
    """An empty piece of assembly, which nothing may move across."""
    if isinstance(value, Address) or (isinstance(value, Number) and value.kind.type == INT32.type):
        signature = ir.FunctionType(value.ir.type, [value.ir.type])
        return replace(value, ir=builder.asm(signature, "", "=r,0,~{memory}", [value.ir], side_effect=True))
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)
    return value


def _opaque(builder: ir.IRBuilder, value: Value) -> Number:
    signature = ir.FunctionType(INT32.type, [INT32.type])
    hidden = builder.asm(signature, "", "=r,0", [convert(builder, value, INT32).ir], side_effect=False)
    # It can be shared, moved and dropped. llvmlite's own `add` does not know these attributes.
    set.update(hidden.attributes, ("nounwind", "willreturn", "memory(none)"))
    return Number(hidden, INT32)


def _view(element: type[language.Pointer]) -> Callable[..., Value]:
    def emit(builder: ir.IRBuilder, address: Value) -> Address:
        if not isinstance(address, Address):
            raise SubsetError(f"{element.__name__} takes a pointer")
        return replace(address, element=element)

    return emit


def _type(builder: ir.IRBuilder, address: Value) -> type:
    if not isinstance(address, Address):
        raise SubsetError("type() takes a pointer")
    return address.element


def _structural(function: Callable[..., Value]) -> Callable[..., Value]:
    """A built-in that only rearranges values, and so runs at compile time."""
    return lambda builder, *values: list(function(*values))


WORDS: dict[Value, Callable[..., Value]] = {
    language.int32: _conversion(INT32, language.int32),
    language.uint32: _conversion(UINT32, language.uint32),
    language.int64: _conversion(INT64, language.int64),
    language.uint64: _conversion(UINT64, language.uint64),
    language.float32: _conversion(FLOAT, language.float32),
    language.float_to_bits: _reinterpretation(FLOAT, INT32),
    language.bits_to_float: _reinterpretation(INT32, FLOAT),
    language.opaque: _opaque,
    language.pinned: _pinned,
    language.unaligned: lambda builder, address: replace(address, aligned=False),
    language.quotient: _quotient,
    language.leading_zeros: _leading_zeros,
    language.square_root: lambda builder, x: call_llvm(
        builder, "llvm.sqrt.f32", FLOAT, convert(builder, x, FLOAT)
    ),
    min: _extreme(min, ast.Lt),
    max: _extreme(max, ast.Gt),
    abs: _absolute,
    sum: lambda builder, items, start=0: reduce(lambda a, b: binary(builder, ast.Add, a, b), items, start),
    type: _type,
    len: lambda builder, items: len(items),
    list: _structural(list),
    tuple: lambda builder, items: tuple(items),
    zip: _structural(zip),
    enumerate: _structural(enumerate),
    range: _structural(range),
    **{element: _view(element) for element in ELEMENTS},
}
