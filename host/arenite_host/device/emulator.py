"""Starts an emulated board in QEMU, with its console on a loopback port."""

import signal
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from arenite_host.device.base import DeviceError
from arenite_host.device.boards import Chip, board_build, find_chip
from arenite_host.device.disk import BLOCK_BYTES, disk_image
from arenite_host.device.remote import RemoteBoard

DEFAULT_HEAP_BYTES = 100 << 10
DEFAULT_DISK_BYTES = 4 << 20

_LOOPBACK = "127.0.0.1"
_SETTINGS = struct.Struct("<III111sxI")  # settings_t in boards/emulated/board.h
_MEMORY_BYTES = (16 << 20) - _SETTINGS.size
_SMALLEST_BYTES = 2 * BLOCK_BYTES
_ELF_MACHINES = {40: "cortex_m", 94: "xtensa", 243: "rv32"}  # the families, by e_machine


class Emulator(RemoteBoard):
    """A running QEMU, which mpremote reaches like any other board."""

    def __init__(self, process: subprocess.Popen[bytes], port: int, image: Path, log: Path) -> None:
        super().__init__(f"socket://{_LOOPBACK}:{port}")
        self.process = process
        self.image = image
        self._log = log

    def wait(self) -> None:
        """Return when the board switches itself off."""
        if self.process.wait():
            raise DeviceError(f"QEMU failed:\n{self._log.read_text()}".rstrip())

    def _run(self, scripts: Iterable[str], timeout: float) -> str:
        if self.process.poll() == 0:
            raise DeviceError("The emulated board has stopped, after a crash or a reset. Start another.")
        try:
            return super()._run(scripts, timeout)
        except DeviceError as error:
            if self.process.poll():
                raise DeviceError(f"{error}\nQEMU failed:\n{self._log.read_text()}".rstrip()) from None
            raise


@contextmanager
def start_emulator(
    target: str,
    *,
    heap_bytes: int = DEFAULT_HEAP_BYTES,
    disk_bytes: int = DEFAULT_DISK_BYTES,
    rom_bytes: int = 0,
    image: Path | None = None,
    frozen: Path | None = None,
    files: Path | None = None,
    chip_name: str | None = None,
    listen: int = 0,
    trace_options: Sequence[str] = (),
) -> Iterator[Emulator]:
    """The target's board, on port `listen` or any free one. A traced one has no instruction counter.

    It boots `image`, or else its own firmware with `frozen` built in.
    """
    chip = find_chip(target)
    memory = _settings_and_disk(chip, chip_name or chip.name, heap_bytes, disk_bytes, rom_bytes, files)
    if image and (frozen or not image.is_file()):
        raise DeviceError(
            f"Give --image a firmware.elf that `arenite firmware` wrote, and no --frozen. {image} will not do."
        )
    if image:
        _require_family(image, target)
    build = board_build(target)
    with tempfile.TemporaryDirectory(prefix="arenite-") as scratch:
        if not image:
            image = build.freeze(frozen, Path(scratch, "firmware.elf")) if frozen else build.stock_image()
        Path(scratch, "memory").write_bytes(memory)
        log = Path(scratch, "log")
        # QEMU inherits a socket that already listens, so there is no race for the port and no wait for it.
        with _listen(listen) as server, log.open("wb") as log_file:
            port = server.getsockname()[1]
            command = [
                chip.board.family.qemu,
                *chip.board.qemu_options.split(),
                *("-nodefaults", "-display", "none", "-no-reboot", "-kernel", str(image.absolute())),
                *("-device", f"loader,file=memory,addr={chip.board.settings_address},force-raw=on"),
                # The multiplexer's buffer makes input several times quicker. No byte is its escape key.
                *("-chardev", f"socket,id=console,fd={server.fileno()},server=on,wait=off,nodelay=on,mux=on"),
                *("-echr", "256"),
                *("-serial", "chardev:console"),
                *(trace_options or ("-icount", f"shift={chip.board.icount_shift}")),
            ]
            process = subprocess.Popen(
                command, cwd=scratch, pass_fds=[server.fileno()], stdin=subprocess.DEVNULL, stderr=log_file
            )
        try:
            yield Emulator(process, port, image, log)
        finally:
            process.kill()
            process.wait()


def serve_emulator(target: str, listen: int, **choices: Any) -> None:
    """Run the target's board in the foreground, until it stops or this process is interrupted."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # So that QEMU ends with us.
    with start_emulator(target, listen=listen, **choices) as emulator:
        print(f"An emulated {target} board is listening on {emulator.port}. Ctrl-C ends it.", flush=True)
        emulator.wait()


def _require_family(image: Path, target: str) -> None:
    with image.open("rb") as file:
        header = file.read(20)
    family = header.startswith(b"\x7fELF") and _ELF_MACHINES.get(int.from_bytes(header[18:], "little"))
    if family != find_chip(target).board.family.folder:
        cause = (
            f"holds {family} code, which {target} cannot run" if family else "is no emulated board's image"
        )
        raise DeviceError(f"{image} {cause}. Make one with `arenite firmware --board {target}`.")


def _settings_and_disk(
    chip: Chip, name: str, heap_bytes: int, disk_bytes: int, rom_bytes: int, files: Path | None
) -> bytes:
    if min(heap_bytes, disk_bytes) < _SMALLEST_BYTES or heap_bytes + disk_bytes + rom_bytes > _MEMORY_BYTES:
        raise DeviceError(
            f"An emulated board cannot have a heap of {heap_bytes} bytes and a disk of {disk_bytes}. "
            f"Give each at least {_SMALLEST_BYTES}, and with any ROMFS together at most {_MEMORY_BYTES}."
        )
    disk = disk_image(files, disk_bytes)
    return (
        _SETTINGS.pack(
            heap_bytes, len(disk), chip.trap_unaligned, f"Emulator with {name}".encode(), rom_bytes
        )
        + disk
    )


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise DeviceError(f"The emulator cannot listen on port {port}: {error}. Choose another.") from None
