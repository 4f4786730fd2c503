"""The words that kernels are written in, as plain Python.

The host compiles each of them to machine code with the same meaning. There an int has 32 bits unless it
came from `int64`, `uint32` or `uint64`, so a kernel says `int32(x)` wherever a sum may wrap.
"""

import math
import struct
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self, TypeVar

    Function = TypeVar("Function")
    Number = Any  # an int of any width or a float: one kernel serves every element type

# An int parameter of a shared function that is fixed at compile time.
Const = int

# What a shared function may return besides bool, int and float.
Uint32 = int
Int64 = int
Uint64 = int

# A loop that is written out at compile time, which makes its counter a constant.
unrolled = range


def shared(function: "Function") -> "Function":
    """Compile once for each set of constant arguments, and call it. Other functions are inlined."""
    return function


class Pointer:
    """A place in memory, indexed and moved in elements. `I32(pointer)` views the same place as int32."""

    size = 1
    code = "<B"

    def __init__(self, source: "Pointer | memoryview", at: int = 0) -> None:
        if isinstance(source, Pointer):
            at += source.at
            source = source.memory
        self.memory: memoryview = source
        self.at: int = at

    def __add__(self, elements: int) -> "Self":
        return type(self)(self.memory, self.at + elements * self.size)

    def __getitem__(self, index: int) -> "Number":
        return struct.unpack_from(self.code, self.memory, self.at + index * self.size)[0]

    def __setitem__(self, index: int, value: "Number") -> None:
        low_bits = value & ((1 << 8 * self.size) - 1)
        struct.pack_into(self.code.upper(), self.memory, self.at + index * self.size, low_bits)


class U8(Pointer):
    pass


class I8(Pointer):
    code = "<b"

    # Most reads are these, and `struct` would make a tuple for each.
    def __getitem__(self, index: int) -> "Number":
        return (self.memory[self.at + index] ^ 128) - 128


class U16(Pointer):
    size = 2
    code = "<H"


class I16(Pointer):
    size = 2
    code = "<h"


class U32(Pointer):
    size = 4
    code = "<I"


class I32(Pointer):
    size = 4
    code = "<i"


class U64(Pointer):
    size = 8
    code = "<Q"


class I64(Pointer):
    size = 8
    code = "<q"


class F32(Pointer):
    size = 4
    code = "<f"

    def __setitem__(self, index: int, value: "Number") -> None:
        struct.pack_into(self.code, self.memory, self.at + index * 4, float32(value))


def uint32(x: "Number") -> int:
    return int(x) & 0xFFFFFFFF


def int32(x: "Number") -> int:
    """Wrap an int to 32 bits, or cut a float's fraction off."""
    return (uint32(x) ^ 0x80000000) - 0x80000000


def uint64(x: "Number") -> int:
    return int(x) & 0xFFFFFFFFFFFFFFFF


def int64(x: "Number") -> int:
    return (uint64(x) ^ 0x8000000000000000) - 0x8000000000000000


def float32(x: "Number") -> float:
    """Round to single precision, as compiled code does after every operation."""
    return array("f", [x])[0]


def float_to_bits(x: float) -> int:
    return struct.unpack("<i", struct.pack("<f", float32(x)))[0]


def bits_to_float(bits: int) -> float:
    return struct.unpack("<f", struct.pack("<I", uint32(bits)))[0]


def quotient(a: int, b: int) -> int:
    """Divide and round towards zero, as C does."""
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def leading_zeros(x: int) -> int:
    """Of the low 32 bits."""
    x = uint32(x)
    count = 32
    while x:
        x >>= 1
        count -= 1
    return count


def square_root(x: float) -> float:
    return float32(math.sqrt(x)) if x >= 0 else float("nan")


def pinned(x: "Number") -> "Number":
    """`x`, computed by now. Left alone, the optimiser starts loads so early that registers run out."""
    return x


def opaque(x: int) -> int:
    """`x`, an int32 of which the optimiser knows nothing, for where knowing leads it to worse code."""
    return x


def unaligned(pointer: Pointer) -> Pointer:
    """The same place, which need not be a multiple of its elements' size. Slow where the processor minds that."""
    return pointer
