"""The encoder against binutils, and the layout of code that is far apart."""

import subprocess

import numpy as np
import pytest

from arenite_host.codegen.translate import KernelError
from arenite_host.device.boards import board_build
from arenite_host.errors import AreniteError
from arenite_host.xtensa.encoding import FORMS, LABEL, encode
from arenite_host.xtensa.layout import Label, lay_out
from support.devices import require

# The assembler's core lacks these two. The emulated board decodes them by itself, and test_xtensa_rules.py runs them.
UNKNOWN_TO_BINUTILS = {"mulsh", "muluh"}


@pytest.fixture
def binutils(tmp_path):
    require("esp32")

    def assemble(lines, options=("--no-transform",)):
        (tmp_path / "code.s").write_text("\n".join(lines) + "\n")
        environment = {"PATH": "/usr/bin", **board_build("esp32").environment}
        for tool, *arguments in [
            ["as", *options, "code.s", "-o", "code.o"],
            ["ld", "--no-relax", "-e0", "-Ttext=0x100000", "code.o", "-o", "code.elf"],
            ["objcopy", "-Obinary", "-j.text", "code.elf", "code"],
        ]:
            subprocess.run(
                [f"xtensa-lx106-elf-{tool}", *arguments], cwd=tmp_path, env=environment, check=True
            )
        return (tmp_path / "code").read_bytes()

    return assemble


def text_of(name, operands):
    """For an instruction at a multiple of four."""

    def spell(field, value):
        return f". + {value + 4 * (name != 'l32r')}" if field.prefix == LABEL else f"{field.prefix}{value}"

    return f"{name} {', '.join(map(spell, FORMS[name][1], operands))}"


def test_every_instruction_is_encoded_as_binutils_does(binutils):
    rng = np.random.default_rng(0)
    cases = []
    for name in sorted(FORMS.keys() - UNKNOWN_TO_BINUTILS):
        ranges = [range(4) if name == "entry" and f.prefix else f.values for f in FORMS[name][1]]
        cases += [(name, [values[end] for values in ranges]) for end in (0, -1)]
        cases += [(name, [values[rng.integers(len(values))] for values in ranges]) for _ in range(24)]
    cases = [(name, operands) for name, operands in cases if name != "extui" or sum(operands[2:]) <= 32]
    code = binutils(f".org {4 * i}; {text_of(*case)}" for i, case in enumerate(cases))
    for i, (name, operands) in enumerate(cases):
        ours = encode(name, *operands)
        assert ours == code[4 * i : 4 * i + len(ours)], text_of(name, operands)


@pytest.mark.parametrize("before", range(4))
def test_labels_resolve_as_in_binutils_at_every_alignment(binutils, before):
    items = [Label("word", aligned=True), 0x12345678, Label("start", aligned=True)]
    items += [("neg", 2, 3)] * before + [("l32r", 2, "word"), ("call8", "start"), ("call0", "start")]
    items += [("bltu", 2, 3, "start"), ("bgez", 2, "end"), ("j", "start"), Label("end"), ("retw.n",)]
    lines = [".align 4; word: .word 0x12345678", "start:", *["neg a2, a3"] * before]
    lines += [
        "l32r a2, word; call8 start; call0 start; bltu a2, a3, start; bgez a2, end; j start; end: retw.n"
    ]
    expected = binutils(lines)
    assert lay_out(items, FORMS) == expected + bytes(-len(expected) % 4)


@pytest.mark.parametrize(("gap", "text"), [(42, "blt a2, a3, end"), (43, "bge a2, a3, 1f; j end; 1:")])
def test_a_branch_becomes_a_jump_only_when_out_of_reach(binutils, gap, text):
    items = [("blt", 2, 3, "end"), *[("neg", 2, 3)] * gap, Label("end"), ("retw.n",)]
    expected = binutils([text, *["neg a2, a3"] * gap, "end: retw.n"])
    assert lay_out(items, FORMS) == expected + bytes(-len(expected) % 4)


def test_what_cannot_be_laid_out_fails_the_build():
    with pytest.raises(KernelError, match="needs the address of memcpy"):
        lay_out([("call8", "memcpy")], FORMS)
    with pytest.raises(ValueError, match="l8ui cannot take"):
        lay_out([("l8ui", 2, 3, 256)], FORMS)
    with pytest.raises(AreniteError, match="more machine code than an ESP32 can hold"):
        lay_out([("j", "end"), *[0] * 2**16, Label("end")], FORMS)
