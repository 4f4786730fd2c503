"""MAC16 for kernels: one accumulator, four registers of two halves each, and multiplies that also load.

Dot products take one side from a buffer in the function's frame. They are routines, shared by all layers.
"""

from llvmlite import ir

from arenite.kernels.language import I16
from arenite_host.codegen.operations import Intrinsic
from arenite_host.codegen.values import POINTER, Address

from .emitter import SCRATCH, STACK, Emitter
from .encoding import Instruction
from .markers import consumes, produces, transforms

HELD = 4  # values that `hold` can keep
BUFFER_TERMS = 160

_STREAM, _BUFFERED = SCRATCH
_BORROWED = 2, 3, 4  # by `dot_bytes`, which keeps their values just below the buffer
_BORROWED_BYTES = 4 * len(_BORROWED)
_LONGEST_INLINE = 16  # terms


@produces
def read_sum(out: Emitter, to: str) -> None:
    out("rsr.acclo", out.registers[to])


@produces
def read_sum_top(out: Emitter, to: str) -> None:
    """Bits 32 to 39."""
    out("rsr.acchi", out.registers[to])


@consumes
def write_sum(out: Emitter, source: str) -> None:
    out("wsr.acclo", out.source(source))


@transforms
def swap_sum(out: Emitter, register: str) -> None:
    out("xsr.acclo", out.registers[register])


@consumes
def hold(out: Emitter, source: str, place: int) -> None:
    out(f"wsr.m{place}", out.source(source))


@consumes
def add_product(out: Emitter, source: str, place: int) -> None:
    """Of the low halves of a number and of what is held at `place`."""
    x = out.source(source)
    out("mula.da.ll", place, x) if place < 2 else out("mula.ad.ll", x, place)


@produces
def _buffer_address(out: Emitter, to: str) -> None:
    out.add(out.registers[to], STACK, _buffer_offset(out))


def _buffer_offset(out: Emitter) -> int:
    return out.slot("buffer", _BORROWED_BYTES + 2 * BUFFER_TERMS) + _BORROWED_BYTES


@Intrinsic
def buffer(builder: ir.IRBuilder) -> Address:
    return Address(builder.inttoptr(_buffer_address.emit(builder).ir, POINTER), I16)


@consumes
def dot_halves(out: Emitter, pointer: str, words: int, terms: int) -> None:
    """Set the sum to the buffer times the int16s that start `words` after the pointer."""
    _run(out, f"dot_halves {terms}", _dot_halves(terms), pointer, 4 * words - 4, -4, terms <= _LONGEST_INLINE)
    out.known[_STREAM] = out.registers[pointer], 4 * (words + -(-terms // 2)) - 4


@consumes
def dot_bytes(out: Emitter, pointer: str, words: int, terms: int) -> None:
    """The same for int8s, in fours with the middle two swapped, each taken 256 times."""
    _run(out, f"dot_bytes {terms}", _dot_bytes(terms), pointer, 4 * words, -_BORROWED_BYTES, False)


def _run(
    out: Emitter, name: str, body: list[Instruction], pointer: str, offset: int, before: int, inline: bool
) -> None:
    base = out.registers[pointer]
    held, at = out.known.get(_STREAM, (None, 0))
    out.add(_STREAM, *((_STREAM, offset - at) if held == base else (base, offset)))
    out.add(_BUFFERED, STACK, _buffer_offset(out) + before)
    if inline:
        out.items += body
    else:
        out.routines[name] = [*body, ("ret.n",)]
        out("call0", name)
    out.known.clear()


def _dot_halves(terms: int) -> list[Instruction]:
    """Loads run three multiplies ahead of their use, so that the pipeline never waits for one."""
    words = range(-(-terms // 2))
    loads = [load for word in words for load in ((word % 2, _STREAM), (2 + word % 2, _BUFFERED))]
    body: list[Instruction] = [("ldinc", *load) for load in loads[:4]]
    for term in range(terms):
        name = f"{'mula' if term else 'mul'}.dd.{'hh' if term % 2 else 'll'}"
        factors = term // 2 % 2, 2 + term // 2 % 2
        load = loads[term + 3] if 0 < term < len(loads) - 3 else ()
        body.append((name + ".ldinc" * bool(load), *load, *factors))
    return body


def _dot_bytes(terms: int) -> list[Instruction]:
    mask, even, odd = _BORROWED
    words = -(-terms // 4)
    body: list[Instruction] = [("s32i", register, _BUFFERED, 4 * i) for i, register in enumerate(_BORROWED)]
    body += [("movi", mask, 0xFF), ("slli", odd, mask, 16), ("or", mask, mask, odd), ("slli", mask, mask, 8)]
    body += [("addi", _BUFFERED, _BUFFERED, _BORROWED_BYTES - 4), ("ldinc", 0, _BUFFERED)]
    body += [("ldinc", 1, _BUFFERED)]
    for word in range(words):
        body += [("l32i", odd, _STREAM, 4 * word), ("slli", even, odd, 8)]
        body += [("and", even, even, mask), ("and", odd, odd, mask)]
        for held, pair in enumerate((even, odd)):
            body.append(("mula.da.ll" if word or held else "mul.da.ll", held, pair))
            is_last = word == words - 1
            body.append(
                ("mula.da.hh", held, pair) if is_last else ("mula.da.hh.ldinc", held, _BUFFERED, held, pair)
            )
    back = _BORROWED_BYTES - 4 + 8 * words
    body += [("movi", odd, back), ("sub", _BUFFERED, _BUFFERED, odd)]
    return body + [("l32i", register, _BUFFERED, 4 * i) for i, register in enumerate(_BORROWED)]
