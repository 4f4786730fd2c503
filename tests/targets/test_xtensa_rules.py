"""Each RISC-V instruction, translated and run on the Xtensa board, against what RISC-V says that it does."""

import base64
import operator
from itertools import product

import numpy as np
import pytest

from arenite.kernels.language import bits_to_float, float_to_bits, int32, quotient, uint32
from arenite_host.codegen.translate import KernelError
from arenite_host.emit.mpy import native_module
from arenite_host.output import write_files
from arenite_host.xtensa import floats, integers
from arenite_host.xtensa.encoding import CORE, FORMS
from arenite_host.xtensa.layout import lay_out
from arenite_host.xtensa.translate import Signature, translate
from support.devices import run_on

SCRIPT = """
import binascii, rules
for row in {rows}:
    words = memoryview(bytearray(row + bytes({size})))
    rules.run(words)
    print(binascii.b2a_base64(words[12:]).decode(), end="")
"""

# Operands start in t0 to t2, and in ft0 to ft2. Results are stored one after another, at a0.
PROLOGUE = ["lw a0, 0(a3)", "lw a1, 12(a0)", "addi a0, a1, 12"]
LOAD = [f"{load}t{i}, {4 * i}(a1)" for i in range(3) for load in ("lw ", "flw f")]


def unsigned(function):
    return lambda *operands: function(*map(uint32, operands))


def signed_bits(x, bits):
    return int32(x << (32 - bits)) >> (32 - bits)


def rotated_right(x, bits):
    return uint32(x) >> (bits & 31) | x << (-bits & 31)


def each_byte(function):
    return lambda x: int.from_bytes(function(uint32(x).to_bytes(4, "little")), "little")


UNARY = {
    "mv": int,
    "neg": operator.neg,
    "not": operator.invert,
    "seqz": operator.not_,
    "snez": bool,
    "sltz": lambda x: x < 0,
    "sgtz": lambda x: x > 0,
    "sext.b": lambda x: signed_bits(x, 8),
    "sext.h": lambda x: signed_bits(x, 16),
    "zext.b": lambda x: x & 0xFF,
    "zext.h": lambda x: x & 0xFFFF,
    "clz": lambda x: 32 - uint32(x).bit_length(),
    "ctz": lambda x: (x & -x).bit_length() - 1 if x else 32,
    "cpop": unsigned(int.bit_count),
    "rev8": each_byte(reversed),
    "orc.b": each_byte(lambda data: [255 * bool(byte) for byte in data]),
}
BINARY = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor")},
    "and": operator.and_,
    "or": operator.or_,
    "slt": operator.lt,
    "sltu": unsigned(operator.lt),
    "min": min,
    "max": max,
    "minu": unsigned(min),
    "maxu": unsigned(max),
    **{f"sh{n}add": lambda a, b, n=n: (a << n) + b for n in (1, 2, 3)},
    "andn": lambda a, b: a & ~b,
    "orn": lambda a, b: a | ~b,
    "xnor": lambda a, b: a ^ ~b,
    "sll": lambda a, b: a << (b & 31),
    "srl": lambda a, b: uint32(a) >> (b & 31),
    "sra": lambda a, b: a >> (b & 31),
    "ror": rotated_right,
    "rol": lambda a, b: rotated_right(a, -b),
    "mulh": lambda a, b: a * b >> 32,
    "mulhu": unsigned(lambda a, b: a * b >> 32),
    "mulhsu": lambda a, b: a * uint32(b) >> 32,
}
DIVISIONS = {
    "div": quotient,
    "divu": unsigned(quotient),
    "rem": lambda a, b: a - quotient(a, b) * b,
    "remu": unsigned(operator.mod),
}
WITH_NUMBER = {"addi": "add", "andi": "and", "ori": "or", "xori": "xor", "slti": "slt", "sltiu": "sltu"}
WITH_SHIFT = {"slli": "sll", "srli": "srl", "srai": "sra", "rori": "ror"}
INTO = {
    "th.mula": lambda total, a, b: total + a * b,
    "th.muls": lambda total, a, b: total - a * b,
    "th.mulah": lambda total, a, b: total + signed_bits(a, 16) * signed_bits(b, 16),
    "th.mulsh": lambda total, a, b: total - signed_bits(a, 16) * signed_bits(b, 16),
}
BRANCHES = {"beq": operator.eq, "bne": operator.ne, "blt": operator.lt, "bge": operator.ge}
BRANCHES |= {"bltu": unsigned(operator.lt), "bgeu": unsigned(operator.ge)}
ROUND_TRIPS = {("sb", "lb"): "sext.b", ("sb", "lbu"): "zext.b", ("sh", "lh"): "sext.h"}
ROUND_TRIPS |= {("sh", "lhu"): "zext.h", ("sw", "lw"): "mv"}


