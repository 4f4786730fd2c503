"""The kernel compiler: compiled code agrees with Python, and anything outside the subset is refused."""

import numpy as np
import pytest

from arenite.kernels import language
from arenite_host.codegen.machine import compile_function
from arenite_host.codegen.source import load_generated
from arenite_host.codegen.translate import KernelError
from arenite_host.emit.mpy import native_module
from arenite_host.targets import find_target
from support.devices import ONE_TARGET_PER_INSTRUCTION_SET, run_on

HEADER = "from arenite.kernels.language import *\n"

SAMPLE = """
@shared
def scaled(x: int, by: Const) -> int:
    return int32(x * by)

def first_bit(x):
    for bit in range(32):
        if x >> bit & 1:
            return bit
    return -1

def results(a, b):
    divisor = b >> 20 or 3
    window = [a & 255, b & 255, 7]
    steps = 0
    while window[0] > 1 and steps < 50:
        steps += 1
        if steps % 5 == 0:
            continue
        window = [window[0] // 2, window[2], window[1]]
        if window[1] == window[0]:
            break
    wide = int64(a) * b
    return [
        a // divisor, a % divisor, quotient(a, divisor), int32(a + b), int32(a << (b & 31)), a >> (b & 31),
        int32(uint32(a) >> (b & 31)), uint32(a) < uint32(b), -9 < a >> 27 <= 3, not a & 1, ~a, abs(a >> 1),
        min(a, b, 5), max(a, b), leading_zeros(a >> (b & 31)), first_bit(b & -a), steps, sum(window),
        int32(wide >> 29), int32(wide // divisor), int32(uint64(wide) % uint64(uint32(b) | 1)),
        scaled(a, 3) ^ scaled(b, 5), a if a > b else 4, int32(float32(a >> 8) / 4.0),
        float_to_bits(square_root(float32(abs(b >> 1)))),
    ]

def run(memory, count):
    cell = I32(memory)
    for _ in range(count):
        for i, result in enumerate(results(cell[0], cell[1])):
            cell[2 + i] = result
        cell += 32
    return count
"""


def compiled(source, target="unix"):
    run = load_generated(HEADER + source, "<sample>")["run"]
    return run, compile_function(run, 1, 0, 1, find_target(target).processor)


@pytest.mark.parametrize("target", ["unix", "cortex-m0", *ONE_TARGET_PER_INSTRUCTION_SET])
def test_compiled_code_agrees_with_python(target, tmp_path):
    rng = np.random.default_rng(0)
    cells = np.zeros((200, 32), np.int32)
    cells[:, :2] = rng.integers(-(2**31) + 1, 2**31, (200, 2)) >> rng.choice([0, 0, 8, 28], (200, 2))
    run, code = compiled(SAMPLE, target)
    (tmp_path / "sample.mpy").write_bytes(
        native_module("", "sample.py", find_target(target).mpy_architecture, code)
    )
    (tmp_path / "cells").write_bytes(cells.tobytes())
    script = """
import sample
cells = bytearray(200 * 128)
open("cells", "rb").readinto(cells)
assert sample.run(memoryview(cells), 200) == 200
for at in range(0, len(cells), 128):
    print(cells[at : at + 128].hex())
"""
    found = np.frombuffer(bytes.fromhex(run_on(target, script, files=tmp_path)), np.int32)
    run(language.U8(memoryview(cells).cast("B")), 200)
    np.testing.assert_array_equal(found.reshape(cells.shape), cells)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("print(count)", "print cannot be called"),
        ("x = {1: count}", "not in the kernel subset"),
        ("raise ValueError", "Raise statement"),
        ("x = [1, 2][count]", "compile-time constants"),
        ("x = count / 2", "does not apply to int32"),
        ("x = count + uint32(count)", "int32 meets uint32"),
        ("x = count & 0xFFFFFFFF", "does not fit int32"),
        ("memory[0] = count * 0.5", "a float is stored as an int"),
        ("x = missing", "`missing` is not set"),
        ("x = 0\n    for i in range(count): x = int64(i)", "changes its type"),
        ("x = [1]\n    for i in range(count): x = x + [i]", "length that depends"),
        ("x = [1]; y = x\n    y[0] = 2", "may have another name"),
    ],
)
def test_refusal_names_file_and_line(statement, cause):
    line = 3 + statement.count("\n")
    with pytest.raises(KernelError, match=f"^<sample>:{line}: .*{cause}"):
        compiled(f"def run(memory, count):\n    {statement}\n    return 0\n")
