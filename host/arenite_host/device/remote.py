"""A board, real or emulated, on a serial port or a socket."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from serial.tools.list_ports import comports

from arenite_host.device.base import DEFAULT_TIMEOUT_S, DeviceError, require_folder
from arenite_host.device.connection import connect, pieces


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
        self._run(_copying_scripts(require_folder(directory)), DEFAULT_TIMEOUT_S)

    def execute(self, script: str, timeout: float = DEFAULT_TIMEOUT_S) -> str:
        return self._run([script], timeout)

    def _run(self, scripts: Iterable[str], timeout: float) -> str:
        """Run the scripts in turn, in one interpreter."""
        with connect(self.port) as line:
            return "".join(line.run(script, timeout) for script in scripts)


def _copying_scripts(directory: Path) -> Iterator[str]:
    """`mpremote cp` sends 256 bytes a round trip, and three characters a byte. These are quicker."""
    yield "import os; from binascii import a2b_base64"
    for path in sorted(directory.rglob("*")):
        name = path.relative_to(directory).as_posix()
        if path.is_dir():
            yield f"try: os.stat({name!r})\nexcept OSError: os.mkdir({name!r})"
            continue
        yield f"file = open({name!r}, 'wb')"
        yield from (f"file.write({piece})" for _, piece in pieces(path.read_bytes()))
        yield "file.close()"
