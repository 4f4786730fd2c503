"""What every device offers."""

from pathlib import Path
from typing import Protocol

from arenite_host.errors import AreniteError

DEFAULT_TIMEOUT_S = 120.0


class DeviceError(AreniteError):
    """A device could not be built or reached, or a script on it raised, crashed or hung."""


class Device(Protocol):
    """Somewhere to run MicroPython."""

    def put(self, directory: Path) -> None:
        """Copy the contents of `directory` into the device's current directory."""

    def execute(self, script: str, timeout: float = DEFAULT_TIMEOUT_S) -> str:
        """Run `script` in a fresh interpreter, for at most `timeout` seconds, and return what it printed."""


def require_folder(path: Path) -> Path:
    if not path.is_dir():
        raise DeviceError(f"{path} is not a folder. Give the folder whose files the device should have.")
    return path


def script_failure(headline: str, output: str) -> DeviceError:
    """An error that ends with the last of the output, where the traceback or the fault is."""
    return DeviceError(f"{headline}\n{output[-4000:]}".rstrip())


def script_timeout(timeout: float) -> DeviceError:
    return DeviceError(
        f"The script did not finish within {timeout:g} s. It hangs, or needs a longer timeout."
    )
