"""`emulate`: a board to try things on."""

from pathlib import Path
from typing import Annotated

import typer

from .parameters import size_option, target_option


def emulate_command(
    target: Annotated[str, target_option("A chip, such as cortex-m4 or esp32.")],
    listen: Annotated[
        int, typer.Option(metavar="PORT", min=0, max=65535, help="A port of 127.0.0.1. 0 takes any free one.")
    ] = 0,
    heap: Annotated[int | None, size_option("--heap", "MicroPython's heap. By default, 100K.")] = None,
    disk: Annotated[int | None, size_option("--disk", "Its filesystem. By default, 4M.")] = None,
    rom: Annotated[int | None, size_option("--rom", "A ROMFS partition. By default, none.")] = None,
    image: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Boot an image that `arenite firmware` wrote.")
    ] = None,
    files: Annotated[Path | None, typer.Option(metavar="DIR", help="What its disk starts with.")] = None,
    frozen: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Modules to freeze in: a folder, or a manifest.")
    ] = None,
) -> None:
    """Start an emulated board, at socket://127.0.0.1:PORT.

    Example:
      arenite emulate --target cortex-m4 --listen 5555
      mpremote connect socket://127.0.0.1:5555
    """
    from arenite_host.device.emulator import DEFAULT_DISK_BYTES, DEFAULT_HEAP_BYTES, serve_emulator

    serve_emulator(
        target,
        listen,
        heap_bytes=heap or DEFAULT_HEAP_BYTES,
        disk_bytes=disk or DEFAULT_DISK_BYTES,
        rom_bytes=rom or 0,
        image=image,
        files=files,
        frozen=frozen,
    )
