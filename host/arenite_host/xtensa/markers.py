"""Carries Xtensa's own instructions through LLVM, disguised as RISC-V code that no kernel gives rise to.

Inline assembly cannot do it, since llvmlite has no parser for it. A marker is instead a volatile access to
the page at address zero: the address says which marker, and the register is its operand. Its constants go
before it, as stores just below zero. A marker that changes a register in place is a CV.MACUN.
"""

from collections.abc import Callable

from llvmlite import ir

from arenite.kernels.language import pinned
from arenite_host.codegen.operations import WORDS, Intrinsic, call_llvm
from arenite_host.codegen.values import INT32, POINTER, Address, Number, Value, convert

from .emitter import Emitter

CONSTANTS = range(2048)

IN_PLACE = "cv.macun"

# Each takes the emitter, the RISC-V register and the constants.
Expansion = Callable[..., None]
_EXPANSIONS: list[Expansion] = []


def consumes(expansion: Expansion) -> Intrinsic:
    """A kernel calls it with a number or a pointer, then constants. It may read memory."""
    number = _register(expansion)

    def emit(builder: ir.IRBuilder, value: Value, *constants: int) -> None:
        operand = value.ir if isinstance(value, Address) else convert(builder, value, INT32).ir
        WORDS[pinned](builder, None)
        _store_constants(builder, constants)
        _volatile(builder.store(operand, _address(number), align=4))
        WORDS[pinned](builder, None)

    return Intrinsic(emit)


def produces(expansion: Expansion) -> Intrinsic:
    """A kernel calls it with constants, and gets a number."""
    number = _register(expansion)

    def emit(builder: ir.IRBuilder, *constants: int) -> Number:
        _store_constants(builder, constants)
        return Number(_volatile(builder.load(_address(number), typ=INT32.type, align=4)), INT32)

    return Intrinsic(emit)


def transforms(expansion: Expansion) -> Intrinsic:
    """A function of one number. LLVM takes it to be pure, unless both that and the result are `pinned`."""
    number = _register(expansion)

    def emit(builder: ir.IRBuilder, value: Value) -> Number:
        operands = (convert(builder, x, INT32) for x in (0, 0, value, number))
        return call_llvm(builder, "llvm.riscv.cv.mac.macuN", INT32, *operands)

    return Intrinsic(emit)


class Markers:
    """Expands the markers of one function."""

    def __init__(self) -> None:
        self.constants: list[int] = []

    def translate(self, out: Emitter, name: str, register: str, *operands: int) -> None:
        if name == IN_PLACE:
            _EXPANSIONS[operands[-1]](out, register)
        elif operands[0] < 0:
            self.constants.append(~operands[0])
        else:
            if (name, register) != ("lw", "zero"):  # a number that nothing uses
                _EXPANSIONS[operands[0] // 4 - 1](out, register, *self.constants)
            self.constants.clear()


def _register(expansion: Expansion) -> int:
    _EXPANSIONS.append(expansion)
    return len(_EXPANSIONS) - 1


def _address(number: int) -> ir.Value:
    return INT32.type(4 * number + 4).inttoptr(POINTER)  # not null, where LLVM would assume the worst


def _store_constants(builder: ir.IRBuilder, constants: tuple[int, ...]) -> None:
    for constant in constants:
        address = INT32.type(~CONSTANTS.index(constant)).inttoptr(POINTER)
        _volatile(builder.store(ir.IntType(8)(0), address, align=1))


def _volatile(access: ir.Instruction) -> ir.Instruction:
    """llvmlite has no word for it."""
    describe = access.descr

    def describe_as_volatile(text: list[str]) -> None:
        describe(text)
        text[-1] = text[-1].replace(" ", " volatile ", 1)

    access.descr = describe_as_volatile
    return access
