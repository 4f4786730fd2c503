"""Real scales as fixed-point multipliers, and activations as ranges, rounded as TFLM rounds them."""

import math

import numpy as np

from arenite_host.model.graph import Operator, Tensor

from .checks import require
from .lowering import Unsupported

_FLOAT_MAX = float(np.finfo(np.float32).max)
_ACTIVATIONS = {"NONE": (None, None), "RELU": (0, None), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def round_away(x: float) -> int:
    """To the nearest int, with halves away from zero."""
    return int(math.copysign(math.floor(abs(x) + 0.5), x))


def quantize_multiplier(real: float) -> tuple[int, int]:
    """(multiplier, shift), with real = multiplier * 2**(shift - 31)."""
    require(0 <= real < 2**31, "its scales are out of range")
    fraction, shift = math.frexp(real)
    multiplier = round_away(fraction * 2**31)
    if multiplier == 2**31:
        multiplier, shift = 2**30, shift + 1
    return (multiplier, shift) if shift >= -31 else (0, 0)


def activation_range(operator: Operator, out: Tensor) -> tuple:
    """The lowest and highest stored value that the fused activation lets through."""
    name = operator.options.get("fused_activation_function", "NONE")
    if name not in _ACTIVATIONS:
        raise Unsupported(f"has the fused activation {name}. Make that a layer of its own.")
    low, high = _ACTIVATIONS[name]
    if out.dtype.kind == "f":
        return -_FLOAT_MAX if low is None else float(low), _FLOAT_MAX if high is None else float(high)
    bounds = np.iinfo(out.dtype)

    def stored(real: int) -> int:
        if not out.scale:
            return real
        with np.errstate(over="ignore"):
            steps = min(max(float(np.float32(real) / np.float32(out.scale)), -(2.0**32)), 2.0**32)
        return min(max(out.zero_point + round_away(steps), bounds.min), bounds.max)

    return bounds.min if low is None else stored(low), bounds.max if high is None else stored(high)
