"""Copies files into a board's library, so that a cut at any point leaves each module whole or refusing.

Files arrive under numbers, in a folder of their own. Then the file that Python imports first, of the runtime
or of a model, is swapped for one that raises; the others move in; and it comes last. On a disk with no room
for both versions, it is swapped at the start, and the old files go.
"""

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath

from arenite_host.device import DeviceError
from arenite_host.device.connection import PIECE_BYTES, Connection, pieces
from arenite_host.emit.mpy import compile_module

from . import on_board
from .survey import LEDGER, OWN_FOLDER, Survey

CUT_OFF = "`arenite deploy` did not finish. Run it again"
_MAKE_ROOM = "Delete files with `mpremote rm`, or freeze the model with `arenite firmware`."
_ENOSPC = 28
_SPARE_BLOCKS = 4  # for the ledger, a refusing module and the filesystem's own records
_FOLDER_BLOCKS = 2  # in LittleFS


class Transfer:
    """`groups` maps the file of each that is imported first to all its files. `unwanted` paths are removed."""

    def __init__(
        self,
        line: Connection,
        board: Survey,
        groups: Mapping[str, Mapping[str, bytes]],
        unwanted: Sequence[str],
    ) -> None:
        self._line = line
        self._board = board
        self._staging = f"{board.library}/{OWN_FOLDER}"
        wanted = {path: data for files in groups.values() for path, data in files.items()}
        found = line.call(on_board.checksums, board.library, sorted(board.owned & {*wanted, *unwanted}))
        same = {path for path, *sums in found if path in wanted and sums == _sums(wanted[path])}
        self._entries = [entry for entry, files in groups.items() if not files.keys() <= same]
        order = [*(path for path in wanted if path not in same and path not in groups), *self._entries]
        self.files = {path: wanted[path] for path in order}
        self.unchanged = len(wanted) - len(order)
        self._old = {path: size for path, size, _ in found if path not in same and path not in groups}
        self._leftovers = {
            name: size for name, size in line.call(on_board.listing, self._staging) if name != LEDGER
        }

        self._folders = sorted({str(folder) for path in order for folder in PurePosixPath(path).parents[:-1]})
        new_folders = [x for x in self._folders if not any(path.startswith(f"{x}/") for path in board.owned)]
        blocks = _SPARE_BLOCKS + _FOLDER_BLOCKS * (len(new_folders) + (0 if board.owned else 2))
        needed = blocks * board.disk_block_bytes + sum(
            self._on_disk(len(data)) for data in self.files.values()
        )
        free = board.disk_bytes + self._freed_by(self._leftovers)
        self._keeps_old = needed <= free
        if self.files and needed > (free := free + self._freed_by(self._old)):
            raise DeviceError(
                f"The board's disk is too full: this takes {needed:,} bytes there, and {free:,} are free."
                f" {_MAKE_ROOM}"
            )

    @property
    def size(self) -> int:
        return sum(map(len, self.files.values()))

    def send(self, advance: Callable[[int], None]) -> None:
        """Where there is room, this leaves the old files as they are."""
        try:
            if self.files:
                self._send(advance)
        except DeviceError as error:
            if not re.search(f"OSError: .*(ENOSPC|{_ENOSPC})", str(error)):
                raise
            raise DeviceError(f"The board's disk filled up during the copy. {_MAKE_ROOM}") from None

    def _send(self, advance: Callable[[int], None]) -> None:
        line, library = self._line, self._board.library
        line.call(on_board.make_folders, [library or "/", self._staging])
        line.call(on_board.remove, self._staging, list(self._leftovers))
        if new := [path for path in self.files if path not in self._board.owned]:
            line.call(on_board.append, f"{self._staging}/{LEDGER}", "".join(f"\n{path}" for path in new))
        if not self._keeps_old:
            self._retire()
        piece_bytes = min(PIECE_BYTES, self._board.block_bytes // 8)
        line.run("from binascii import a2b_base64")
        for number, data in enumerate(self.files.values()):
            line.run(f"file = open({f'{self._staging}/{number}'!r}, 'wb')")
            for size, piece in pieces(data, piece_bytes):
                line.run(f"file.write({piece})")
                advance(size)
            line.run("file.close()")
        arrived = line.call(on_board.checksums, self._staging, [str(n) for n in range(len(self.files))])
        if [sums for _, *sums in arrived] != [_sums(data) for data in self.files.values()]:
            raise DeviceError(
                "The files were damaged on their way to the board. Check its cable and its disk."
            )

    def install(self) -> None:
        if self._keeps_old or not self.files:
            self._retire()
        if self.files:
            self._line.call(on_board.move, self._staging, self._board.library, list(self.files))

    def _retire(self) -> None:
        library = self._board.library
        self._line.call(on_board.make_folders, [f"{library}/{folder}" for folder in self._folders])
        disable(self._line, self._board, self._entries[::-1], CUT_OFF)
        self._line.call(on_board.remove, library, list(self._old))

    def _on_disk(self, size: int) -> int:
        """LittleFS keeps two pointers in a block, on average."""
        block = self._board.disk_block_bytes
        return -(-size // (block - 8)) * block

    def _freed_by(self, sizes: Mapping[str, int]) -> int:
        """Small files may have no block of their own."""
        block = self._board.disk_block_bytes
        return sum(-(-size // block) * block for size in sizes.values() if size > 512)


def disable(line: Connection, board: Survey, paths: Sequence[str], reason: str) -> None:
    """Importing these modules then raises, with the reason."""
    refusing = compile_module(f"raise ImportError(__name__ + {f': {reason}'!r})", "deploy")
    spare = f"{board.library}/{OWN_FOLDER}/refusing"
    line.call(on_board.replace, spare, [f"{board.library}/{path}" for path in paths], refusing)


def _sums(data: bytes) -> list[int]:
    return [len(data), zlib.crc32(data)]