def case(name, function, *operands, tail=""):
    """Its lines, where its result is, and that result given the registers. The first operand is written."""
    read = operands if name in INTO else operands[1:]
    return (
        [f"{name} {', '.join(map(str, operands))}{tail}"],
        operands[0],
        lambda values: function(*(values.get(x, x) for x in read)),
    )


def integer_cases():
    for to in ("t0", "t1", "t2"):
        yield from (case(name, function, to, "t0") for name, function in UNARY.items())
        yield from (
            case(name, function, to, "t0", "t1") for name, function in (BINARY | DIVISIONS | INTO).items()
        )
    for (name, function), sources in product(BINARY.items(), [("zero", "t0"), ("t0", "zero"), ("t0", "t0")]):
        yield case(name, function, "t0", *sources)
    for name, number in product(WITH_NUMBER, (-2048, -129, -1, 0, 1, 15, 128, 255, 2047)):
        yield case(name, BINARY[WITH_NUMBER[name]], "t0", "t0", number)
    for name, bits in product(WITH_SHIFT, (1, 15, 16, 31)):
        yield case(name, BINARY[WITH_SHIFT[name]], "t1", "t0", bits)
    yield ["slli t1, t0, 5", "srli t1, t1, 20"], "t1", lambda values: values["t0"] >> 15 & 0xFFF
    yield ["lui t1, 1048575", "addi t1, t1, -5"], "t1", lambda values: -4101
    sources = [("t0", "t1"), ("zero", "t0"), ("t0", "zero")]
    for i, (name, (a, b)) in enumerate(product(BRANCHES, sources)):
        lines = [
            f"{name} {a}, {b}, .Lyes{i}",
            "li t2, 0",
            f"j .Lend{i}",
            f".Lyes{i}:",
            "li t2, 1",
            f".Lend{i}:",
        ]
        yield lines, "t2", lambda values, test=BRANCHES[name], a=a, b=b: test(values[a], values[b])
    for ((store, load), cut), offset in product(ROUND_TRIPS.items(), (-2044, -4, 0, 252, 256, 1024, 2044)):
        lines = [f"addi t1, a0, {-offset}", f"{store} t0, {offset}(t1)", f"{load} t1, {offset}(t1)"]
        yield lines, "t1", lambda values, cut=UNARY[cut]: cut(values["t0"])


def float_class(x):
    if np.isnan(x):
        return 1 << 9
    step = int(x != 0) + int(abs(x) >= 2.0**-126) + int(np.isinf(x))
    return 1 << (3 - step if np.signbit(x) else 4 + step)


FLOAT_UNARY = {"fmv.s": float, "fabs.s": abs, "fneg.s": operator.neg}
FLOAT_BINARY = {
    **{f"f{name}.s": getattr(operator, name) for name in ("add", "sub", "mul")},
    "fmin.s": np.fmin,
    "fmax.s": np.fmax,
    "fsgnj.s": np.copysign,
    "fsgnjn.s": lambda a, b: np.copysign(a, -b),
    "fsgnjx.s": lambda a, b: -a if np.signbit(b) else a,
}
FUSED = {
    "fmadd.s": lambda a, b, c: a * b + c,
    "fmsub.s": lambda a, b, c: a * b - c,
    "fnmsub.s": lambda a, b, c: c - a * b,
    "fnmadd.s": lambda a, b, c: -(a * b) - c,
}


