"""The full view of an input or an output, built from its record when it is asked for."""

import struct

from .errors import StaleError
from .layout import DETAILS, DETAILS_BYTES, FED, TYPES, read_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .interpreter import Interpreter


class Tensor:
    def __init__(self, interpreter: "Interpreter", index: int) -> None:
        records = interpreter.model.RECORDS
        offset, nbytes, flags, type_number, self.shape, details = read_record(records, index)
        self.dtype = TYPES[type_number][0]
        self.scale, self.zero_point, _ = struct.unpack_from(DETAILS, records, details)
        self._guard = interpreter.guard
        self._records = records
        self._index = index
        self._data = None if flags & FED else interpreter.arena.memory[offset : offset + nbytes]

    @property
    def name(self) -> str:
        details = read_record(self._records, self._index)[-1]
        start = details + DETAILS_BYTES
        return str(
            self._records[start : start + struct.unpack_from(DETAILS, self._records, details)[-1]], "utf-8"
        )

    @property
    def data(self) -> memoryview:
        """The stored bytes, inside the arena."""
        if self._data is None:
            raise StaleError("this input is fed by rows and is never whole. Call feed(), not invoke()")
        self._guard.fetch(self._index)
        return self._data
