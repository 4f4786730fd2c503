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
        offset, nbytes = struct.unpack_from("<II", net.model.RECORDS, 16 * index)
        fed = index == 0 and net.model.ROW_BYTES
        self.stored = None if fed else net.arena.memory[offset : offset + nbytes]

    @property
    def data(self) -> memoryview:
        """The stored bytes, inside the arena: an input's to write, an output's to read."""
        if self.stored is None:
            raise arenite.StaleError(
                "this input is fed by rows and is never whole. Call feed(), not invoke()"
            )
        if self.net.guard:
            self.net.guard.fetch(self.index)
        return self.stored

    def __getattr__(self, name: str) -> "Any":
        if name in ("set", "values", "argmax", "top"):
            from .values import Values

            found = getattr(Values(self), name)
        else:
            from .records import describe

            view = describe(self.net.model.RECORDS, self.index)
            if name not in view:
                raise AttributeError(f"a tensor has no {name}")
            found = view[name]
        setattr(self, name, found)
        return found
