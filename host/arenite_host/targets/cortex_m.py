"""Arm's Cortex-M cores."""

from arenite_host.codegen.machine import Processor

from .arm_dsp import PRIMITIVES, DspTiling
from .target import Target

# Frozen code is aligned to two bytes only, which would break a literal pool's addressing.
_NO_LITERALS = "+execute-only"

TARGETS = (
    Target(
        "cortex-m4",
        Processor(
            "thumbv7em-none-eabihf", "cortex-m4", _NO_LITERALS, reads_unaligned=True, primitives=PRIMITIVES
        ),
        "armv7emsp",
        DspTiling(float_tile=(4, 4)),
    ),
)
