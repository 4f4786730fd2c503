"""Which targets' code this board can run."""

import sys

_SINGLE_PRECISION_ARM = 7
_XTENSA_WINDOWED = 10

# By the architecture in `sys.implementation._mpy`, the best first.
_TARGETS = {
    2: ("unix",),
    4: ("cortex-m0",),
    5: ("cortex-m3", "cortex-m0"),
    6: ("cortex-m3", "cortex-m0"),  # any Thumb-2 core whose firmware uses no FPU
    7: ("cortex-m4", "cortex-m3", "cortex-m0"),
    8: ("cortex-m7", "cortex-m4", "cortex-m3", "cortex-m0"),
    11: ("esp32c3",),
}


def targets_for(version: tuple, mpy: int, machine: str) -> tuple:
    """Given `sys.implementation`'s version, _mpy and _machine."""
    architecture = mpy >> 10 & 15
    native: tuple = _TARGETS.get(architecture, ())
    chip = machine.split(" with ")[-1].replace("-", "").upper()
    if architecture == _SINGLE_PRECISION_ARM and ("STM32F7" in chip or "CORTEXM7" in chip):
        # Only its name tells such a Cortex-M7 from a Cortex-M4, which lacks some of its float instructions.
        native = ("cortex-m7",) + native
    if architecture == _XTENSA_WINDOWED:
        # MicroPython has one architecture for all three, but the S2 lacks the FPU and MAC16.
        native = ("esp32s2",) if "S2" in chip else ("esp32s3", "esp32") if "S3" in chip else ("esp32",)
    # Before 1.24, native code could be collected while it was in use.
    return (native if version[:2] >= (1, 24) else ()) + ("portable",)


def targets() -> tuple:
    about = sys.implementation
    return targets_for(about.version, getattr(about, "_mpy", 0), getattr(about, "_machine", ""))
