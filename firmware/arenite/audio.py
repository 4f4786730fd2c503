"""I2S chunks of any size to a sliding window of samples, with no allocation after the start."""

import struct

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .tensor import Tensor

_run = native.kernel("samples")


class Window:
    """The last `length` samples as int16, every `hop` samples.

    The chunks hold little-endian samples of 16 or 32 `bits`, in `channels`, of which `channel` is used.
    Each of `gain_bits` doubles the signal, which saturates.
    """

    def __init__(
        self, length: int, hop: int, bits: int = 16, channels: int = 1, channel: int = 0, gain_bits: int = 0
    ) -> None:
        if (
            length < 1
            or hop < 1
            or bits not in (16, 32)
            or not 0 <= channel < channels
            or not 0 <= gain_bits <= 16
        ):
            raise ValueError(
                "length and hop must be positive, bits 16 or 32, channel below channels, gain_bits 0 to 16"
            )
        size = bits // 8
        self.length = length
        # The state of kernels/samples.py.
        self._start = struct.pack(
            "<9i", length, hop, size * channels, size * (channel + 1), 16 - gain_bits, 32 - bits, 0, 0, 0
        )
        self._state = memoryview(bytearray(len(self._start) + 2 * length))
        self._chunk: Any = None
        self.reset()

    def reset(self) -> None:
        """Forget all samples, as after a gap in the sound."""
        self._state[: len(self._start)] = self._start
        self._at = self._end = 0

    def push(self, chunk: "Any", nbytes: "int | None" = None) -> None:
        """Offer a chunk, or its first `nbytes`. It must stay unchanged until `pull` returns False."""
        if self._at < self._end:
            raise RuntimeError("the last chunk is not used up. Call pull() until it returns False")
        if chunk is not self._chunk:
            self._chunk, self._view = chunk, native.byte_view(chunk)
        end = len(self._view) if nbytes is None else nbytes
        if not 0 <= end <= len(self._view):
            raise ValueError(f"the chunk has {len(self._view)} bytes, not {end}")
        self._at, self._end = 0, end

    def pull(self, tensor: "Tensor") -> bool:
        """Fill an input with the next window, if the chunk completes one.

        An int16 input gets the samples as they are, an int8 one their top bytes, a float32 one -1 to 1.
        """
        if tensor.dtype not in ("int16", "int8", "float32") or tensor.size != self.length:
            raise ValueError(
                f"the window has {self.length} samples, and the tensor {tensor.size} of {tensor.dtype}"
            )
        if self._at < self._end:
            self._at = _run(self._state, self._view, self._at, self._end)
            if self._at >= 0:
                out = tensor.data
                _run(self._state, out, 0, len(out))
                return True
        self._at = self._end = 0
        return False
