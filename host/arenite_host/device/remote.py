"""A board, real or emulated, reached through mpremote's command line."""

import subprocess
import sys
import tempfile
from pathlib import Path

from serial.tools.list_ports import comports

from arenite_host.device.base import (
    DEFAULT_TIMEOUT_S,
    DeviceError,
    require_folder,
    script_failure,
    script_timeout,
)

# A serial line at 115,200 baud carries about 2 KB of a file a second.
_SLOWEST_COPY_BYTES_PER_S = 500


def find_port() -> str:
    """The serial port of the one board on USB."""
    ports = sorted(port.device for port in comports() if port.vid is not None)
    if not ports:
        raise DeviceError("No board was found on USB. Plug one in with a data cable, or give --port.")
    if len(ports) > 1:
        raise DeviceError(f"Several boards are plugged in: {', '.join(ports)}. Choose one with --port.")
    return ports[0]


class RemoteBoard:
    """The board on `port`, which is a serial device or socket://HOST:PORT. By default, the one on USB."""

    def __init__(self, port: str | None = None) -> None:
        self.port = port or find_port()

    def put(self, directory: Path) -> None:
        if entries := sorted(require_folder(directory).absolute().iterdir()):
            size = sum(path.stat().st_size for path in directory.rglob("*"))
            timeout = DEFAULT_TIMEOUT_S + size / _SLOWEST_COPY_BYTES_PER_S
            self.mpremote("fs", "cp", "-r", *entries, ":", timeout=timeout)

    def execute(self, script: str, timeout: float = DEFAULT_TIMEOUT_S) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "script.py")
            path.write_text(script, encoding="utf-8")
            return self.mpremote("run", path, timeout=timeout)

    def mpremote(self, *arguments: str | Path, timeout: float = DEFAULT_TIMEOUT_S) -> str:
        """Run mpremote's commands on this board, after a soft reset, and return their output."""
        try:
            result = subprocess.run(
                [sys.executable, "-P", "-m", "mpremote", "connect", self.port, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise script_timeout(timeout) from None
        if result.returncode:
            raise self._explain(result.stdout, result.stderr)
        return result.stdout

    def _explain(self, output: str, complaint: str) -> DeviceError:
        """The board's own traceback comes in `output`, and mpremote's troubles in `complaint`."""
        if "failed to access" in complaint:
            return DeviceError(
                f"{self.port} cannot be opened: it is absent, busy or not yours to use. Check --port, close "
                "any editor or terminal that holds it, and on Linux join the dialout group."
            )
        if "could not enter raw repl" in complaint:
            return DeviceError(
                f"MicroPython does not answer on {self.port}. Close any other program that uses the port, "
                "reset the board, and check that it has MicroPython firmware."
            )
        if "SerialException" in complaint or "ConnectionResetError" in complaint:
            return script_failure(f"The board on {self.port} crashed or was disconnected.", output)
        last_complaint = complaint.strip().rpartition("\n")[2]
        return script_failure(f"The board on {self.port} reported an error.", output + last_complaint)
