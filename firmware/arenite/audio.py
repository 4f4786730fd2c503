"""I2S chunks of any size to a sliding window of samples, with no allocation after the start."""

import struct

from .native import FLOAT32, INT8, INT16, Views, kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .tensor import Tensor

_KINDS = (INT16, INT8, FLOAT32)

_run = kernel("samples")


class Window:
    """The last `length` samples as int16, every `hop` samples.

    The chunks hold little-endian samples of 16 or 32 `bits`, in `channels`, of which `channel` is used.
    Each of `gain_bits` doubles the signal, which saturates.
    """

    def __init__(
        self, length: int, hop: int, bits: int = 16, channels: int = 1, channel: int = 0, gain_bits: int = 0
    ) -> None:
        if (
            min(length, hop) < 1
            or bits not in (16, 32)
            or not (0 <= channel < channels and 0 <= gain_bits <= 16)
        ):
            raise ValueError(
                "length and hop must be positive, bits 16 or 32, channel below channels, gain_bits 0 to 16"
            )
        size = bits // 8
        self.length = length
        # The state of kernels/samples.py.
        self._start = struct.pack(
            "<9i",
            length,
            hop,
            size * channels,
            size * (channel + 1),
            16 - gain_bits,
            -1 << 32 - bits,
            0,
            0,
            0,
        )
        self._state = memoryview(bytearray(len(self._start) + 2 * length))
        self._chunks = Views()
        self.reset()

    def reset(self) -> None:
        """Forget all samples, as after a gap in the sound."""
        self._state[: len(self._start)] = self._start
        self._chunk: Any = None  # until it is used up
        self._at = self._end = 0

    def push(self, chunk: "Any", nbytes: "int | None" = None) -> None:
        """Offer a chunk, or its first `nbytes`. It must stay unchanged until `pull` returns False."""
        if self._chunk and self._at < self._end:
            raise RuntimeError("the last chunk is not used up. Call pull() until it returns False")
        chunk = self._chunks.of(chunk)
        nbytes = len(chunk) if nbytes is None else nbytes
        if not 0 <= nbytes <= len(chunk):
            raise ValueError(f"the chunk has {len(chunk)} bytes, not {nbytes}")
        self._chunk, self._at, self._end = chunk, 0, nbytes

    def pull(self, tensor: "Tensor") -> bool:
        """Fill an input with the next window, if the chunk completes one.

        An int16 input gets the samples as they are, an int8 one their top bytes, a float32 one -1 to 1.
        """
        if tensor.type_number not in _KINDS or tensor.size != self.length:
            raise ValueError(
                f"the tensor must have {self.length} of int16, int8 or float32, not {tensor.size} of {tensor.dtype}"
            )
        if self._chunk is not None:
            self._at = _run(self._state, self._chunk, self._at, self._end)
            if self._at >= 0:
                _run(self._state, tensor.data, -1, len(tensor.stored))
                return True
            self._chunk = None
        return False
