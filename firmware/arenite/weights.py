"""Where a model's weights come from. Every source checks their length and checksum before code sees them.

`offset` and `length` pick the weights out of something larger, such as a file with several models.
"""

from binascii import crc32
from os import stat

from .errors import ModelError
from .events import LOAD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .arena import Arena


class Source:
    def __init__(self, where: "Any", offset: int = 0, length: "int | None" = None) -> None:
        self._where = where
        self._offset = offset
        self._length = length

    def open(self, model: "Any", arena: "Arena") -> memoryview:
        """What the model's code reads."""
        if model.WINDOW_BYTES:
            raise ModelError(f"{model.__name__} was compiled with --weights stream. Pass a Stream")
        weights = self._read(model)
        self._check_sum(model, crc32(weights))
        return weights

    def _read(self, model: "Any") -> memoryview:
        raise NotImplementedError

    def _check_length(self, model: "Any", available: int) -> None:
        found = available - self._offset
        if self._length is not None:
            found = min(found, self._length)
        if self._offset < 0 or found != model.WEIGHTS_BYTES:
            raise ModelError(
                f"{model.__name__} has {model.WEIGHTS_BYTES} bytes of weights, but {self._name()} holds {found}."
                " Copy them again"
            )

    def _check_sum(self, model: "Any", checksum: int) -> None:
        if checksum != model.WEIGHTS_CRC:
            raise ModelError(f"{self._name()} is damaged, or holds another model's weights. Copy them again")

    def _name(self) -> str:
        return self._where if isinstance(self._where, str) else "the buffer"

    def _open_file(self) -> "Any":
        try:
            return open(self._where, "rb")
        except OSError:
            raise ModelError(f"the weights' file {self._where} cannot be opened. Copy it to the board")

    def _slice(self, model: "Any", whole: memoryview) -> memoryview:
        self._check_length(model, len(whole))
        return whole[self._offset : self._offset + model.WEIGHTS_BYTES]


class Buffer(Source):
    """Bytes that the caller owns and leaves unchanged, frozen ones included. They are used in place."""

    def _read(self, model: "Any") -> memoryview:
        return self._slice(model, memoryview(self._where))


class Mapped(Source):
    """A file that is used in place: in ROMFS on a board, or through mmap under CPython."""

    def _read(self, model: "Any") -> memoryview:
        with self._open_file() as file:
            if hasattr(file, "raw"):
                import mmap

                self._check_length(model, file.seek(0, 2))
                return self._slice(model, memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
            try:
                return self._slice(model, memoryview(file))
            except TypeError:
                raise ModelError(f"{self._where} is not in ROMFS, so it cannot be mapped. Pass a FileCopy")


class FileCopy(Source):
    """A file that is copied to the heap."""

    def _read(self, model: "Any") -> memoryview:
        with self._open_file() as file:
            self._check_length(model, file.seek(0, 2))
            try:
                weights = bytearray(model.WEIGHTS_BYTES)
            except MemoryError:
                raise MemoryError(
                    f"the heap has no free block of {model.WEIGHTS_BYTES} bytes for {self._where}."
                    " Compile with --weights stream"
                )
            file.seek(self._offset)
            file.readinto(weights)
        return memoryview(weights)


class Stream(Source):
    """A file that stays open, and is read on every run through a window at the top of the model's head."""

    def open(self, model: "Any", arena: "Arena") -> memoryview:
        if not model.WINDOW_BYTES:
            raise ModelError(f"{model.__name__} needs its weights whole. Compile it with --weights stream")
        self._file = self._open_file()
        self._check_length(model, self._file.seek(0, 2))
        self._check_sum(model, self._sum(model.WEIGHTS_BYTES, arena))
        window = arena.memory[model.HEAD_BYTES - model.WINDOW_BYTES : model.HEAD_BYTES]
        # Every load ends where the window does. Its view is made now, since a run must not allocate.
        self._views = {event[3]: window[-event[3] :] for event in model.code.EVENTS if event[0] == LOAD}
        return window

    def _sum(self, length: int, arena: "Arena") -> int:
        # The head may hold another model's input or output.
        chunk = (
            arena.allocate_temp(arena.free_bytes - 4)
            if arena.free_bytes >= 256
            else memoryview(bytearray(256))
        )
        checksum = 0
        try:
            self._file.seek(self._offset)
            for start in range(0, length, len(chunk)):
                part = chunk[: length - start]
                self._file.readinto(part)
                checksum = crc32(part, checksum)
        finally:
            arena.release_temp()
        return checksum

    def load(self, offset: int, size: int) -> None:
        self._file.seek(self._offset + offset)
        if self._file.readinto(self._views[size]) != size:
            raise ModelError(f"{self._where} has changed while in use. Create the Interpreter again")


def beside(model: "Any") -> Source:
    """The file that `arenite compile` wrote next to the model's module, or that `arenite deploy` put in ROMFS."""
    folder = getattr(model, "__file__", "").rpartition("/")
    path = folder[0] + folder[1] + model.WEIGHTS_FILE
    if model.WINDOW_BYTES:
        return Stream(path)
    if not _exists(path) and _exists("/rom/" + model.WEIGHTS_FILE):
        path = "/rom/" + model.WEIGHTS_FILE
    return Mapped(path) if path.startswith("/rom/") else FileCopy(path)


def _exists(path: str) -> bool:
    try:
        return bool(stat(path))
    except OSError:
        return False
