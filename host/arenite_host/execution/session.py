"""A build on a device, with the harness that drives it."""

import base64
import platform
import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from arenite_host.compiler import Build
from arenite_host.device import Device, DeviceError, RemoteBoard, open_device, start_emulator
from arenite_host.device.boards import UNIX_TARGETS
from arenite_host.device.connection import connect
from arenite_host.device.emulator import DEFAULT_DISK_BYTES
from arenite_host.device.identity import identify
from arenite_host.emit.mpy import compile_module
from arenite_host.errors import AreniteError
from arenite_host.output import write_files

Invocations = Sequence[Sequence[np.ndarray]]  # for each invocation, an array for each of the model's inputs

TIMEOUT_S = 3600  # bytecode on a small board takes minutes for one invocation
_SPARE_HEAP_BYTES = 100 << 10
_HARNESS = "arenite_harness"

# Whatever boot.py has imported must not stand in for what is in the folder.
_IN_FOLDER = """
import os, sys
_before = os.getcwd()
os.chdir({folder!r})
sys.path.insert(0, os.getcwd())
for _name in list(sys.modules):
    if _name.split(".")[0] in {modules!r}:
        del sys.modules[_name]
try:
    exec({script!r})
finally:
    os.chdir(_before)
"""
_REMOVE = """
import os
def remove(path):
    for name, kind, *_ in list(os.ilistdir(path)):
        (remove if kind == 0x4000 else os.remove)(path + "/" + name)
    os.rmdir(path)
if {folder!r} in os.listdir():
    remove({folder!r})
"""


def local_target() -> str:
    """The fastest target that this machine's unix port runs."""
    return "unix" if platform.machine().lower() in ("x86_64", "amd64") else "portable"


def choose_target(target: str | None, port: str | None) -> str:
    """The target that was asked for, or else the best for the board on `port`, or for this machine."""
    if not port:
        return target or local_target()
    with connect(port) as line:
        return identify(line).choose(target)


def describe_place(build: Build, port: str | None) -> str:
    if port:
        return f"the board on {port}"
    return "the unix port" if build.target.name in UNIX_TARGETS else f"an emulated {build.target.name}"


def pack_inputs(build: Build, invocations: Invocations) -> bytes:
    """The file `inputs`, as the harness reads it."""
    program = build.plan.pieces.program
    needed = [f"{tensor.dtype}{list(tensor.shape)}" for tensor in program.inputs]
    for inputs in invocations:
        given = [
            f"{x.dtype}{list(x.shape)}" if isinstance(x, np.ndarray) else type(x).__name__ for x in inputs
        ]
        if given != needed:
            raise AreniteError(
                f"{build.model.name} takes {', '.join(needed)}, but was given {', '.join(given)}."
                " Give a list with an array for each input, for each invocation."
            )
    fed = bool(program.fed_row_bytes)
    return b"".join(x.tobytes() for inputs in invocations for x in (*inputs[fed:], *inputs[:fed]))


@dataclass(frozen=True)
class Session:
    build: Build
    device: Device
    folder: str = ""  # of its own, on a board that has the user's files

    def put(self, files: Mapping[str, bytes]) -> None:
        with tempfile.TemporaryDirectory(prefix="arenite-") as scratch:
            write_files(Path(scratch, self.folder), files)
            self.device.put(Path(scratch))

    def execute(self, script: str) -> str:
        if self.folder:
            modules = ("arenite", self.build.name, f"{self.build.name}_code")
            script = _IN_FOLDER.format(folder=self.folder, modules=modules, script=script)
        try:
            return self.device.execute(script, TIMEOUT_S)
        except DeviceError as error:
            if "MemoryError" not in str(error):
                raise
            raise DeviceError(
                f"{error}\nThe board's heap is too small for {self.build.model.name}."
                " Try --weights stream, --feed-rows or a lower --ram."
            ) from None

    def call(self, function: str, arguments: str) -> bytes:
        """What a function of the harness sends."""
        printed = self.execute(harness_call(self.build, function, arguments))
        return b"".join(map(base64.b64decode, printed.split()))


def harness_call(build: Build, function: str, arguments: str) -> str:
    return f"import {_HARNESS}\n{_HARNESS}.{function}(__import__({build.name!r}), {arguments})"


@contextmanager
def open_session(
    build: Build, files: Mapping[str, bytes], port: str | None = None, frozen: bool = False
) -> Iterator[Session]:
    """On the board at `port`, or else on the unix port or the emulated board of the build's target."""
    if port:
        if frozen:
            raise AreniteError("--frozen needs a firmware of its own, so it does not go with --port.")
        with _on_board(build, files, port) as session:
            yield session
        return
    with staged(build, files, frozen) as folders:
        if build.target.name in UNIX_TARGETS:
            with open_device(build.target.name, **folders) as device:
                yield Session(build, device)
            return
        # LittleFS rounds every file up, and keeps a file until its replacement is whole.
        disk_bytes = max(DEFAULT_DISK_BYTES, 2 * (build.flash_bytes + sum(map(len, files.values()))))
        sizes: dict = {"heap_bytes": heap_for(build), "disk_bytes": disk_bytes}
        with start_emulator(build.target.name, **sizes, **folders) as board:
            yield Session(build, board)


def heap_for(build: Build) -> int:
    """Importing a module takes its size twice over for a moment."""
    return (build.arena_bytes + 2 * build.flash_bytes + _SPARE_HEAP_BYTES) // 16 * 16


@contextmanager
def staged(build: Build, files: Mapping[str, bytes], frozen: bool) -> Iterator[dict]:
    """Folders with a device's disk and frozen modules, by the names that devices take them under."""
    modules = {name: data for name, data in build.files.items() if frozen and name.endswith(".mpy")}
    on_disk = {name: data for name, data in _with_build(build, files).items() if name not in modules}
    with tempfile.TemporaryDirectory(prefix="arenite-") as scratch:
        disk, firmware = Path(scratch, "disk"), Path(scratch, "firmware")
        write_files(disk, on_disk)
        write_files(firmware, modules)
        yield {"files": disk, "frozen": firmware if frozen else None}


@contextmanager
def _on_board(build: Build, files: Mapping[str, bytes], port: str) -> Iterator[Session]:
    session = Session(build, RemoteBoard(port), f"arenite-{secrets.token_hex(4)}")
    everything = _with_build(build, files)
    free = int(session.device.execute("import os; s = os.statvfs(os.getcwd()); print(s[0] * s[3])"))
    if free < (needed := sum(map(len, everything.values()))):
        raise DeviceError(
            f"The board on {port} has {free:,} bytes free on its filesystem, and {build.model.name} with its"
            f" inputs takes {needed:,}. Make room, or freeze the model with `arenite firmware`."
        )
    try:
        session.put(everything)
        yield session
    finally:
        try:
            session.device.execute(_REMOVE.format(folder=session.folder))
        except DeviceError as error:
            raise DeviceError(
                f"{error}\nThe folder {session.folder} may be left on it. Delete that."
            ) from None


def _with_build(build: Build, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {**build.files, f"{_HARNESS}.mpy": _harness(), **files}


@cache
def _harness() -> bytes:
    source = Path(__file__).parent / "on_board" / "harness.py"
    return compile_module(source.read_text(encoding="utf-8"), f"{_HARNESS}.py")
