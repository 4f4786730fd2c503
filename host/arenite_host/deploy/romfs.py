"""Weights in a board's ROMFS partition, where they are used in place.

Only weights go there. They are checked against their checksum when a model loads, so a write that is cut off
does no harm, and machine code would be copied to RAM in any case.
"""

import zlib
from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from arenite.layout import ALIGNMENT, align_up
from arenite_host.device import DeviceError
from arenite_host.device.connection import Connection

from . import on_board

_MAGIC = b"\xd2\xcd\x31"
_PADDING, _DATA, _FILE = b"\1", b"\2", b"\5"
_NUMBER_BYTES = 4
_MARK = b"arenite 1"  # in a first record of padding: deploying wrote this image, and may write it again
_WRITE_BYTES = 4096  # mpremote pads an image to this
_FILE_OVERHEAD_BYTES = 80


@dataclass(frozen=True)
class Partition:
    size: int = 0  # 0 where there is none to use
    is_users: bool = False
    files: tuple[tuple[str, int, int], ...] = ()  # name, size and CRC-32

    def holds(self, sizes: list[int]) -> bool:
        needed = len(image({})) + sum(size + _FILE_OVERHEAD_BYTES for size in sizes)
        return align_up(needed, _WRITE_BYTES) <= self.size


def find_partition(line: Connection) -> Partition:
    for size, start in line.call(on_board.rom_partition):
        if start.startswith(_MAGIC) and start[len(_MAGIC) + _NUMBER_BYTES :].startswith(_marker()):
            return Partition(size, files=tuple(line.call(on_board.rom_files)))
        is_empty = set(start) in ({0}, {0xFF}) or start.startswith(_MAGIC + b"\0")
        return Partition(size) if is_empty else Partition(is_users=True)
    return Partition()


def is_current(partition: Partition, files: Mapping[str, bytes]) -> bool:
    return {(name, len(data), zlib.crc32(data)) for name, data in files.items()} <= set(partition.files)


def rewrite(
    line: Connection, files: Mapping[str, bytes], kept: list[str], advance: Callable[[int], None]
) -> None:
    """The partition is written as a whole, so the files that it keeps are fetched first."""
    files = {**{name: b"".join(map(b64decode, line.call(on_board.rom_file, name))) for name in kept}, **files}
    line.write_romfs(image(files), advance)
    if not is_current(find_partition(line), files):
        raise DeviceError("The board's ROMFS did not take what was written. Deploy again with --no-romfs.")


def image(files: Mapping[str, bytes]) -> bytes:
    """In the format of MicroPython's extmod/vfs_rom.c. mpremote's writer cannot align a file's data."""
    start = len(_MAGIC) + _NUMBER_BYTES
    body = _marker()
    for name, data in files.items():
        named = _number(len(name)) + name.encode() + _DATA
        before = start + len(body) + len(_FILE) + _NUMBER_BYTES + len(named)
        record = named + _number(len(data), _NUMBER_BYTES + -before % ALIGNMENT) + data
        body += _FILE + _number(len(record)) + record
    if (start + len(body)) % 2:  # the whole must have an even length
        body += _PADDING + _number(0)
    return _MAGIC + _number(len(body)) + body


def _marker() -> bytes:
    return _PADDING + _number(len(_MARK)) + _MARK


def _number(value: int, length: int = _NUMBER_BYTES) -> bytes:
    """Seven bits a byte, the highest first. Leading zeros are allowed."""
    return bytes(value >> 7 * place & 0x7F | (0x80 if place else 0) for place in reversed(range(length)))
