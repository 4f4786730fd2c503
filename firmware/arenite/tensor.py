"""An input or an output. All but its data is worked out from its record when it is first asked for."""

import struct

import arenite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .interpreter import Interpreter


class Tensor:
    """Has name, shape, size, dtype, scale and zero_point, and set(), values(), argmax() and top()."""

    def __init__(self, net: "Interpreter", index: int) -> None:
        self.net = net
        self.index = index
        # `records.RECORD`, which would take heap to import.
        offset, nbytes, _, _, _, _, stamp_at = struct.unpack_from("<IIIBBHI", net.model.RECORDS, 20 * index)
        self.stored = net.arena.memory[offset : offset + nbytes]
        self._stamp = net.arena.memory[stamp_at : stamp_at + 8] if stamp_at else None

    @property
    def data(self) -> memoryview:
        """The stored bytes, inside the arena: an input's to write, an output's to read."""
        if self.net.guard is not None:
            self.net.guard.fetch(self.index)
        if self._stamp and self._stamp != arenite.layout.STAMP and self.net.has_run:
            raise self.net.watch().stale(self.index)
        return self.stored

    @data.setter
    def data(self, stored: "Any") -> None:
        self.data[:] = stored

    def __getattr__(self, name: str) -> "Any":
        if name in ("set", "values", "argmax", "top"):
            found = getattr(arenite.values.Values(self), name)
        else:
            found = arenite.records.describe(self.net.model.RECORDS, self.index).get(name)
            if found is None:
                raise AttributeError(f"a tensor has no {name}")
        setattr(self, name, found)
        return found
