"""A board, real or emulated, reached through mpremote's command line."""

import subprocess
import sys
import tempfile
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

from serial.tools.list_ports import comports

from arenite_host.device.base import (
    DEFAULT_TIMEOUT_S,
    DeviceError,
    require_folder,
    script_failure,
    script_timeout,
)

_PIECE_BYTES = 3072  # Small enough to compile in the heap of any board.
_SLOWEST_PIECE_S = 3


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
        scripts = list(_copying_scripts(require_folder(directory)))
        self._run(scripts, DEFAULT_TIMEOUT_S + len(scripts) * _SLOWEST_PIECE_S)

    def execute(self, script: str, timeout: float = DEFAULT_TIMEOUT_S) -> str:
        return self._run([script], timeout)

    def _run(self, scripts: list[str], timeout: float) -> str:
        """Run the scripts in turn, in one interpreter."""
        with tempfile.TemporaryDirectory() as scratch:
            commands: list[str | Path] = []
            for number, script in enumerate(scripts):
                path = Path(scratch, f"{number}.py")
                path.write_text(script, encoding="utf-8")
                commands += ["run", path]
            return self.mpremote(*commands, timeout=timeout)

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


def _copying_scripts(directory: Path) -> Iterator[str]:
    """`mpremote cp` sends 256 bytes a round trip, and three characters a byte. These are quicker."""
    yield "import os; from binascii import a2b_base64"
    for path in sorted(directory.rglob("*")):
        name = path.relative_to(directory).as_posix()
        if path.is_dir():
            yield f"try: os.stat({name!r})\nexcept OSError: os.mkdir({name!r})"
            continue
        yield f"file = open({name!r}, 'wb')"
        with path.open("rb") as file:
            while piece := file.read(_PIECE_BYTES):
                yield f"file.write(a2b_base64({b64encode(piece)!r}))"
        yield "file.close()"
