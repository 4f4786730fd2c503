"""Arm's Cortex-M cores."""

from collections.abc import Callable
from typing import Any

from arenite.kernels import fixed_point
from arenite.kernels.language import int32, shared, uint32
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


@shared
def _high_word_by_halves(a: int, b: int) -> int:
    """The Cortex-M0 has no long multiply, and the library's works out the low word too."""
    a_low, a_high, b_low, b_high = a & 0xFFFF, a >> 16, b & 0xFFFF, b >> 16
    middle = a_high * b_low + int32(uint32(a_low * b_low) >> 16)
    return a_high * b_high + (middle >> 16) + ((a_low * b_high + (middle & 0xFFFF)) >> 16)


_M0: dict[Callable, Callable] = {**no_fpu.PRIMITIVES, fixed_point.high_word: _high_word_by_halves}
_DSP = arm_dsp.PRIMITIVES | arm_complex.PRIMITIVES | arm_dsp_pooling.PRIMITIVES | arm_dsp_sums.PRIMITIVES
_DSP_TILING = arm_dsp.DspTiling(float_tile=(4, 4))

TARGETS = (
    Target(
        "cortex-m0",
        _core("thumbv6m", "cortex-m0", "+strict-align", primitives=_M0),
        "armv6m",
        no_fpu.NoFpuTiling(tile=(2, 2), slide_pixels=4, slide_channels=4),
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
