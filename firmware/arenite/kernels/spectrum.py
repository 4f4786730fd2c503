"""The steps of an audio front end on either side of the FFT, in TFLM's fixed point."""

from collections import namedtuple

from .elementwise import map_elements
from .fixed_point import clamp
from .language import (
    I16,
    I32,
    U16,
    U32,
    Const,
    Pointer,
    Uint32,
    int32,
    leading_zeros,
    shared,
    uint32,
    uint64,
    unrolled,
)

LOG_SEGMENT_BITS = 7
GAIN_TABLE_SIZE = 125  # three values, then four for each length of 2 to 32 bits, less the unused ones

_LN_2 = 45426  # with 16 bits after the point

# `smoothing` has the weights (of the signal, of the old estimate) for even channels and for odd ones.
# Those and `floor` have `weight_bits` after the point, and the estimate has `estimate_bits`.
NoiseFilter = namedtuple("NoiseFilter", ("smoothing", "floor", "weight_bits", "estimate_bits", "clamps"))


def windowed(x: int, weight: int, shift: int) -> int:
    return clamp((x * weight) >> shift, -32768, 32767)


def auto_scale(out: I16, bits: I32, x: I16, count: int) -> None:
    """Shift the samples up as far as the largest allows."""
    run = 8 if count % 8 == 0 else 1
    squares = 0  # ORed, they are as long as the largest, and they cost less than magnitudes
    for start in range(0, count, run):
        for i in unrolled(run):
            squares |= x[start + i] * x[start + i]
    if squares >> 30:
        peak = _wrapping_peak(x, count)
        squares = peak * peak if peak > 0 else 0
    shift = (leading_zeros(squares) - 2) >> 1 if squares else 0
    bits[0] = shift
    map_elements(out, (x,), ((count, 1, (1,)),), _shifted, (shift,))


def _shifted(x: int, shift: int) -> int:
    return x << shift


def _wrapping_peak(x: I16, count: int) -> int:
    """TFLM keeps the largest magnitude in an int16, so a sample of -32768 makes it forget those before."""
    peak = 0
    for i in range(count):
        if x[i] > peak:
            peak = x[i]
        elif -x[i] > peak:
            peak = -32768 if x[i] == -32768 else -x[i]
    return peak


def energy(real: int, imaginary: int) -> int:
    return real * real + imaginary * imaginary


def filter_bank(out: Pointer, x: U32, runs: Pointer, weights: Pointer, channels: int) -> None:
    """`runs` has each channel's first input and their number. Each takes its turn at the `weights`."""
    for channel in range(channels):
        inputs, count = x + runs[2 * channel], runs[2 * channel + 1]
        total = uint64(0)
        for i in range(count):
            total += uint64(inputs[i]) * uint64(weights[i])
        out[channel] = total
        weights += count


@shared
def scaled_root(x: int, shift: int) -> Uint32:
    """The nearest integer to the root of a uint64, in half as many bits as it takes words, shifted down."""
    if x == 0:
        return uint32(0)
    high = uint32(x >> 32)
    spare = (leading_zeros(high) if high else 32 + leading_zeros(x)) >> 1
    root = _root_or_next(x << 2 * spare) >> spare
    if uint64(root) * root > x:
        root -= 1
    if x - uint64(root) * root > root and root != (uint32(-1) if high else uint32(0xFFFF)):
        root += 1
    return root >> (shift & 31)


def _root_or_next(x: int) -> int:
    """For x >= 2**62. Newton's steps find the upper half of the root, and one more finds the lower."""
    high = uint32(x >> 32)
    upper = (high >> 17) + 0x8000  # the tangent at the top of the range
    for _ in unrolled(3):
        upper = (upper + high // upper) >> 1
    upper = min(upper, 0xFFFF)
    if upper * upper > high:
        upper -= 1
    rest = (high - upper * upper) << 15 | uint32(x) >> 17
    return (upper << 16) + min(rest // upper, 0xFFFF)


def subtract_noise(out: U32, noise: U32, estimates: U32, x: U32, channels: int, shape: NoiseFilter) -> None:
    """`estimates` follow the input slowly, from run to run. `noise` gets a copy."""
    even, odd = shape.smoothing
    for i in range(channels):
        new, old = odd if i & 1 else even
        level = x[i]
        signal = uint32(level << shape.estimate_bits)
        blend = uint64(signal) * uint32(new) + uint64(estimates[i]) * uint32(old)
        estimate = uint32(blend >> shape.weight_bits)
        removed = min(estimate, signal)
        kept = removed if shape.clamps else estimate
        estimates[i], noise[i] = kept, kept
        floor = uint32(uint64(level) * shape.floor >> shape.weight_bits)
        out[i] = max((signal - removed) >> shape.estimate_bits, floor)


@shared
def normalised(x: int, noise: int, gains: I16, shift: Const) -> Uint32:
    """Per-channel energy normalisation: a gain that depends on the noise, then a soft threshold."""
    ratio = uint32(uint64(x) * uint32(_gain(noise, gains)) >> shift)
    return ratio * ratio >> 20 if ratio < 8192 else (ratio >> 6) - 64


def _gain(x: int, table: I16) -> int:
    """The table has a parabola for each octave."""
    if x <= 2:
        return table[x]
    zeros = leading_zeros(x)
    along = int32(uint32(x << zeros) >> 21) & 0x3FF
    table += 122 - 4 * zeros
    slope = (table[2] * along >> 5) + (table[1] << 5)
    gain = table[0] + ((slope * along + (1 << 14)) >> 15)
    return ((gain & 0xFFFF) ^ 0x8000) - 0x8000


@shared
def scaled_log(x: int, bulges: U16, shift: Const, scale: Const) -> int:
    """scale * ln(x << shift). `bulges` says how far log2 lies above its chord, along an octave."""
    x = uint32(x << shift)
    if x <= 1:
        return 0
    zeros = leading_zeros(x)
    fraction = int32(uint32(x << zeros) >> 15) & 0xFFFF
    segment, along = fraction >> (16 - LOG_SEGMENT_BITS), fraction & (0xFFFF >> LOG_SEGMENT_BITS)
    bulge = bulges[segment] + ((bulges[segment + 1] - bulges[segment]) * along >> 16)
    log2 = uint32(((31 - zeros) << 16) + fraction + bulge)
    natural = uint32((uint64(log2) * _LN_2 + 0x8000) >> 16)
    return min(int32(uint32(natural * scale + 0x8000) >> 16), 32767)
