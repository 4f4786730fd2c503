"""Arm's Cortex-M cores."""

from typing import Any

from arenite_host.codegen.machine import Processor

from . import arm_complex, arm_dsp, arm_dsp_pooling, arm_dsp_sums, no_fpu
from .instruction_sets import ARMV6M, ARMV7EM_FPV4, ARMV7EM_FPV5, ARMV7M
from .target import Target


def _core(architecture: str, cpu: str, *features: str, **fields: Any) -> Processor:
    # Without "eabi" in the triple, LLVM calls library routines by the names that it uses on other chips.
    # Frozen code is aligned to two bytes only, which would break a literal pool's addressing.
    return Processor(
        f"{architecture}-unknown-none-elf", cpu, ",".join(("+execute-only", *features)), "aapcs", **fields
    )


_DSP = arm_dsp.PRIMITIVES | arm_complex.PRIMITIVES | arm_dsp_pooling.PRIMITIVES | arm_dsp_sums.PRIMITIVES
_DSP_TILING = arm_dsp.DspTiling(float_tile=(4, 4))

TARGETS = (
    Target(
        "cortex-m0",
        _core("thumbv6m", "cortex-m0", "+strict-align", primitives=no_fpu.PRIMITIVES),
        "armv6m",
        no_fpu.NoFpuTiling(tile=(2, 2)),
        ARMV6M,
    ),
    Target(
        "cortex-m3",
        _core("thumbv7m", "cortex-m3", reads_unaligned=True, primitives=no_fpu.PRIMITIVES),
        "armv7m",
        no_fpu.NoFpuTiling(),
        ARMV7M,
    ),
    Target(
        "cortex-m4",
        _core("thumbv7em", "cortex-m4", reads_unaligned=True, primitives=_DSP),
        "armv7emsp",
        _DSP_TILING,
        ARMV7EM_FPV4,
    ),
    # Single precision, which is all that the FPU of an STM32F722 or F746 has.
    Target(
        "cortex-m7",
        _core("thumbv7em", "cortex-m7", "-fp64", reads_unaligned=True, primitives=_DSP),
        "armv7emsp",
        _DSP_TILING,
        ARMV7EM_FPV5,
    ),
)
