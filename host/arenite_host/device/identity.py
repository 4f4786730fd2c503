"""Which MicroPython a board runs, and so which targets."""

from collections.abc import Iterator
from dataclasses import dataclass

from arenite.chip import targets_for
from arenite_host.device.base import DeviceError
from arenite_host.device.connection import Connection

OLDEST_VERSION = (1, 24)
_MPY_VERSION, _NATIVE_VERSION = 6, 3  # of what mpy-cross writes


@dataclass(frozen=True)
class Identity:
    version: tuple[int, ...]
    mpy: int
    machine: str

    @property
    def release(self) -> str:
        return ".".join(map(str, self.version))

    @property
    def is_emulated(self) -> bool:
        """Then its clock says nothing of a chip's speed."""
        return self.machine.startswith("Emulator")

    @property
    def targets(self) -> tuple[str, ...]:
        """The best first."""
        if self.mpy >> 8 & 3 != _NATIVE_VERSION:
            return ("portable",)
        return targets_for(self.version, self.mpy, self.machine)

    def choose(self, target: str | None) -> str:
        if target and target not in self.targets:
            raise DeviceError(
                f"This board cannot run {target}. Leave out --target, or give one of {', '.join(self.targets)}."
            )
        return target or self.targets[0]


def identify(line: Connection) -> Identity:
    """Refuses firmware that cannot import what Arenite compiles."""
    [facts] = line.call(_about)
    found = Identity(*facts)
    if found.version < OLDEST_VERSION:
        raise DeviceError(
            f"The board runs MicroPython {found.release}, and Arenite needs 1.24 or newer."
            " Flash current firmware from micropython.org/download."
        )
    if found.mpy & 0xFF != _MPY_VERSION:
        raise DeviceError(
            f"The board's MicroPython {found.release} cannot import .mpy files of version {_MPY_VERSION}."
            " Flash a stock build of 1.24 or newer, or freeze the model with `arenite firmware`."
        )
    return found


def _about() -> Iterator[tuple]:
    from sys import implementation as about

    yield tuple(about.version)[:3], getattr(about, "_mpy", 0), getattr(about, "_machine", "")
