"""The table and the factors behind the int16 logistic and tanh."""

import numpy as np

from .checks import require

# Bit i is set where TFLM's entry i is one above the nearest whole number. No formula gives these.
_RAISED = 0x800000000000000000000000000000800011009020440005C0467BAEFA7BD110


def sigmoid_table() -> np.ndarray:
    """logistic(i / 24), with 16 bits after the point."""
    nearest = np.round(2**16 / (1 + np.exp(-np.arange(256) / 24)))
    return (nearest + [_RAISED >> i & 1 for i in range(256)]).astype(np.uint16)


def sigmoid_factors(scale: float) -> tuple[int, int]:
    """(multiplier, shift) for an input of this scale. A power of two comes out exact."""
    multiplier, shift = scale * 3 * 4096, 0
    require(multiplier < 2**16, "its input's scale is too coarse")
    while multiplier <= 32767 / 2 and shift <= 30:
        multiplier, shift = multiplier * 2, shift + 1
    return int(multiplier), shift
