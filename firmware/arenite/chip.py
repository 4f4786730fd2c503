"""Which targets' code this board can run."""

import sys


def targets_for(version: tuple, mpy: int, machine: str) -> tuple:
    """Given `sys.implementation`'s version, _mpy and _machine."""
    architecture = mpy >> 10 & 15
    # The best first.
    native: tuple = {
        2: ("unix",),
        4: ("cortex-m0",),
        5: ("cortex-m3", "cortex-m0"),
        6: ("cortex-m3", "cortex-m0"),  # any Thumb-2 core whose firmware uses no FPU
        7: ("cortex-m4", "cortex-m3", "cortex-m0"),
        8: ("cortex-m7", "cortex-m4", "cortex-m3", "cortex-m0"),
        11: ("esp32c3",),
    }.get(architecture, ())
    chip = machine.split(" with ")[-1].replace("-", "").upper()
    if architecture == 7 and ("STM32F7" in chip or "CORTEXM7" in chip):
        # Only its name tells such a Cortex-M7 from a Cortex-M4, which lacks some of its float instructions.
        native = ("cortex-m7",) + native
    if architecture == 10:  # xtensawin
        # MicroPython has one architecture for all three, but the S2 lacks the FPU and MAC16.
        native = ("esp32s2",) if "S2" in chip else ("esp32s3", "esp32") if "S3" in chip else ("esp32",)
    # Before 1.24, native code could be collected while it was in use.
    return (native if version[:2] >= (1, 24) else ()) + ("portable",)


TARGETS = targets_for(
    sys.implementation.version,
    getattr(sys.implementation, "_mpy", 0),
    getattr(sys.implementation, "_machine", ""),
)
