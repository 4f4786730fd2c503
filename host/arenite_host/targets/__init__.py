"""The targets. Each is imported when it is asked for, since LLVM is slow to load."""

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


def find_target(name: str) -> "Target":
    if name not in _MODULES:
        raise AreniteError(f"there is no target {name!r}. Choose one of {', '.join(TARGET_NAMES)}.")
    module = import_module(f"{__name__}.{_MODULES[name]}")
    return next(target for target in module.TARGETS if target.name == name)
