"""Real values into and out of a tensor, for `arenite.values`."""

from ..native import ARGMAX, DEQUANTIZE, FLOAT32, INT8, INT16
from .fixed_point import clamp
from .language import F32, I8, I16, I32, U8, Pointer, float32, int32


def run(stored: memoryview, reals: memoryview, numbers: memoryview, job: int, kind: int, count: int) -> int:
    """`numbers` holds the scale and the zero point.

    Returns the index of the largest element, or of the first that is not a number; else -1.
    """
    if kind == FLOAT32:
        return _argmax(F32(stored), count)
    scale, zero = F32(numbers)[0], I32(numbers)[1]
    if kind == INT8:
        return _convert(I8(stored), F32(reals), scale, job, count, zero, -128, 127)
    if kind == INT16:
        return _convert(I16(stored), F32(reals), scale, job, count, zero, -32768, 32767)
    return _convert(U8(stored), F32(reals), scale, job, count, zero, 0, 255)


def _convert(
    stored: Pointer, reals: F32, scale: float, job: int, count: int, zero: int, low: int, high: int
) -> int:
    if job == ARGMAX:
        return _argmax(stored, count)
    if job == DEQUANTIZE:
        for i in range(count):
            reals[i] = float32(stored[i] - zero) * scale
        return -1
    for i in range(count):
        halves = 2.0 * float32(reals[i] / scale)
        if halves != halves:
            return i
        # Halves round away from zero, as in the QUANTIZE operator.
        whole = int32(clamp(halves, -262144.0, 262144.0))
        stored[i] = clamp(((whole + (whole > 0)) >> 1) + zero, low, high)
    return -1


def _argmax(x: Pointer, count: int) -> int:
    """What is not a number comes last."""
    best = 0
    largest = x[0]
    for i in range(1, count):
        if x[i] > largest or (largest != largest and x[i] == x[i]):
            best, largest = i, x[i]
    return best
