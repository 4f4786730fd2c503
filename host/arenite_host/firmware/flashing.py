"""Writes a board's images with its vendor's tool. Only `erase` reaches the filesystem."""

import shutil
import subprocess
import sys
from pathlib import Path

from arenite_host.catalog import Board, find_board
from arenite_host.device import DeviceError
from arenite_host.device.boards import CHIPS, UNIX_TARGETS
from arenite_host.device.remote import find_port
from arenite_host.errors import AreniteError

from .record import read_record

_DFU_DEVICE = "0483:df11"  # an STM32's own bootloader
_PACKAGES = {"dfu-util": ("dfu-util", "dfu-util"), "st-flash": ("stlink-tools", "stlink")}  # apt, Homebrew
_ADVICE = {
    "esptool": "Close any program that uses the port. On some boards, hold BOOT while pressing RESET.",
    "dfu-util": "Put the board in DFU mode first: `mpremote bootloader`, or reset it with BOOT0 high.",
    "st-flash": "Check that the board's ST-Link socket is plugged in, and that no debugger holds it.",
}


def flash(folder: Path, board_name: str | None = None, port: str | None = None, erase: bool = False) -> None:
    commands = flash_commands(folder, board_name, port, erase)
    tool = _board_of(folder, board_name).flashing.tool
    if tool in _PACKAGES and not shutil.which(tool):
        apt, brew = _PACKAGES[tool]
        raise DeviceError(
            f"{tool} is not on PATH. Install it: `apt-get install {apt}`, or `brew install {brew}`."
        )
    for command in commands:
        if subprocess.run(command).returncode:
            raise DeviceError(f"{tool} failed, as it says above. {_ADVICE[tool]} Then flash again.")


def flash_commands(
    folder: Path, board_name: str | None = None, port: str | None = None, erase: bool = False
) -> list[list[str]]:
    """`folder` is one that `arenite firmware` wrote or, with `board_name`, the build folder of a port."""
    board = _board_of(folder, board_name)
    images = [
        (hex(address), _image(folder / name, address, board, erase))
        for name, address in board.flashing.images.items()
    ]
    if board.flashing.tool == "esptool":
        esptool = [
            sys.executable,
            "-m",
            "esptool",
            "--chip",
            board.flashing.chip,
            "--port",
            port or find_port(),
        ]
        pairs = [word for pair in images for word in pair]
        return [[*esptool, "--baud", "460800", "write-flash", *["--erase-all"] * erase, *pairs]]
    if port:
        raise AreniteError(f"{board.flashing.tool} finds {board.name} on USB by itself. Leave out --port.")
    if board.flashing.tool == "dfu-util":
        words = [[address] for address, _ in images]
        words[0] += ["mass-erase", "force"] * erase
        words[-1] += ["leave"]
        return [
            [
                "dfu-util",
                "--device",
                _DFU_DEVICE,
                "--alt",
                "0",
                "--dfuse-address",
                ":".join(own),
                "--download",
                path,
            ]
            for own, (_, path) in zip(words, images, strict=True)
        ]
    # Under reset, it does not matter that MicroPython sleeps, or that half of a firmware is running.
    st_flash = ["st-flash", "--connect-under-reset"]
    writes = [[*st_flash, "write", path, address] for address, path in images]
    writes[-1].insert(1, "--reset")
    return [*[[*st_flash, "erase"]] * erase, *writes]


def _board_of(folder: Path, board_name: str | None) -> Board:
    if not (record := read_record(folder)):
        if not board_name:
            raise AreniteError(
                f"{folder} holds no firmware from Arenite. Run `arenite firmware` first, or give the folder of"
                " your own build and --board."
            )
        return find_board(board_name)
    built, images = record
    if built in (*CHIPS, *UNIX_TARGETS):
        how = (
            f"`arenite emulate --target {built} --image {folder / 'firmware.elf'}`"
            if built in CHIPS
            else folder / "micropython"
        )
        raise AreniteError(f"{folder} is for {built}, which has no flash to write. Run {how}.")
    if board_name and board_name.upper() != built:
        raise AreniteError(f"{folder} is for {built}. Run `arenite firmware --board {board_name}` first.")
    if not images:
        raise AreniteError(
            f"{folder} has only a manifest. Give the folder of your own build, and --board {built}."
        )
    return find_board(built)


def _image(path: Path, address: int, board: Board, erase: bool) -> str:
    if not path.is_file() or not (size := path.stat().st_size):
        raise AreniteError(
            f"{path} is missing or empty, and {board.name} needs it. Build the firmware again."
        )
    start = board.flashing.disk_address
    if address <= start < address + size and not erase:
        raise AreniteError(
            f"{path} has {size:,} bytes, and {board.name}'s filesystem starts after {start - address:,}."
            " Copy your files off the board, then flash with --erase."
        )
    return str(path.absolute())
