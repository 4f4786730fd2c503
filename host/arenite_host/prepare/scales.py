"""Real scales as fixed-point multipliers, and activations as ranges, rounded as TFLM rounds them."""

import math

import numpy as np

from arenite.kernels.fixed_point import Scale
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


def scale_for(real: float, largest: int) -> Scale:
    """To be applied to values of at most this magnitude."""
    if 2**31 <= real < math.inf and largest <= 2**15:
        real = 2**15  # the output was always 0 in calibration. TFLM's shift is undefined; this saturates
    multiplier, shift = quantize_multiplier(real)
    return Scale(multiplier, shift, largest << max(shift, 0) < 2**29)


def reach(x: Tensor) -> int:
    """How far a stored value can be from the zero point."""
    low, high = type_range(x)
    return max(high - x.zero_point, x.zero_point - low)


def type_range(x: Tensor) -> tuple[int, int]:
    bounds = np.iinfo(x.dtype)
    return bounds.min, bounds.max


def single(real: float) -> float:
    """Rounded to float32, for where TFLM works out a scale in that."""
    with np.errstate(over="ignore"):
        return float(np.float32(real))


def activation_range(operator: Operator, out: Tensor) -> tuple:
    """The lowest and highest stored value that the fused activation lets through."""
    name = operator.options.get("fused_activation_function", "NONE")
    if name not in _ACTIVATIONS:
        raise Unsupported(f"has the fused activation {name}. Make that a layer of its own.")
    return stored_range(out, *_ACTIVATIONS[name])


def stored_range(out: Tensor, low: int | None, high: int | None) -> tuple:
    """Real limits as stored values. None stands for the end of the type's range."""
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
