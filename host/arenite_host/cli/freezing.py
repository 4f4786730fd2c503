"""`firmware` and `flash`, which ship models inside an image."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arenite_host.options import Options

from .deploying import ModelPaths, usage_lines
from .parameters import AsJson, ModuleName, load_model, with_build_options
from .terminal import note, print_json, progress, say

if TYPE_CHECKING:
    from arenite_host.firmware import Firmware

_FOLDER = Path("build/firmware")


@with_build_options
def firmware_command(
    paths: ModelPaths,
    board: Annotated[
        str,
        typer.Option(
            "--board",
            "-b",
            metavar="BOARD",
            help="Such as ESP32_GENERIC or PYBV11; a target to emulate; or unix.",
        ),
    ],
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the files go.")
    ] = _FOLDER,
    main: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A program to freeze in as main.py.")
    ] = None,
    freeze: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="One more module or package. Repeat it for several."),
    ] = None,
    manifest_only: Annotated[
        bool,
        typer.Option("--manifest-only", help="Write the modules and the manifest, for a build of your own."),
    ] = False,
    name: ModuleName = None,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Freeze models and the runtime into a firmware image.

    Example:
      MICROPY_DIR=~/micropython arenite firmware kws.tflite --board PYBV11 --main listen.py
    """
    from arenite_host.firmware import make_firmware

    models = [load_model(path) for path in paths]
    with progress("Compiling") as stage:
        made = make_firmware(
            models,
            board,
            folder,
            name=name,
            main=main,
            others=freeze or (),
            options=options,
            manifest_only=manifest_only,
            progress=stage,
        )
    for line in made.notes:
        note(line)
    for warning in made.warnings:
        note(f"warning: {warning}")
    if as_json:
        print_json(
            {
                "board": made.board,
                "target": made.builds[0].target.name,
                "manifest": str(made.manifest),
                "images": list(map(str, made.images)),
                "frozen_bytes": made.frozen_bytes,
                "models": [
                    {"model": x.model.name, "name": x.name, "arena_bytes": x.arena_bytes} for x in made.builds
                ],
                "warnings": made.warnings,
                "notes": made.notes,
            }
        )
        return
    say(
        f"Wrote {', '.join(map(str, made.images or [made.manifest]))}, with {made.frozen_bytes:,} bytes of modules."
    )
    say(f"Next: {_next_command(made, folder, bool(main))}")
    say("A program uses the models like this:" if main else "Then, on the board:")
    say()
    for line in usage_lines(made.builds):
        say(line)


def flash_command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="What `arenite firmware` wrote, or your own build's folder.")
    ] = _FOLDER,
    board: Annotated[
        str | None, typer.Option("--board", "-b", metavar="BOARD", help="Needed for a build of your own.")
    ] = None,
    port: Annotated[
        str | None,
        typer.Option("--port", "-p", metavar="PORT", help="An ESP32's. By default, the one on USB."),
    ] = None,
    erase: Annotated[
        bool, typer.Option("--erase", help="Erase all flash first, the filesystem included.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the commands, and run none.")] = False,
) -> None:
    """Write a firmware image to a board, and keep the board's files.

    Example:
      arenite flash --port /dev/ttyUSB0
    """
    from arenite_host.firmware import flash, flash_commands

    if dry_run:
        for command in flash_commands(folder, board, port, erase):
            say(shlex.join(command))
    else:
        flash(folder, board, port, erase)
        say(
            "Flashed, and erased the filesystem." if erase else "Flashed. The board's files are as they were."
        )


def _next_command(made: "Firmware", folder: Path, has_main: bool) -> str:
    if not made.images:
        manifest = f"FROZEN_MANIFEST={made.manifest.absolute()}"
        port = ["-C", f"ports/{made.port}", f"BOARD={made.board}"] if made.port else []
        return shlex.join(["make", *port, manifest])
    if made.port:
        return shlex.join(["arenite", "flash", *([] if folder == _FOLDER else [str(folder)])])
    image = made.images[0].absolute()
    if image.suffix:
        return shlex.join(["arenite", "emulate", "--target", made.board, "--image", str(image)])
    return shlex.join([str(image), *(["-m", "main"] if has_main else [])])
