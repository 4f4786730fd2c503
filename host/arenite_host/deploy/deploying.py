"""The stages of a deploy, in their order. Nothing is written until all is known to fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import PurePosixPath
from typing import Protocol

from arenite_host.compiler import Build
from arenite_host.device import DeviceError
from arenite_host.device.connection import Connection, connect
from arenite_host.device.remote import find_port
from arenite_host.emit.runtime import runtime_files
from arenite_host.errors import ModelError
from arenite_host.model.graph import Model
from arenite_host.naming import module_names, renaming
from arenite_host.options import Options
from arenite_host.targets import find_target

from . import on_board, romfs
from .checking import Check, check
from .copying import Transfer, disable
from .fitting import Fitter, Placed
from .survey import RUNTIME_ENTRY, Survey, require_runtime, survey


class Progress(Protocol):
    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None: ...


@dataclass(frozen=True)
class Deployed:
    build: Build
    weights: str  # "heap", "stream" or "romfs"
    heap_bytes: int  # about, with the runtime
    check: Check | None


@dataclass(frozen=True)
class Deployment:
    port: str
    board: Survey
    models: list[Deployed]
    together: bool  # the heap holds them all at once
    copied_bytes: int
    unchanged_files: int
    notes: list[str]

    @property
    def ok(self) -> bool:
        return all(model.check.ok for model in self.models if model.check)


def deploy(
    models: Sequence[Model],
    port: str | None = None,
    *,
    name: str | None = None,
    target: str | None = None,
    options: Options | None = None,
    use_romfs: bool = True,
    run_check: bool = True,
    progress: Progress = lambda stage, done=0, total=0: None,
) -> Deployment:
    """Weights stay whole where they fit and stream where they do not, unless `options` say file or stream."""
    module_names([model.name for model in models], name)
    port = port or find_port()
    with connect(port) as line:
        progress("Looking at the board")
        board = survey(line)
        names = module_names([model.name for model in models], name, board.taken)
        rom = romfs.find_partition(line) if use_romfs else romfs.Partition()
        rom_kept = _still_in_rom(line, board, rom, names)
        fitter = Fitter(line, board, board.identity.choose(target), options or Options(), progress)
        placed, together = fitter.fit(dict(zip(names, models, strict=True)), rom, list(rom_kept.values()))
        for own in placed if board.own_runtime else ():
            require_runtime(line, board, own.build.model.name, own.build.files)

        line.reset()
        in_rom = {f"{x.build.name}.bin": x.build.constants.data for x in placed if x.in_rom}
        transfer = Transfer(line, board, _groups(placed, board), list(in_rom))
        rom_bytes = (
            0 if romfs.is_current(rom, in_rom) else sum([*map(len, in_rom.values()), *rom_kept.values()])
        )
        advance = _counting(progress, transfer.size + rom_bytes)
        transfer.send(advance)
        if not romfs.is_current(rom, in_rom):
            romfs.rewrite(line, in_rom, list(rom_kept), advance)
        transfer.install()

        deployed = []
        for own in placed:
            progress(f"Checking {own.build.name} on the board")
            checked = _check(line, board, own.build) if run_check else None
            deployed.append(Deployed(own.build, own.weights, fitter.heap_bytes([own]), checked))
        line.reset()  # so that the heap is free for whoever comes next
    notes = _notes(board, rom, deployed, name)
    return Deployment(port, board, deployed, together, transfer.size + rom_bytes, transfer.unchanged, notes)


def _still_in_rom(line: Connection, board: Survey, rom: romfs.Partition, names: list[str]) -> dict[str, int]:
    """The size of each file there that belongs to a model which this deploy leaves alone."""
    if not rom.files:
        return {}
    library = {name for name, _ in line.call(on_board.listing, board.library or "/")}
    stems = {name.removesuffix(".bin"): size for name, size, _ in rom.files}
    return {
        f"{stem}.bin": size
        for stem, size in stems.items()
        if stem not in names and f"{stem}.mpy" in library and f"{stem}.bin" not in library
    }


def _groups(placed: list[Placed], board: Survey) -> dict[str, dict[str, bytes]]:
    runtime = {
        path: data for x in placed for path, data in x.build.files.items() if path.startswith("arenite/")
    }
    groups = {} if board.own_runtime else {RUNTIME_ENTRY: _earlier_runtime(placed[0].build, board) | runtime}
    for own in placed:
        files = own.build.modules.files.items()
        groups[f"{own.build.name}.mpy"] = {k: v for k, v in files if not (own.in_rom and k.endswith(".bin"))}
    return groups


def _earlier_runtime(build: Build, board: Survey) -> dict[str, bytes]:
    """Today's version of the parts that other models brought, so that no two versions mix."""
    paths = map(PurePosixPath, board.owned)
    kernels = [
        x.stem
        for x in paths
        if x.parent.name == "kernels" and x.stem.isidentifier() and find_spec(f"arenite.kernels.{x.stem}")
    ]
    files = runtime_files(find_target("portable"), kernels) if kernels else {}
    files |= runtime_files(build.target) if board.owned else {}
    return {path: data for path, data in files.items() if path in board.owned}


def _counting(progress: Progress, total: int) -> Callable[[int], None]:
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done = min(done + size, total)
        progress("Copying", done, total)

    return advance


def _check(line: Connection, board: Survey, build: Build) -> Check | None:
    try:
        checked = check(line, build)
    except ModelError:  # no reference can run it
        return None
    except DeviceError as error:
        if "MemoryError" in str(error):
            remedy = "Deploy it with --weights stream or --feed-rows."
        elif board.own_runtime:
            remedy = f"The board imports its own runtime, from {board.own_runtime}. {board.runtime_remedy}"
        else:
            remedy = "Reset the board and deploy again."
        raise DeviceError(f"{error}\n{build.name} was copied, but did not run. {remedy}") from None
    if not checked.ok:
        disable(line, board, [f"{build.name}.mpy"], "it gave wrong results when it was deployed")
    return checked


def _notes(board: Survey, rom: romfs.Partition, deployed: list[Deployed], name: str | None) -> list[str]:
    notes = []
    if board.identity.targets == ("portable",):
        notes.append(
            "This firmware cannot load Arenite's machine code, so the target is portable: the same results from"
            " bytecode, hundreds of times more slowly."
        )
    if board.own_runtime:
        notes.append(
            f"The board has its own copy of the runtime, in {board.own_runtime}, which is used as it is."
        )
    if rom.is_users:
        notes.append("The board's ROMFS holds other files, so it is left as it is.")
    for build in (own.build for own in deployed):
        if not name and (renamed := renaming(build.model.name, build.name)):
            notes.append(renamed)
    return notes
