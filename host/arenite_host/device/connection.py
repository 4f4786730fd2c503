"""An open line to a board's raw REPL, through mpremote's transport."""

import ast
import inspect
import io
import re
import tempfile
from argparse import Namespace
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from mpremote.commands import CommandError, do_romfs
from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from arenite_host.device.base import DEFAULT_TIMEOUT_S, DeviceError, script_failure, script_timeout

PIECE_BYTES = 3072  # Small enough to compile in the heap of any board.
_SILENCE_S = 20  # That a board may keep while a script is being sent.
_END = b"\x04"
_RESULT = "arenite>"  # Timers and threads that boot.py has started may print too.


class Connection:
    """One interpreter, which keeps its globals from script to script until it is reset."""

    def __init__(self, port: str, transport: SerialTransport) -> None:
        self._port = port
        self._transport = transport

    def reset(self) -> None:
        # mpremote prints what it heard in place of a prompt.
        with self._explaining(bytearray()), redirect_stdout(io.StringIO()):
            self._transport.enter_raw_repl(soft_reset=True)

    def run(self, script: str, timeout: float = DEFAULT_TIMEOUT_S) -> str:
        heard = bytearray()
        with self._explaining(heard):
            self._transport.exec_raw_no_follow(script)
            # The output, then any traceback. Each ends with Ctrl-D.
            for _ in range(2):
                length = len(heard)
                if self._transport.read_until(1, _END, None, heard.extend, timeout) != _END:
                    raise script_timeout(timeout)
        if len(heard) > length + 1:
            raise script_failure(f"The board on {self._port} reported an error.", _text(heard))
        return _text(heard)

    def call(self, function: Callable, *arguments: Any, timeout: float = DEFAULT_TIMEOUT_S) -> list:
        """Run a function that needs no globals on the board, and return the literals that it yields."""
        name = function.__name__
        script = f"for _ in {name}(*{arguments!r}) or (): print({_RESULT!r}, repr(_))\ndel {name}"
        printed = self.run(inspect.getsource(function) + script, timeout)
        return list(map(ast.literal_eval, re.findall(f"{_RESULT} (.*)", printed)))

    def write_romfs(self, image: bytes, advance: Callable[[int], None]) -> None:
        """Replace the first ROMFS partition. `advance` hears of each piece."""

        class Listener(io.StringIO):
            def write(self, text: str) -> int:
                if "Writing at" in text:
                    advance(4096)
                return len(text)

        state = Namespace(transport=self._transport, ensure_raw_repl=lambda: None, did_action=lambda: None)
        with (
            tempfile.TemporaryDirectory() as scratch,
            self._explaining(bytearray()),
            redirect_stdout(Listener()),
        ):
            path = Path(scratch, "image.romfs")
            path.write_bytes(image)
            try:
                do_romfs(state, Namespace(command=["deploy"], path=str(path), partition=0))
            except (CommandError, TransportExecError) as error:
                raise DeviceError(
                    f"The board's ROMFS cannot be written: {error}\nDeploy with --no-romfs."
                ) from None

    @contextmanager
    def _explaining(self, heard: bytearray) -> Iterator[None]:
        try:
            yield
        except TransportError:
            raise DeviceError(
                f"MicroPython does not answer on {self._port}. Close any other program that uses the port, "
                "reset the board, and check that it has MicroPython firmware."
            ) from None
        except OSError:
            headline = f"The board on {self._port} crashed or was disconnected. Reconnect it and try again."
            raise script_failure(headline, _text(heard)) from None


@contextmanager
def connect(port: str) -> Iterator[Connection]:
    """A fresh interpreter on the board, which has run boot.py and not main.py."""
    try:
        transport = SerialTransport(port, timeout=_SILENCE_S)
    except (TransportError, ValueError):
        if address := re.fullmatch(r"(?:tcp://)?([\w.-]+:\d+)", port):
            raise DeviceError(f"{port} is no serial port. Write it as socket://{address[1]}.") from None
        raise DeviceError(
            f"{port} cannot be opened: it is absent, busy or not yours to use. Check --port, close "
            "any editor or terminal that holds it, and on Linux join the dialout group."
        ) from None
    try:
        connection = Connection(port, transport)
        connection.reset()
        yield connection
    finally:
        with suppress(OSError):
            transport.exit_raw_repl()
        with suppress(OSError):
            transport.close()


def pieces(data: bytes, size: int = PIECE_BYTES) -> Iterator[tuple[int, str]]:
    """The length of each piece, and an expression for it on a board that has imported `a2b_base64`."""
    for start in range(0, len(data), size):
        piece = data[start : start + size]
        yield len(piece), f"a2b_base64({b64encode(piece)!r})"


def _text(heard: bytearray) -> str:
    return heard.replace(_END, b"").decode(errors="replace").replace("\r\n", "\n")