def float_cases():
    for to in ("ft0", "ft1", "ft2", "ft3"):
        yield from (case(name, function, to, "ft0") for name, function in FLOAT_UNARY.items())
        yield from (case(name, function, to, "ft0", "ft1") for name, function in FLOAT_BINARY.items())
        yield from (case(name, function, to, "ft0", "ft1", "ft2") for name, function in FUSED.items())
    yield from (
        case(f"f{name}.s", getattr(operator, name), "t0", "ft0", "ft1") for name in ("eq", "lt", "le")
    )
    yield case("fclass.s", float_class, "t0", "ft0")
    yield case("fmv.x.w", float_to_bits, "t1", "ft0")
    yield case("fmv.w.x", bits_to_float, "ft1", "t0")
    yield case("fcvt.s.w", float, "ft1", "t0")
    yield case("fcvt.s.wu", unsigned(float), "ft1", "t0")
    for name in ("fcvt.w.s", "fcvt.wu.s"):
        yield case(name, int, "t0", "ft2", tail=", rtz")


def crowded_float_cases():
    """With more registers than Xtensa has, so that some live in the frame."""
    names = [f"f{group}{i}" for group in "as" for i in range(8)]
    for a, b, c in zip(names, names[1:], names[2:], strict=False):
        moves = [f"fmv.s {name}, ft{i}" for i, name in enumerate((a, b, c))]
        wanted = case("fmadd.s", FUSED["fmadd.s"], a, "ft0", "ft1", "ft2")[2]
        yield [*moves, f"fmadd.s {a}, {a}, {b}, {c}"], a, wanted


def code_of(lines, allowed=FORMS):
    text = "\n".join(["entry:", *lines, "li a0, 1", "ret"])
    return lay_out(translate(text, {"entry": Signature(4, 1)}), allowed)


def integer_rows():
    edges = [0, 1, -1, 31, 32, 0x8000, 0x00FF0080, 2**31 - 1, -(2**31) + 1]
    rows = [(a, b, 77) for a, b in product(edges, edges[1:])]
    return np.int32([*rows[::2], *np.random.default_rng(0).integers(-(2**31), 2**31, (8, 3))])


def float_rows():
    edges = [0.0, 1.5, -2.25, 1e-40, -1e-40, np.inf, -np.inf, np.nan]
    rows = [(a, b, 12345.625) for a, b in product(edges, edges[1:])]
    return np.float32([(-0.0, 3.0, 0.5), *rows[::2]])


@pytest.mark.parametrize(
    ("cases", "rows"),
    [(integer_cases, integer_rows), (float_cases, float_rows), (crowded_float_cases, float_rows)],
)
@np.errstate(all="ignore")
def test_instructions_do_as_on_riscv(cases, rows, tmp_path):
    cases, rows, lines = list(cases()), rows(), list(PROLOGUE)
    for own, result, _ in cases:
        lines += [*LOAD, *own, f"{'fsw' if result[0] == 'f' else 'sw'} {result}, 0(a0)", "addi a0, a0, 4"]
    write_files(tmp_path, {"rules.mpy": native_module("", "rules.py", "xtensawin", code_of(lines))})
    script = SCRIPT.format(rows=[row.tobytes() for row in rows], size=4 * len(cases))
    for row, printed in zip(rows, run_on("esp32", script, files=tmp_path).split(), strict=True):
        values = {"zero": 0}
        for i, bits in enumerate(row.view(np.int32).tolist()):
            values |= {f"t{i}": bits, f"ft{i}": bits_to_float(bits)}
        found = np.frombuffer(base64.b64decode(printed), np.int32).tolist()
        for (own, result, wanted), bits in zip(cases, found, strict=True):
            if result[0] == "f":
                np.testing.assert_equal(
                    bits_to_float(bits), float(np.float32(wanted(values))), f"{own} {row}"
                )
            else:
                assert bits == int32(wanted(values)), (own, row)


def test_every_rule_has_a_case():
    lines = [line for cases in (integer_cases, float_cases) for own, *_ in cases() for line in own]
    tried = {line.split()[0] for line in (*lines, *LOAD)} | {"fsw", "extract"}  # two shifts make the last
    assert tried >= integers.RULES.keys() | floats.RULES.keys()


@pytest.mark.parametrize("line", ["amoadd.w t0, t1, (t2)", "fdiv.s ft0, ft1, ft2", "fcvt.w.s t0, ft0, rne"])
def test_an_instruction_with_no_rule_fails_the_build(line):
    with pytest.raises(KernelError, match="no translation"):
        code_of([line])


def test_an_instruction_that_the_chip_lacks_fails_the_build():
    with pytest.raises(KernelError, match=r"this chip has no add\.s"):
        code_of(["fadd.s ft0, ft1, ft2"], CORE)
