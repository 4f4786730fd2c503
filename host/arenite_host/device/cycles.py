"""Estimates Cortex-M4 cycles from QEMU's trace of a script. This is a model, not a measurement.

With no wait states: a load takes 2 cycles (1 straight after a load in the same block), a store 1, LDRD and
STRD 3, LDM and STM 1 + N, a taken branch 3, a division 7, VFMA and VMLA 3, VDIV 14, and all else 1.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from arenite_host.device.emulator import DEFAULT_HEAP_BYTES, start_emulator

_TAKEN_BRANCH_PENALTY = 2
_FIXED_CYCLES = {("ldrd", "strd"): 3, ("sdiv", "udiv"): 7, ("vfma", "vfms", "vmla", "vmls"): 3, ("vdiv",): 14}
_MULTIPLE_TRANSFERS = ("ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop")

# QEMU lists a block when it translates it, and names it, with its function, each time that it runs.
_LISTING = re.compile(r"0x([0-9a-f]+):  ((?:[0-9a-f]{4} )+) *(\S+) *(.*)")
_MARKER = " mp_hal_ticks_cpu\n"


@dataclass(frozen=True)
class Estimate:
    instructions: int
    cycles: int


class _Block(NamedTuple):
    start: int
    end: int
    instructions: int
    cycles: int


def estimate_cycles(
    script: str,
    *,
    heap_bytes: int = DEFAULT_HEAP_BYTES,
    frozen: Path | None = None,
    files: Path | None = None,
    timeout: float = 600,
) -> list[Estimate]:
    """Run `script` on the Cortex-M4 board, and cost what lies between each pair of `time.ticks_cpu()` calls.

    The pairs are the first and second call, the third and fourth, and so on.
    """
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as reader:
        # The trace runs to gigabytes, so it goes through a pipe.
        pipe = Path(scratch, "trace")
        os.mkfifo(pipe)
        estimates = reader.submit(_read_trace, pipe)
        options = ("-d", "in_asm,exec,nochain", "-D", str(pipe))
        with (
            pipe.open("w"),  # The reader then sees an end even if QEMU never starts.
            start_emulator(
                "cortex-m4", heap_bytes=heap_bytes, frozen=frozen, files=files, trace_options=options
            ) as board,
        ):
            board.execute(script, timeout)
        return estimates.result()


def _read_trace(pipe: Path) -> list[Estimate]:
    with pipe.open() as trace:
        return list(_stretches(trace))[1::2]


def _stretches(trace: Iterable[str]) -> Iterator[Estimate]:
    """The cost up to each call of the marker, from the call before."""
    blocks: dict[str, _Block] = {}
    listing: list[re.Match[str]] = []
    marker = None
    now = before = (0, 0, 0)  # Instructions, cycles, and the address that follows without a branch.
    for line in trace:
        if listing or (block := blocks.get(line)) is None:
            if instruction := _LISTING.match(line):
                listing.append(instruction)
            elif line.startswith("Stopped"):  # The block just named did not run after all.
                now = before
            if not line.startswith("Trace"):
                continue
            block = blocks[line] = _cost_block(listing)
            listing = []
            if marker is None and line.endswith(_MARKER):
                marker = block.start
        start, end, instructions, cycles = block
        before = now
        if start != now[2]:
            cycles += _TAKEN_BRANCH_PENALTY
        if start == marker and now[2] != end:
            yield Estimate(now[0], now[1])
            before = now = (0, 0, end)
        now = (now[0] + instructions, now[1] + cycles, end)


def _cost_block(listing: list[re.Match[str]]) -> _Block:
    cycles = 0
    after_load = False
    for *_, mnemonic, operands in (instruction.groups() for instruction in listing):
        is_load = mnemonic.startswith(("ldr", "vldr")) and not mnemonic.startswith("ldrd")
        cycles += (1 if after_load else 2) if is_load else _other_cycles(mnemonic, operands)
        after_load = is_load
    last = listing[-1]
    return _Block(int(listing[0][1], 16), int(last[1], 16) + 2 * len(last[2].split()), len(listing), cycles)


def _other_cycles(mnemonic: str, operands: str) -> int:
    if mnemonic.startswith(_MULTIPLE_TRANSFERS):
        registers = operands.partition("{")[2].split(", ")
        return 1 + sum(2 if register.startswith("d") else 1 for register in registers)
    return next((cycles for prefixes, cycles in _FIXED_CYCLES.items() if mnemonic.startswith(prefixes)), 1)
