"""The Xtensa instructions that Arenite emits, by the option of the architecture that has them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

# A name and its operands. Registers are numbers, and places in the code are labels.
Instruction = tuple


@dataclass(frozen=True)
class Field:
    """An operand: how assembly text spells it, what it can be, and its bits."""

    prefix: str
    values: Sequence[int]
    bits: Callable[[int], int]


def _register(prefix: str, shift: int) -> Field:
    return Field(prefix, range(16), lambda number: number << shift)


def _number(values: range, shift: int, prefix: str = "") -> Field:
    """Stored in units of the range's step, in two's complement."""
    return Field(prefix, values, lambda value: value // values.step % len(values) << shift)


def _split(low: int, high: int) -> Callable[[int], int]:
    return lambda value: (value & 15) << low | value >> 4 << high


# Labels are given as distances in bytes, from where the instruction counts them.
LABEL = "."

_AR, _AS, _AT = (_register("a", shift) for shift in (12, 8, 4))
_FR, _FS, _FT = (_register("f", shift) for shift in (12, 8, 4))
_BR, _BS = _register("b", 12), _register("b", 8)
_MW = _number(range(4), 12, "m")
_MX = _number(range(2), 14, "m")
_MY = Field("m", (2, 3), lambda number: number - 2 << 6)
_SIGN_BIT = Field("", range(7, 23), lambda bit: bit - 7 << 4)
_SCALE = _number(range(16), 4)
_NEAR = _number(range(-128, 128), 16, LABEL)

_Forms = dict[str, tuple[int, tuple[Field, ...]]]


def _alike(fields: tuple[Field, ...], opcodes: dict[str, int]) -> _Forms:
    return {name: (opcode, fields) for name, opcode in opcodes.items()}


def _operations(fields: tuple[Field, ...], **top_bytes: int) -> _Forms:
    return _alike(fields, {name.replace("_", "."): byte << 16 for name, byte in top_bytes.items()})


def _accesses(register: Field, size: int, **opcodes: int) -> _Forms:
    return _alike((register, _AS, _number(range(0, 256 * size, size), 16)), opcodes)


def _halves(name: str, opcode: int, *fields: Field) -> _Forms:
    """A MAC16 multiply takes the low or the high half of each operand."""
    return _alike(
        fields, {name.format(halves): opcode | i << 16 for i, halves in enumerate(("ll", "hl", "lh", "hh"))}
    )


# With the options that every ESP32 has: windows, narrow forms, multiply, divide, MIN, SEXT, CLAMPS and NSAU.
CORE: _Forms = {
    **_alike((_AR, _AS, _AT), {"and": 0x100000, "or": 0x200000, "xor": 0x300000}),
    **_operations((_AR, _AS, _AT), add=0x80, addx2=0x90, addx4=0xA0, addx8=0xB0, sub=0xC0, src=0x81),
    **_operations((_AR, _AS, _AT), mul16s=0xD1, mull=0x82, muluh=0xA2, mulsh=0xB2),
    **_operations((_AR, _AS, _AT), quou=0xC2, quos=0xD2, remu=0xE2, rems=0xF2),
    **_operations((_AR, _AS, _AT), min=0x43, max=0x53, minu=0x63, maxu=0x73),
    **_operations((_AR, _AT), neg=0x60, srl=0x91, sra=0xB1),
    **_operations((_AR, _AS), sll=0xA1),
    **_operations((_AR, _AS, _SIGN_BIT), sext=0x23, clamps=0x33),
    **_alike((_AS,), {"ssr": 0x400000, "ssl": 0x401000}),
    "ssai": (0x404000, (Field("", range(32), _split(8, 4)),)),
    "slli": (0x010000, (_AR, _AS, Field("", range(1, 32), lambda bits: _split(4, 20)(32 - bits)))),
    "srai": (0x210000, (_AR, _AT, Field("", range(32), _split(8, 20)))),
    "srli": (0x410000, (_AR, _AT, _number(range(16), 8))),
    "extui": (
        0x040000,
        (_AR, _AT, Field("", range(32), _split(8, 16)), Field("", range(1, 17), lambda bits: bits - 1 << 20)),
    ),
    "nsau": (0x40F000, (_AT, _AS)),
    "movi": (0xA002, (_AT, Field("", range(-2048, 2048), lambda n: (n & 0xFF) << 16 | n & 0xF00))),
    "addi": (0xC002, (_AT, _AS, _number(range(-128, 128), 16))),
    "addmi": (0xD002, (_AT, _AS, _number(range(-32768, 32768, 256), 16))),
    **_accesses(_AT, 1, l8ui=0x0002, s8i=0x4002),
    **_accesses(_AT, 2, l16ui=0x1002, l16si=0x9002, s16i=0x5002),
    **_accesses(_AT, 4, l32i=0x2002, s32i=0x6002),
    "l32r": (0x000001, (_AT, _number(range(-(2**18), 0, 4), 8, LABEL))),
    **_alike((_AS, _AT, _NEAR), {"beq": 0x1007, "blt": 0x2007, "bltu": 0x3007}),
    **_alike((_AS, _AT, _NEAR), {"bne": 0x9007, "bge": 0xA007, "bgeu": 0xB007}),
    **_alike(
        (_AS, _number(range(-2048, 2048), 12, LABEL)),
        {"beqz": 0x16, "bnez": 0x56, "bltz": 0x96, "bgez": 0xD6},
    ),
    **_alike((_AS, Field("", range(1, 9), lambda n: n << 12), _NEAR), {"blti": 0xA6, "bgei": 0xE6}),
    "j": (0x06, (_number(range(-(2**17), 2**17), 6, LABEL),)),
    **_alike((_number(range(-(2**19), 2**19, 4), 6, LABEL),), {"call0": 0x05, "call8": 0x25}),
    "entry": (0x36, (_AS, _number(range(0, 32768, 8), 12))),
    **_alike((_AT, _AS, _number(range(0, 64, 4), 12)), {"l32i.n": 0x8, "s32i.n": 0x9}),
    "add.n": (0xA, (_AR, _AS, _AT)),
    "addi.n": (0xB, (_AR, _AS, Field("", (-1, *range(1, 16)), lambda n: max(n, 0) << 4))),
    "movi.n": (0xC, (_AS, Field("", range(-32, 96), lambda n: _split(12, 4)(n & 0x7F)))),
    "mov.n": (0xD, (_AT, _AS)),
    **_alike((), {"ret.n": 0xF00D, "retw.n": 0xF01D}),
}

# With the boolean registers, which hold its comparisons.
FPU: _Forms = {
    **_operations((_FR, _FS, _FT), add_s=0x0A, sub_s=0x1A, mul_s=0x2A, madd_s=0x4A, msub_s=0x5A),
    **_operations((_BR, _FS, _FT), un_s=0x1B, oeq_s=0x2B, olt_s=0x4B, ole_s=0x6B),
    **_operations((_AR, _FS, _SCALE), trunc_s=0x9A, utrunc_s=0xEA),
    **_operations((_FR, _AS, _SCALE), float_s=0xCA, ufloat_s=0xDA),
    **_alike((_FR, _FS), {"mov.s": 0xFA0000, "abs.s": 0xFA0010, "neg.s": 0xFA0060}),
    "rfr": (0xFA0040, (_AR, _FS)),
    "wfr": (0xFA0050, (_FR, _AS)),
    **_accesses(_FT, 4, lsi=0x0003, ssi=0x4003),
    **_alike((_BS, _NEAR), {"bf": 0x0076, "bt": 0x1076}),
}

MAC16: _Forms = {
    **_halves("mul.dd.{}", 0x240004, _MX, _MY),
    **_halves("mula.dd.{}", 0x280004, _MX, _MY),
    **_halves("mula.dd.{}.ldinc", 0x080004, _MW, _AS, _MX, _MY),
    **_halves("mul.da.{}", 0x640004, _MX, _AT),
    **_halves("mula.da.{}", 0x680004, _MX, _AT),
    **_halves("mula.da.{}.ldinc", 0x480004, _MW, _AS, _MX, _AT),
    **_halves("mula.ad.{}", 0x380004, _AS, _MY),
    "ldinc": (0x800004, (_MW, _AS)),
    **_alike(
        (_AT,), {"rsr.acclo": 0x031000, "rsr.acchi": 0x031100, "wsr.acclo": 0x131000, "xsr.acclo": 0x611000}
    ),
    **_alike((_AT,), {f"wsr.m{number}": 0x132000 | number << 8 for number in range(4)}),
}

FORMS = CORE | FPU | MAC16


def fits(name: str, *operands: int) -> bool:
    return all(value in field.values for value, field in zip(operands, FORMS[name][1], strict=True))


def size(name: str) -> int:
    return 2 if name.endswith(".n") else 3


def encode(name: str, *operands: int) -> bytes:
    if not fits(name, *operands):
        raise ValueError(f"{name} cannot take {operands}")
    word, fields = FORMS[name]
    for value, field in zip(operands, fields, strict=True):
        word |= field.bits(value)
    return word.to_bytes(size(name), "little")


def narrowed(name: str, *operands: int) -> Instruction:
    """The instruction's two-byte form, if it has one."""
    narrow = f"{name}.n"
    return (narrow if narrow in FORMS and fits(narrow, *operands) else name, *operands)
