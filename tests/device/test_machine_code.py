"""Counts and results of machine code that is known to the instruction."""

import ast
import subprocess

import numpy as np
import pytest

from arenite_host.device.boards import board_build, find_chip
from arenite_host.device.cycles import estimate_cycles
from support.devices import require, run_on

# Points a viper function at other code. Its fourth argument then points at the call's arguments, where a
# small int n is stored as 2n + 1. The code returns such an int.
GRAFT = """
import machine, time, uctypes
code = bytearray(%r)
@micropython.viper
def run(argument):
    pass
address = id(run) + 2**31 if id(run) < 0 else id(run)  # id() wraps between 2**30 and 2**31.
machine.mem32[address + 12] = uctypes.addressof(code)

def count(argument):
    start = time.ticks_cpu()
    run(argument)
    return time.ticks_diff(time.ticks_cpu(), start)
"""

THUMB = """.syntax unified; .thumb; .cpu cortex-m4
ldr r0, [r3]; lsrs r0, 1; 1: %s; subs r0, 1; bne 1b; movs r0, 1; bx lr"""
RV32 = "lw a0, (a3); srli a0, a0, 1; 1: addi a0, a0, -1; bnez a0, 1b; li a0, 1; ret"
XTENSA = "entry a1, 32; l32i a2, a5, 0; srli a2, a2, 1; %s; movi a2, 1; retw"
# The assembler's core lacks these two.
MULUH = ".byte {t} << 4, {r} << 4 | {s}, 0xA2"
MULSH = ".byte {t} << 4, {r} << 4 | {s}, 0xB2"


@pytest.fixture
def graft(tmp_path):
    def assemble(target, source):
        require(target)
        tools = find_chip(target).board.family.compiler.removesuffix("gcc")
        options = ["-march=rv32imc"] if target == "esp32c3" else []
        environment = {"PATH": "/usr/bin", **board_build(target).environment}
        (tmp_path / "code.s").write_text(source + "\n")
        for command in [["as", *options, "code.s"], ["objcopy", "-Obinary", "-j.text", "a.out", "code"]]:
            subprocess.run([tools + command[0], *command[1:]], cwd=tmp_path, env=environment, check=True)
        return GRAFT % (tmp_path / "code").read_bytes()

    return assemble


@pytest.mark.parametrize(
    ("target", "source", "per_turn"),
    [
        ("cortex-m3", THUMB % "nop", 3),
        ("cortex-m4", THUMB % "cmp r0, 0; it eq; moveq r1, 1", 5),
        ("cortex-m7", THUMB % "nop", 3),
        ("esp32c3", RV32, 2),
        ("esp32", XTENSA % "1: addi a2, a2, -1; bnez a2, 1b", 2),
        ("esp32", XTENSA % f"1: {MULSH.format(r=3, s=2, t=2)}; addi a2, a2, -1; bnez a2, 1b", 3),
        ("esp32", XTENSA % f"_loop a2, 1f; addi a4, a4, 1; {MULUH.format(r=15, s=2, t=2)}; 1:", 2),
    ],
    ids=["m3", "m4", "m7", "rv32", "xtensa", "mulsh", "muluh ending a loop"],
)
def test_ticks_cpu_counts_instructions_exactly(graft, target, source, per_turn):
    turns = [1, 2, 3, 4, 5, 1, 100_000, 100_000]
    script = graft(target, source) + f"count(1); print([count(turns) for turns in {turns}])"
    counts = ast.literal_eval(run_on(target, script))
    assert [count - counts[0] for count in counts] == [per_turn * (n - 1) for n in turns]


def test_xtensa_has_the_esp32s_multipliers_and_fpu(graft):
    body = f"""
        l32i a3, a2, 0; l32i a14, a2, 4; ssai 5; mul.aa.ll a3, a14
        {MULSH.format(r=15, s=3, t=14)}; s32i a15, a2, 0
        {MULUH.format(r=3, s=3, t=14)}; s32i a3, a2, 4
        rsr a4, acclo; s32i a4, a2, 8
        rsr a4, sar; float.s f0, a4, 0; mul.s f0, f0, f0; trunc.s a4, f0, 0; s32i a4, a2, 12
    """
    edges = [0, 1, -1, 0xFFFF, 2**31 - 1, -(2**31)]
    pairs = [(a, b) for a in edges for b in edges]
    pairs += np.random.default_rng(0).integers(-(2**31), 2**31, (100, 2)).tolist()
    script = f"""
import struct
for pair in {pairs}:
    words = bytearray(struct.pack("4i", pair[0], pair[1], 0, 0))
    run(uctypes.addressof(words))
    print(struct.unpack("iIii", words))
"""

    def low_half(word):
        return (word + 0x8000) % 0x10000 - 0x8000

    expected = [
        (a * b >> 32, (a % 2**32) * (b % 2**32) >> 32, low_half(a) * low_half(b), 25) for a, b in pairs
    ]
    output = run_on("esp32", graft("esp32", XTENSA % body) + script)
    assert list(map(ast.literal_eval, output.splitlines())) == expected


def test_cycles_follow_the_model(graft):
    cycles_of = {
        "ldr r1, [sp]": 2,
        "ldrsb r1, [sp, 1]": 1,
        "str r1, [sp, -4]": 1,
        "ldrh r1, [sp]": 2,
        "ldrd r1, r2, [sp]": 3,
        "push {r4-r6}": 4,
        "ldm sp!, {r4-r6}": 4,
        "sdiv r1, r1, r0": 7,
        "vfma.f32 s0, s1, s2": 3,
        "vdiv.f32 s0, s1, s2": 14,
        "vpush {d0-d1}": 5,
        "vpop {s0-s3}": 5,
        "smlad r1, r1, r2, r3": 1,
        "cbz r0, 2f; nop; 2:": 2,
    }
    source = THUMB % "; ".join([".fpu fpv4-sp-d16", *cycles_of])
    script = graft("cortex-m4", source) + "count(1); counts = count(1), count(1001); print(counts)"
    _, once, often = estimate_cycles(script)
    assert often.cycles - once.cycles == 1000 * (sum(cycles_of.values()) + 1 + 3)
    assert (once.instructions, often.instructions) == ast.literal_eval(run_on("cortex-m4", script))
