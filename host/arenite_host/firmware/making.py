"""From models to a folder with their frozen modules, a manifest and an image."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from arenite_host.catalog import Board, all_boards
from arenite_host.catalog.fit import Sizes, frozen_needs, shortages
from arenite_host.compiler import Build, compile_model
from arenite_host.device import build_image
from arenite_host.device.boards import CHIPS, UNIX_TARGETS
from arenite_host.device.build import STOCK_MANIFEST
from arenite_host.emit.runtime import runtime_files
from arenite_host.errors import AreniteError
from arenite_host.execution.session import local_target
from arenite_host.model.graph import Model
from arenite_host.naming import module_names, renaming
from arenite_host.options import Options, Weights
from arenite_host.output import write_files
from arenite_host.targets import find_target, spelled

from .manifest import HEADING, MANIFEST, manifest_files, program_modules, top_name
from .ports import build_images, require_toolchain
from .record import read_record, record_file


@dataclass(frozen=True)
class Firmware:
    board: str
    port: str | None  # MicroPython's, of a real board
    builds: list[Build]
    manifest: Path
    images: list[Path]
    frozen_bytes: int
    warnings: list[str]
    notes: list[str]


def make_firmware(
    models: Sequence[Model],
    board_name: str,
    folder: Path,
    *,
    name: str | None = None,
    main: Path | None = None,
    others: Sequence[Path] = (),
    options: Options | None = None,
    manifest_only: bool = False,
    progress: Callable[[str], None] = lambda stage: None,
) -> Firmware:
    """`board_name` is a real board's, an emulated target or unix. A failure leaves `folder` as it was."""
    options = options or Options()
    board, target = _find(board_name)
    if options.weights != Weights.MODULE:
        raise AreniteError(f"frozen weights are used in place, so leave out --weights {options.weights}.")
    _require_free(folder)
    if board and not manifest_only:
        require_toolchain(board)
    modules = program_modules(main, others, find_target(target).mpy_architecture)
    names = module_names([model.name for model in models], name, map(top_name, modules))
    notes = [] if name else _renamings(models, names, modules if main else {})
    # All of it, since it also serves models that are deployed later.
    modules |= runtime_files(find_target(target))
    builds = []
    for model, own_name in zip(models, names, strict=True):
        progress(f"Compiling {model.name}")
        builds.append(compile_model(model, target, own_name, options))
        modules |= builds[-1].files
    frozen_bytes = sum(map(len, modules.values()))
    warnings = _judge(board, builds, frozen_bytes) if board else []

    files = manifest_files(board.manifest if board else STOCK_MANIFEST, modules)
    progress("Building MicroPython")
    images = {} if manifest_only else _images(board, target, files)
    board_name = board.name if board else spelled(board_name)
    files |= images
    if not read_record(folder) and (there := next((x for x in files if (folder / x).exists()), None)):
        raise AreniteError(f"{folder / there} was not written by Arenite. Choose another folder with -o.")
    write_files(folder, files | record_file(board_name, list(images)))
    if target in UNIX_TARGETS and images:
        (folder / "micropython").chmod(0o755)
    paths = [folder / image for image in images]
    port = board.port if board else None
    return Firmware(board_name, port, builds, folder / MANIFEST, paths, frozen_bytes, warnings, notes)


def _renamings(models: Sequence[Model], names: list[str], program: dict[str, bytes]) -> list[str]:
    """A compiled module holds each name that it imports, with a zero after it."""
    notes = []
    for model, name in zip(models, names, strict=True):
        if renamed := renaming(model.name, name):
            if program and not any(f"{name}\0".encode() in module for module in program.values()):
                raise AreniteError(
                    f"{renamed} The program never imports {name}. Have it do so, or rename the model."
                )
            notes.append(renamed)
    return notes


def _find(name: str) -> tuple[Board | None, str]:
    """The real board of that name, if it is one, and the target."""
    if (target := spelled(name)) in (*CHIPS, *UNIX_TARGETS):
        return None, local_target() if target == "unix" else target
    for board in all_boards():
        if board.name == name.upper():
            return board, board.target
    raise AreniteError(
        f"there is no board {name!r}. Choose one of {', '.join(board.name for board in all_boards())};"
        f" an emulated {', '.join(CHIPS)}; or unix."
    )


def _require_free(folder: Path) -> None:
    """The names that get written are common ones, and may be the user's."""
    manifest = folder / MANIFEST
    if manifest.is_file() and not manifest.read_bytes().startswith(HEADING.encode()):
        raise AreniteError(f"{manifest} was not written by Arenite. Choose another folder with -o.")
    read_record(folder)


def _judge(board: Board, builds: list[Build], frozen_bytes: int) -> list[str]:
    """The size of stock firmware and the free heap are estimates, so they only warn."""
    if frozen_bytes > board.text_bytes:
        raise AreniteError(
            f"the modules take {frozen_bytes:,} bytes, and {board.name} has {board.text_bytes:,} of flash for"
            f" firmware, of which MicroPython takes about {board.stock_bytes:,}. Choose a larger board."
        )
    needs = frozen_needs(builds)
    room = Sizes(board.heap_bytes, board.block_bytes, board.frozen_bytes)
    lacking = shortages(Sizes(needs.heap, needs.block, frozen_bytes), room)
    return [f"{board.name} needs {text}, by estimate." for text in lacking]


def _images(board: Board | None, target: str, files: dict[str, bytes]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(prefix="arenite-") as scratch:
        write_files(Path(scratch), files)
        if board:
            return build_images(board, Path(scratch, MANIFEST))
        name = "micropython" if target in UNIX_TARGETS else "firmware.elf"
        return {name: build_image(target, Path(scratch, MANIFEST), Path(scratch, name)).read_bytes()}
