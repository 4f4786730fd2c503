"""Gives each target somewhere to run."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arenite_host.device import emulator, unix
from arenite_host.device.base import Device
from arenite_host.device.boards import UNIX_TARGETS, board_build


@contextmanager
def open_device(
    target: str, *, heap_bytes: int | None = None, frozen: Path | None = None, files: Path | None = None
) -> Iterator[Device]:
    """The unix port, or the target's emulated board.

    `frozen` is a manifest or a folder of modules to build into the firmware. The disk starts with the
    contents of the folder `files`, far quicker than by `put`. A board's heap is 100 KB unless given.
    """
    if target not in UNIX_TARGETS:
        heap_bytes = heap_bytes or emulator.DEFAULT_HEAP_BYTES
        with emulator.start_emulator(target, heap_bytes=heap_bytes, frozen=frozen, files=files) as board:
            yield board
        return
    with tempfile.TemporaryDirectory(prefix="arenite-") as scratch:
        program = (
            build_image(target, frozen, Path(scratch, "micropython")) if frozen else unix.find_micropython()
        )
        device = unix.UnixPort(program, Path(scratch, "disk"), heap_bytes or unix.DEFAULT_HEAP_BYTES)
        device.folder.mkdir()
        if files:
            device.put(files)
        yield device


def build_image(target: str, frozen: Path, image: Path) -> Path:
    """Write the unix port's program, or an emulated board's ELF file, with `frozen` built in."""
    build = unix.UNIX_BUILD if target in UNIX_TARGETS else board_build(target)
    return build.freeze(frozen, image)
