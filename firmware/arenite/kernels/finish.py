"""How a sum of products starts, and how it becomes an output."""

from collections import namedtuple

from .fixed_point import clamp, high_word, rescale
from .language import F32, I32, Pointer, bits_to_float, float32, int32, int64, opaque, uint32, unrolled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .language import Number

# Each output channel has a record of `words` int32s. `start(record)` is its first sum, and
# `apply(sum, *factors)` its output. A factor given as None differs by channel: those follow the record's
# first word, in order.
Finish = namedtuple("Finish", ("start", "apply", "words", "factors"))


def int_bias(record: I32) -> int:
    return record[0]


def wide_bias(record: I32) -> int:
    return int64(record[0])


def float_bias(record: I32) -> float:
    return F32(record)[0]


def channel_factors(finish: Finish, record: I32) -> list:
    factors = list(finish.factors)
    word = 1
    for i in unrolled(len(factors)):
        if factors[i] is None:
            factors[i] = record[word]
            word += 1
    return factors


def start_tile(finish: Finish, records: I32, pixels: int, channels: int) -> list:
    """The first sums of a tile, channel after channel."""
    biases = [finish.start(records + c * finish.words) for c in unrolled(channels)]
    return [bias for bias in biases for _ in unrolled(pixels)]


def finish_tile(out: Pointer, stride: int, sums: list, finish: Finish, records: I32, channels: int) -> None:
    pixels = len(sums) // channels
    for c in unrolled(channels):
        factors = channel_factors(finish, records + c * finish.words)
        for p in unrolled(pixels):
            out[p * stride + c] = finish.apply(sums[c * pixels + p], *factors)


def start_sums(sums: Pointer, records: "I32 | None", count: int, finish: Finish) -> None:
    """For layers that add their input up row by row. Without records, the sums start from zero."""
    for c in range(count):
        sums[c] = 0 if records is None else finish.start(records + c * finish.words)


def finish_sums(out: Pointer, sums: Pointer, records: "I32 | None", count: int, finish: Finish) -> None:
    for c in range(count):
        factors = finish.factors if records is None else channel_factors(finish, records + c * finish.words)
        out[c] = finish.apply(sums[c], *factors)


def scale_exactly(total: int, multiplier: int, shift: int, zero_point: int, low: int, high: int) -> int:
    """The reference's own formula, for any scale and any sum."""
    return clamp(int32(rescale(int32(total), multiplier, shift) + zero_point), low, high)


def scale_quickly(
    total: int, lift: int, multiplier: int, offset: int, tie: int, drop: int, low: int, high: int
) -> int:
    """`scale_exactly` where the sum has `lift` bits to spare.

    Both of its roundings and the zero point are in `offset`. Halves below zero round down, not up: `tie`
    does that, and is 0 where a ReLU hides it.
    """
    total = int32(total)
    return clamp(
        (high_word(int32(total << lift), multiplier) + offset + tie * opaque(total >> 31)) >> drop, low, high
    )


def scale_down(total: int, doubled: int, offset: int, drop: int, low: int, high: int) -> int:
    """`scale_exactly` for a scale below a half, where the sum has no bits to spare.

    `doubled` is twice the multiplier, less the 2**32 that adding the sum itself makes up for.
    """
    total = int32(total)
    x = int32((int64(total) * opaque(doubled) + (1 << 31)) >> 32) + total
    return clamp((x + offset + (x >> 31)) >> drop, low, high)


def scale_widely(
    total: int,
    multiplier: int,
    offset_low: int,
    offset_high: int,
    drop: int,
    zero_point: int,
    low: int,
    high: int,
) -> int:
    """The reference's formula for int16 layers: a 15-bit multiplier, and one rounding.

    The 64-bit offset holds that rounding and the scaled bias, so that the sum itself can stay narrow.
    """
    offset = (int64(offset_high) << 32) + uint32(offset_low)
    return clamp(int32((int64(int64(total) * multiplier + offset) >> drop) + zero_point), low, high)


def limit_float(total: float, low: float, high: float) -> float:
    """Limits at the ends of the floats' range cost nothing."""
    if low > -1e38:
        total = max(total, low)
    return min(total, high) if high < 1e38 else total


def scale_to_float(total: "Number", scale_bits: int, bias_bits: int, low: float, high: float) -> float:
    """For int8 weights among float activations."""
    return limit_float(float32(total) * bits_to_float(scale_bits) + bits_to_float(bias_bits), low, high)
