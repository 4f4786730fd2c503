"""Arm's Cortex-M cores."""

from typing import Any

from arenite_host.codegen.machine import Processor

from . import arm_complex, arm_dsp
from .target import Target
from .tiling import Tiling


def _core(architecture: str, cpu: str, *features: str, **fields: Any) -> Processor:
    # Without "eabi" in the triple, LLVM calls library routines by the names that it uses on other chips.
    # Frozen code is aligned to two bytes only, which would break a literal pool's addressing.
    return Processor(
        f"{architecture}-unknown-none-elf", cpu, ",".join(("+execute-only", *features)), "aapcs", **fields
    )


_DSP = arm_dsp.PRIMITIVES | arm_complex.PRIMITIVES
_DSP_TILING = arm_dsp.DspTiling(float_tile=(4, 4))

TARGETS = (
    Target("cortex-m0", _core("thumbv6m", "cortex-m0", "+strict-align"), "armv6m", Tiling(tile=(2, 2))),
    Target("cortex-m3", _core("thumbv7m", "cortex-m3", reads_unaligned=True), "armv7m"),
    Target(
        "cortex-m4",
        _core("thumbv7em", "cortex-m4", reads_unaligned=True, primitives=_DSP),
        "armv7emsp",
        _DSP_TILING,
    ),
    Target(
        "cortex-m7",
        _core("thumbv7em", "cortex-m7", "-fp64", reads_unaligned=True, primitives=_DSP),
        "armv7emsp",
        _DSP_TILING,
    ),
)
