"""Reads the folders of boards/."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import arenite_boards

from arenite_host.errors import AreniteError


@dataclass(frozen=True)
class Flashing:
    tool: str
    images: dict[str, int]  # the address of each file that the port's build leaves
    disk_address: int  # where the filesystem starts
    chip: str = ""  # as esptool names it


@dataclass(frozen=True)
class Board:
    """Figures are read from MicroPython's linker scripts and partition tables, or `estimated`."""

    name: str  # MicroPython's
    title: str
    port: str
    target: str
    romfs: bool
    heap_bytes: int  # free, after start-up
    block_bytes: int  # the most that one object can take
    text_bytes: int  # flash for the firmware, with all that is frozen in it
    stock_bytes: int  # of which stock firmware takes this much
    disk_bytes: int
    estimated: list[str]
    flashing: Flashing
    manifest: Path

    @property
    def frozen_bytes(self) -> int:
        """Flash that is left for frozen modules."""
        return self.text_bytes - self.stock_bytes


@cache
def all_boards() -> tuple[Board, ...]:
    return tuple(map(_read, sorted(Path(arenite_boards.__file__).parent.glob("*/board.toml"))))


def find_board(name: str) -> Board:
    for board in all_boards():
        if board.name == name.upper():
            return board
    raise AreniteError(
        f"there is no board {name!r}. Choose one of {', '.join(b.name for b in all_boards())}."
    )


def _read(path: Path) -> Board:
    facts = tomllib.loads(path.read_text(encoding="utf-8"))
    flashing = Flashing(**facts.pop("flashing"))
    return Board(name=path.parent.name, flashing=flashing, manifest=path.with_name("manifest.py"), **facts)
