"""Arm and RISC-V code on its own: listed by Capstone, and run by Unicorn, which shows every access."""

import struct
from dataclasses import dataclass

import capstone
import unicorn
from unicorn import arm_const, riscv_const

from arenite.records import read_record
from arenite_host.emit.records import pack_records

ARM_AND_RISCV = ["cortex-m0", "cortex-m3", "cortex-m4", "cortex-m7", "esp32c3"]
MOST_STACK_BYTES = 1024

# A function that starts on a half-word, as a frozen one may, and the place that it returns to.
_CODE, _RETURN = 0x10002, 0x8000
_VIEWS, _STACK_TOP, _STACK_BYTES = 0x1000, 0x8000, 0x4000
_REGIONS = [0x100000 * i for i in (1, 2, 3, 4)]
_PAINT = b"\xa5"

# Capstone knows these by LLVM's inner names.
_NAMES = {"hint": "nop", "fconsts": "vmov", "fmstat": "vmrs"}


def _is_arm(target):
    return target.processor.triple.startswith("thumb")


def disassemble(target, code):
    if _is_arm(target):
        reader = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_V8)
    else:
        reader = capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC)
    instructions = list(reader.disasm(code, 0))
    assert sum(x.size for x in instructions) == len(code), "the code holds something that is no instruction"
    return instructions


def foreign_instructions(target, code):
    """Those that the target's chip lacks, or that would tie the code to an address.

    Xtensa's encoder holds every instruction to its chip's list as it writes it.
    """
    if target.name not in ARM_AND_RISCV:
        return set()

    def is_foreign(x):
        name = _NAMES.get(x.insn_name(), x.insn_name())
        too_wide = target.name == "cortex-m0" and x.size > 2 and name != "bl"
        reads_code = "[pc" in x.op_str
        return name not in target.instructions or too_wide or reads_code or ".f64" in x.mnemonic

    return {f"{x.mnemonic} {x.op_str}" for x in disassemble(target, code) if is_foreign(x)}


@dataclass
class Run:
    outputs: list[bytes]
    stack_bytes: int
    unaligned: set[str]  # the instructions that made such an access


def run_bare(build, inputs, constants_at=0, watch=False):
    """One invocation, with the constants `constants_at` bytes past a word. Watching accesses is slow."""
    code = build.modules.machine_code
    if _is_arm(build.target):
        cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M7)
        registers, thumb = [getattr(arm_const, f"UC_ARM_REG_{x}") for x in ("R0", "R3", "SP", "LR", "PC")], 1
    else:
        cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        registers, thumb = (
            [getattr(riscv_const, f"UC_RISCV_REG_{x}") for x in ("A0", "A3", "SP", "RA", "PC")],
            0,
        )
    result, arguments, stack, link, counter = registers
    cpu.mem_map(0, 0x500000)
    cpu.mem_write(_CODE, code)
    cpu.mem_write(_STACK_TOP - _STACK_BYTES, _PAINT * _STACK_BYTES)
    head, state, weights, steps = _REGIONS
    cpu.mem_write(weights + constants_at, build.constants.data)
    cpu.mem_write(steps + constants_at, build.driver.table)
    for i, start in enumerate([head, state, weights + constants_at, steps + constants_at]):
        cpu.mem_write(_VIEWS + 16 * i, struct.pack("<4I", 0, 0, 0, start))  # a memoryview
    records = pack_records(build.plan, build.input_names + build.output_names)
    for i, x in enumerate(inputs):
        cpu.mem_write(head + read_record(records, i)[0], x.tobytes())

    culprits = set()

    def note(_cpu, _access, address, size, _value, _data):
        if address % min(size, 4):
            culprits.add(cpu.reg_read(counter) - _CODE)

    if watch:
        cpu.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, note)
    place = 1  # zero, as a small int
    while True:
        cpu.mem_write(_VIEWS + 64, struct.pack("<6I", *range(_VIEWS, _VIEWS + 64, 16), place, 0x7FFFFFFF))
        for register, value in ((arguments, _VIEWS + 64), (stack, _STACK_TOP), (link, _RETURN | thumb)):
            cpu.reg_write(register, value)
        cpu.emu_start(_CODE | thumb, _RETURN)
        if (place := cpu.reg_read(result)) == 1:
            break
    places = [read_record(records, len(inputs) + i) for i in range(len(build.model.main.outputs))]
    return Run(
        [bytes(cpu.mem_read(head + offset, size)) for offset, size, *_ in places],
        len(cpu.mem_read(_STACK_TOP - _STACK_BYTES, _STACK_BYTES).lstrip(_PAINT)),
        {x.insn_name() for x in disassemble(build.target, code) if x.address in culprits},
    )
