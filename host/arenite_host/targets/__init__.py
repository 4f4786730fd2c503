"""The targets. Each is imported when it is asked for, since LLVM is slow to load."""

import re
from importlib import import_module
from typing import TYPE_CHECKING

from arenite_host.errors import AreniteError

if TYPE_CHECKING:
    from .target import Target

_MODULES = {
    "unix": "unix",
    "portable": "portable",
    "cortex-m0": "cortex_m",
    "cortex-m3": "cortex_m",
    "cortex-m4": "cortex_m",
    "cortex-m7": "cortex_m",
    "esp32": "xtensa",
    "esp32s2": "xtensa",
    "esp32s3": "xtensa",
    "esp32c3": "riscv",
}
TARGET_NAMES = tuple(_MODULES)

# By how a chip's name starts.
_HINTS = {
    "cortex-m0": ("rp2040", "samd21", "stm32f0", "stm32g0", "stm32l0", "cortexm0"),
    "cortex-m4": ("rp2350", "samd51", "nrf52", "stm32f4", "stm32g4", "stm32l4", "cortexm4", "cortexm33"),
    "cortex-m7": ("stm32f7", "stm32h7"),
    "esp32c3": ("esp32c6",),
}


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def spelled(text: str) -> str:
    """A target's name, from any case and punctuation. Other text stays as it is."""
    return next((name for name in TARGET_NAMES if _bare(name) == _bare(text)), text)


def target_name(text: str) -> str:
    if (name := spelled(text)) in _MODULES:
        return name
    hint = next((name for name, chips in _HINTS.items() if _bare(text).startswith(chips)), None)
    remedy = f"That chip takes {hint}" if hint else f"Choose one of {', '.join(TARGET_NAMES)}"
    raise AreniteError(f"there is no target {text!r}. {remedy}.")


def find_target(name: str) -> "Target":
    name = target_name(name)
    module = import_module(f"{__name__}.{_MODULES[name]}")
    return next(target for target in module.TARGETS if target.name == name)
