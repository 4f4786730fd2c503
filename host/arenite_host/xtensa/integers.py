"""Rules for RISC-V's integer instructions: those of RV32E, M, Zba, Zbb and XTHeadMac."""

from collections.abc import Callable
from functools import partial

from .emitter import Emitter, Rules
from .encoding import Instruction

Operand = str | int  # a register, or an immediate


def _value(out: Emitter, operand: Operand) -> int:
    return out.holding(None, operand) if isinstance(operand, int) else out.source(operand)


def _same(name: str, out: Emitter, to: str, *operands: Operand) -> None:
    out(name, out.registers[to], *(_value(out, operand) for operand in operands))


def _with_numbers(name: str, out: Emitter, to: str, source: str, *numbers: int) -> None:
    out(name, out.registers[to], out.source(source), *numbers)


def _fixed(name: str, *numbers: int) -> Callable[..., None]:
    return lambda out, to, source: _with_numbers(name, out, to, source, *numbers)


def _and_immediate(out: Emitter, to: str, source: str, mask: int) -> None:
    if mask > 0 and mask & (mask + 1) == 0:
        _with_numbers("extui", out, to, source, 0, mask.bit_length())
    else:
        _same("and", out, to, source, mask)


def _shift_right_immediate(out: Emitter, to: str, source: str, bits: int) -> None:
    if bits < 16:
        _with_numbers("srli", out, to, source, bits)
    else:
        _with_numbers("extui", out, to, source, bits, 32 - bits)


def _shift(setting: str, name: str, out: Emitter, to: str, source: str, amount: str) -> None:
    out.set_shift(setting, out.source(amount))
    _same(name, out, to, source)


def _rotate(setting: str, out: Emitter, to: str, source: str, amount: Operand) -> None:
    out.set_shift(setting, amount if isinstance(amount, int) else out.source(amount))
    _same("src", out, to, source, source)


def _with_inverse(name: str, out: Emitter, to: str, a: str, b: str) -> None:
    if b == "zero":
        _same(name, out, to, a, -1)
        return
    first, inverse = out.source(a), out.temporary()
    out("movi", inverse, -1)
    out("xor", inverse, inverse, out.source(b))
    out(name, out.registers[to], first, inverse)


def _multiply_into(multiply: str, combine: str, out: Emitter, total: str, a: str, b: str) -> None:
    factors = out.source(a), out.source(b)
    product = out.temporary()
    out(multiply, product, *factors)
    out(combine, out.registers[total], out.registers[total], product)


def _multiply_mixed(out: Emitter, to: str, signed: str, unsigned: str) -> None:
    """The unsigned high word is too large by the second factor when the first is negative."""
    a, b = out.source(signed), out.source(unsigned)
    excess = out.temporary()
    out("srai", excess, a, 31)
    out("and", excess, excess, b)
    out("muluh", out.registers[to], a, b)
    out("sub", out.registers[to], out.registers[to], excess)


def _condition(out: Emitter, name: str, a: Operand, b: Operand) -> Instruction:
    """A branch, without its label."""
    if b in ("zero", 0) and name in ("beq", "bne", "blt", "bge"):
        return f"{name}z", _value(out, a)
    if (a, name) == ("zero", "bltu"):
        return "bnez", _value(out, b)
    if a == "zero" and name in ("blt", "bge"):
        return "bgei" if name == "blt" else "blti", _value(out, b), 1
    return name, _value(out, a), _value(out, b)


def _branch(name: str, out: Emitter, a: str, b: str, label: str) -> None:
    out(*_condition(out, name, a, b), label)


def _set_if(name: str, out: Emitter, to: str, a: Operand, b: Operand = "zero") -> None:
    condition = _condition(out, name, a, b)
    result = out.temporary() if to in (a, b) else out.registers[to]
    out("movi", result, 1)
    with out.unless(*condition):
        out("movi", result, 0)
    out.move(out.registers[to], result)


def _count_trailing_zeros(out: Emitter, to: str, source: str) -> None:
    """They are the ones of (x - 1) & ~x."""
    x, below = out.registers[source], out.temporary()
    out("addi", below, x, -1)
    out("or", below, below, x)
    out("xor", below, below, x)
    out("nsau", below, below)
    out("neg", below, below)
    out("addi", out.registers[to], below, 32)


