"""Rules for RISC-V's float instructions. Their registers are numbers here, already Xtensa's."""

import re
from collections import Counter
from functools import partial

from .emitter import STACK, Emitter, Rules
from .riscv import Line

_REGISTERS = 16
_SPARE = _REGISTERS - 1
_STAND_INS = _SPARE - 1, _SPARE - 2, _SPARE - 3
_FLAG = 0  # the boolean register for comparisons

_IS_FLOAT_REGISTER = re.compile(r"f[ast]\d+")


class FloatRegisters:
    """LLVM counts on 32 and Xtensa has 16. Where a function uses too many, the rarest live in its frame."""

    def __init__(self, lines: list[Line]) -> None:
        uses = Counter(word for line in lines for word in line[1:] if _is_float_register(word))
        kept = _SPARE if len(uses) <= _SPARE else _SPARE - len(_STAND_INS)
        self.numbers = {name: number for number, (name, _) in enumerate(uses.most_common(kept))}

    def translate(self, out: Emitter, name: str, *operands: str | int) -> None:
        numbers = dict(self.numbers)
        written = None if name == "fsw" else operands[0]
        stand_ins = iter(_STAND_INS)
        for operand in operands[bool(written) :]:
            if _is_float_register(operand) and operand not in numbers:
                numbers[str(operand)] = number = next(stand_ins)
                out.access("lsi", number, STACK, out.slot(str(operand)))
                out.end_line(None)
        in_frame = _is_float_register(written) and written not in self.numbers
        if in_frame:
            numbers.setdefault(str(written), _STAND_INS[0])
        RULES[name](out, *(numbers.get(str(operand), operand) for operand in operands))
        if in_frame:
            out.end_line(None)
            out.access("ssi", numbers[str(written)], STACK, out.slot(str(written)))


def _is_float_register(word: object) -> bool:
    return isinstance(word, str) and bool(_IS_FLOAT_REGISTER.fullmatch(word))


def _move(out: Emitter, to: int, source: int) -> None:
    if to != source:
        out("mov.s", to, source)


def _compare(name: str, out: Emitter, to: str, a: int, b: int) -> None:
    out(name, _FLAG, a, b)
    out("movi", out.registers[to], 1)
    with out.unless("bt", _FLAG):
        out("movi", out.registers[to], 0)


def _fused(name: str, start: str, out: Emitter, to: int, a: int, b: int, addend: int) -> None:
    """Xtensa adds the product to a register in place."""
    total = _SPARE if to in (a, b) and (to, start) != (addend, "mov.s") else to
    _move(out, total, addend) if start == "mov.s" else out(start, total, addend)
    out(name, total, a, b)
    _move(out, to, total)


def _extreme(is_least: bool, out: Emitter, to: int, a: int, b: int) -> None:
    """A NaN loses to a number."""
    out("mov.s", _SPARE, a)
    out("ole.s", _FLAG, *((a, b) if is_least else (b, a)))
    with out.unless("bt", _FLAG):
        out("un.s", _FLAG, b, b)
        with out.unless("bt", _FLAG):
            out("mov.s", _SPARE, b)
    out("mov.s", to, _SPARE)


def _with_sign(start: str, keep_if: str, out: Emitter, to: int, magnitude: int, sign: int) -> None:
    bits = out.temporary()
    out("rfr", bits, sign)
    out(start, to, magnitude)
    with out.unless(keep_if, bits):
        out("neg.s", to, to)


def _classify(out: Emitter, to: str, x: int) -> None:
    """One bit of ten: from minus infinity up through the zeros to infinity, then the two kinds of NaN."""
    place, magnitude, limit = out.registers[to], out.temporary(), out.temporary()
    out("rfr", magnitude, x)
    out("slli", magnitude, magnitude, 1)
    out("movi", place, 4)
    for first_of_class in (1, 0x00800000, 0x7F800000, 0x7F800001, 0x7FC00000):
        out.load(limit, first_of_class << 1)
        with out.unless("bltu", magnitude, limit):
            out("addi", place, place, 1)
    out("rfr", magnitude, x)
    with out.unless("bgez", magnitude), out.unless("bgei", place, 8):
        out("neg", place, place)
        out("addi", place, place, 7)
    out.set_shift("ssl", place)
    out("movi", place, 1)
    out("sll", place, place)


def _to_integer(name: str, out: Emitter, to: str, x: int, rounding: str) -> None:
    out({"rtz": name}[rounding], out.registers[to], x, 0)


def _from_integer(name: str, out: Emitter, to: int, source: str) -> None:
    out(name, to, out.source(source), 0)


def _access(name: str, out: Emitter, register: int, offset: int, base: str) -> None:
    out.access(name, register, out.registers[base], offset)


def _same(name: str, out: Emitter, *registers: int) -> None:
    out(name, *registers)


RULES: Rules = {
    **{f"f{name}.s": partial(_same, f"{name}.s") for name in ("add", "sub", "mul", "abs", "neg")},
    **{f"f{name}.s": partial(_compare, f"o{name}.s") for name in ("eq", "lt", "le")},
    "fmv.s": _move,
    "fmadd.s": partial(_fused, "madd.s", "mov.s"),
    "fmsub.s": partial(_fused, "madd.s", "neg.s"),
    "fnmsub.s": partial(_fused, "msub.s", "mov.s"),
    "fnmadd.s": partial(_fused, "msub.s", "neg.s"),
    "fmin.s": partial(_extreme, True),
    "fmax.s": partial(_extreme, False),
    "fsgnj.s": partial(_with_sign, "abs.s", "bgez"),
    "fsgnjn.s": partial(_with_sign, "abs.s", "bltz"),
    "fsgnjx.s": partial(_with_sign, "mov.s", "bgez"),
    "fclass.s": _classify,
    "fcvt.w.s": partial(_to_integer, "trunc.s"),
    "fcvt.wu.s": partial(_to_integer, "utrunc.s"),
    "fcvt.s.w": partial(_from_integer, "float.s"),
    "fcvt.s.wu": partial(_from_integer, "ufloat.s"),
    "fmv.x.w": lambda out, to, x: out("rfr", out.registers[to], x),
    "fmv.w.x": lambda out, to, source: out("wfr", to, out.source(source)),
    "flw": partial(_access, "lsi"),
    "fsw": partial(_access, "ssi"),
}
