"""RV32IMC, as in the ESP32-C3 and C6."""

from arenite_host.codegen.machine import Processor

from .target import Target
from .tiling import Tiling

TARGETS = (
    Target(
        "esp32c3",
        Processor("riscv32-unknown-elf", "generic-rv32", "+m,+c,-relax", "ilp32"),
        "rv32imc",
        Tiling(tile=(4, 4)),
    ),
)
