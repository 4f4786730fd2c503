"""Finds the code of the kernels that the runtime itself calls."""

from .chip import TARGETS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The jobs of kernels/edges.py, and the `records.TYPES` that it takes.
QUANTIZE, DEQUANTIZE, ARGMAX = 0, 1, 2
INT8, UINT8, INT16, FLOAT32 = 0, 1, 2, 8

# The pixel formats of kernels/pixels.py.
GREY, RGB888, RGB565_BE, RGB565_LE = 0, 1, 2, 3


def kernel(name: str) -> "Callable":
    """The `run` of `kernels/<name>.py`: as machine code, if the host has put this board's beside the runtime."""
    try:
        compiled = __import__(f"arenite.{name}_code", None, None, ["run"])
        if compiled.TARGET in TARGETS:
            return compiled.run
    except (ImportError, ValueError):  # the second is MicroPython's for another architecture
        pass
    return __import__(f"arenite.kernels.{name}", None, None, ["run"]).run


class Views:
    """Views for machine code. Those of the last two buffers are kept, so that double buffering allocates nothing."""

    _last: tuple = (None, None)
    _other = _last

    def of(self, buffer: "Any") -> memoryview:
        if buffer is self._other[0]:
            self._last, self._other = self._other, self._last
        if buffer is self._last[0] and len(buffer) == len(self._last[1]):
            return self._last[1]
        view = memoryview(buffer)
        if len(bytes(view[:1])) > 1:  # machine code counts a view's start in bytes
            raise TypeError("expected bytes or a bytearray, not an array of wider elements")
        if isinstance(
            buffer, (bytearray, memoryview)
        ):  # anything else will not come again, and must be freed
            self._last, self._other = (buffer, view), self._last
        return view