def _count_ones(out: Emitter, to: str, source: str) -> None:
    total, bits, less, again = out.registers[to], out.temporary(), out.temporary(), out.new_label()
    out.move(bits, out.registers[source])
    out("movi", total, 0)
    with out.unless("beqz", bits):
        out.label(again)
        out("addi", total, total, 1)
        out("addi", less, bits, -1)
        out("and", bits, bits, less)
        out("bnez", bits, again)


def _by_bytes(reverse: bool, out: Emitter, to: str, source: str) -> None:
    """Reverse the bytes, or fill each that is not zero."""
    result, byte = out.temporary(), out.temporary()
    out("movi", result, 0)
    for position in (0, 8, 16, 24) if reverse else (24, 16, 8, 0):
        out("extui", byte, out.registers[source], position, 8)
        if not reverse:
            with out.unless("beqz", byte):
                out("movi", byte, 255)
        out("slli", result, result, 8)
        out("or", result, result, byte)
    out.move(out.registers[to], result)


def _load(name: str, out: Emitter, to: str, offset: int, base: str) -> None:
    out.access(name, out.registers[to], out.registers[base], offset)


def _load_signed_byte(out: Emitter, to: str, offset: int, base: str) -> None:
    _load("l8ui", out, to, offset, base)
    _with_numbers("sext", out, to, to, 7)


def _store(name: str, out: Emitter, source: str, offset: int, base: str) -> None:
    out.access(name, out.source(source), out.registers[base], offset)


def _each(rule: Callable[..., None], **names: str) -> Rules:
    return {name: partial(rule, translated) for name, translated in names.items()}


RULES: Rules = {
    **{
        name: partial(_same, name)
        for name in ["add", "sub", "and", "or", "xor", "neg", "min", "max", "minu", "maxu"]
    },
    **_each(_same, ori="or", xori="xor", sh1add="addx2", sh2add="addx4", sh3add="addx8", clz="nsau"),
    **_each(_same, mul="mull", mulh="mulsh", mulhu="muluh", div="quos", divu="quou", rem="rems", remu="remu"),
    **_each(_with_numbers, slli="slli", srai="srai", extract="extui"),
    **_each(_with_inverse, andn="and", orn="or", xnor="xor"),
    **_each(_rotate, rol="ssl", ror="ssr", rori="ssai"),
    **_each(_set_if, slt="blt", slti="blt", sltu="bltu", sltiu="bltu", seqz="beq"),
    **{name: partial(_branch, name) for name in ["beq", "bne", "blt", "bge", "bltu", "bgeu"]},
    **_each(_load, lbu="l8ui", lh="l16si", lhu="l16ui", lw="l32i"),
    **_each(_store, sb="s8i", sh="s16i", sw="s32i"),
    "lb": _load_signed_byte,
    "li": lambda out, to, value: out.load(out.registers[to], value),
    "mv": lambda out, to, source: out.move(out.registers[to], out.source(source)),
    "addi": lambda out, to, source, value: out.add(out.registers[to], out.source(source), value),
    "andi": _and_immediate,
    "srli": _shift_right_immediate,
    "sll": partial(_shift, "ssl", "sll"),
    "srl": partial(_shift, "ssr", "srl"),
    "sra": partial(_shift, "ssr", "sra"),
    "sext.b": _fixed("sext", 7),
    "sext.h": _fixed("sext", 15),
    "zext.b": _fixed("extui", 0, 8),
    "zext.h": _fixed("extui", 0, 16),
    "mulhsu": _multiply_mixed,
    "th.mula": partial(_multiply_into, "mull", "add"),
    "th.muls": partial(_multiply_into, "mull", "sub"),
    "th.mulah": partial(_multiply_into, "mul16s", "add"),
    "th.mulsh": partial(_multiply_into, "mul16s", "sub"),
    "cpop": _count_ones,
    "ctz": _count_trailing_zeros,
    "rev8": partial(_by_bytes, True),
    "orc.b": partial(_by_bytes, False),
    "j": lambda out, label: out("j", label),
}
