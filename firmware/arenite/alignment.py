"""For chips that fault on unaligned words. Frozen bytes and a caller's buffer may start anywhere."""

import uctypes

from .errors import ModelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def aligned(constants: memoryview, model: "Any") -> memoryview:
    """The same bytes: where they are if that will do, else on the heap."""
    if uctypes.addressof(constants) % model.CONSTANT_ALIGNMENT == 0:
        return constants
    try:
        return memoryview(bytearray(constants))
    except MemoryError:
        raise ModelError(
            f"{model.__name__}: {len(constants)} bytes of constants are not aligned to {model.CONSTANT_ALIGNMENT},"
            " and too large to copy. Freeze the model with `arenite firmware`, or compile with --weights stream"
        )
