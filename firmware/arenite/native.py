"""Finds the code of the kernels that the runtime itself calls."""

from . import chip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The jobs of kernels/edges.py.
QUANTIZE, DEQUANTIZE, ARGMAX = 0, 1, 2

# The jobs of kernels/pixels.py, and its pixel formats.
ADD_ROW, WRITE_ROW = 0, 1
GREY, RGB888, RGB565_BE, RGB565_LE = 0, 1, 2, 3


def kernel(name: str) -> "Callable":
    """The `run` of `kernels/<name>.py`: as machine code, if the host has put this board's beside the runtime."""
    try:
        compiled = __import__(f"arenite.{name}_code", None, None, ["run"])
        if compiled.TARGET in chip.targets():
            return compiled.run
    except (ImportError, ValueError):  # the second is MicroPython's for another architecture
        pass
    return __import__(f"arenite.kernels.{name}", None, None, ["run"]).run


def byte_view(buffer: "Any") -> memoryview:
    """Machine code counts a view's start in bytes, so one of wider elements would mislead it."""
    view = memoryview(buffer)
    if len(bytes(view[:1])) > 1:
        raise TypeError(
            "expected a bytearray, bytes or a memoryview of those, not an array of wider elements"
        )
    return view
