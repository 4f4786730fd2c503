"""The FFT of real samples and its inverse, in place in the output.

Pairs of samples go through a complex FFT of half the length, decimated in time. Integers are divided by
the radix before each stage, so the order of the stages and of their roundings is TFLM's.
"""

from collections import namedtuple

from .complex_numbers import (
    conjugate,
    dot,
    half,
    halves,
    joined,
    load,
    minus,
    minus_turned,
    parts,
    plus,
    plus_turned,
    shrunk,
    store,
    times,
    wrapped,
)
from .language import F32, U16, Const, Pointer, pinned, shared, unrolled

# `points` complex numbers go through a stage for each of the `radices`. `third` is the root of unity
# of order 3, and `fifths` are the first two of order 5.
Transform = namedtuple("Transform", ("points", "radices", "inverse", "third", "fifths"))


def real_fft(
    out: Pointer, x: Pointer, rows: int, length: int, places: U16, twiddles: Pointer, shape: Transform
) -> None:
    """Each row of `length` samples is padded with zeros. Pair j starts at element `places[j]` of the output.

    `twiddles` has a factor for each pair of mirrored frequencies, and then those of the stages.
    """
    kind, points = type(out), shape.points
    for _ in range(rows):
        for j in range(length // 2):
            store(out + places[j], load(x + 2 * j))
        for j in range(length // 2, points):
            store(out + places[j], joined(0, 0, kind))
        if length % 2:
            out[places[length // 2]] = x[length - 1]
        _run_stages(out, twiddles + points // 2 * 2, shape)
        _separate(out, twiddles, points)
        x += length
        out += 2 * points + 2


def inverse_real_fft(
    out: Pointer, x: Pointer, rows: int, places: U16, twiddles: Pointer, shape: Transform
) -> None:
    points = shape.points
    for _ in range(rows):
        _interleave(out, x, places, twiddles, points)
        _run_stages(out, twiddles + points // 2 * 2, shape)
        if type(out) is F32:  # integers have been divided on the way
            for i in range(2 * points):
                out[i] *= 0.5 / points
        x += 2 * points + 2
        out += 2 * points


def _separate(z: Pointer, twiddles: Pointer, points: int) -> None:
    """From the spectrum of the pairs to that of the samples, which has one point more."""
    kind = type(z)
    even, odd = parts(shrunk(load(z), 2, kind))
    z[0], z[1], z[2 * points], z[2 * points + 1] = even + odd, 0, even - odd, 0
    for k in range(points // 2):
        low, high = z + (2 * k + 2), z + (2 * (points - k) - 2)
        common, differing = _mirrored(low, high, twiddles + 2 * k)
        first, second = halves(common, differing, kind)
        store(low, first)
        store(high, second)


def _interleave(z: Pointer, x: Pointer, places: U16, twiddles: Pointer, points: int) -> None:
    """The reverse of `_separate`, with each point put where the first stage wants it."""
    kind = type(z)
    lowest, highest = x[0], x[2 * points]
    ends = joined(wrapped(lowest + highest, kind), wrapped(lowest - highest, kind), kind)
    store(z, shrunk(ends, 2, kind))
    for k in range(1, points // 2 + 1):
        common, differing = _mirrored(x + 2 * k, x + 2 * (points - k), twiddles + (2 * k - 2))
        store(z + places[k], plus(common, differing))
        store(z + places[points - k], conjugate(minus(common, differing), kind))


def _mirrored(low: Pointer, high: Pointer, twiddle: Pointer) -> tuple:
    kind = type(low)
    a, b = shrunk(load(low), 2, kind), shrunk(conjugate(load(high), kind), 2, kind)
    return plus(a, b), times(minus(a, b), load(twiddle), kind)


def _run_stages(z: Pointer, twiddles: Pointer, shape: Transform) -> None:
    span = shape.radices[0]
    for start in range(0, 2 * shape.points, 2 * span):
        _butterfly(z + start, 2, [None] * (span - 1), shape)
    for radix in shape.radices[1:]:
        _stage(z, twiddles, shape.points // (span * radix), span, radix, shape)
        twiddles += 2 * span * (radix - 1)
        span *= radix


@shared
def _stage(z: Pointer, twiddles: Pointer, groups: int, span: int, radix: Const, shape: Transform) -> None:
    """Each group joins `radix` transforms of `span` points."""
    for group in range(groups):
        at, factors = z + 2 * group * span * radix, twiddles
        for _ in range(span):
            _butterfly(at, 2 * span, [factors + 2 * q for q in unrolled(radix - 1)], shape)
            at, factors = pinned(at + 2), pinned(factors + 2 * (radix - 1))


def _butterfly(z: Pointer, stride: int, twiddles: list, shape: Transform) -> None:
    """A twiddle of None is one. Multiplying by the integer nearest to one would change no shrunk number."""
    kind, radix = type(z), len(twiddles) + 1
    x = [shrunk(load(z), radix, kind)]
    for q, twiddle in enumerate(twiddles):
        term = shrunk(load(z + (q + 1) * stride), radix, kind)
        x = x + [term if twiddle is None else times(term, load(twiddle), kind)]
    if radix == 2:
        results = [plus(x[0], x[1]), minus(x[0], x[1])]
    elif radix == 3:
        results = _three_points(x, shape.third, kind)
    elif radix == 4:
        results = _four_points(x, shape.inverse)
    else:
        results = _five_points(x, shape.fifths, kind)
    for q, result in enumerate(results):
        store(z + q * stride, result)


def _four_points(x: list, inverse: bool) -> list:
    evens, even_gap = plus(x[0], x[2]), minus(x[0], x[2])
    odds, odd_gap = plus(x[1], x[3]), minus(x[1], x[3])
    left, right = plus_turned(even_gap, odd_gap), minus_turned(even_gap, odd_gap)
    return [plus(evens, odds), left if inverse else right, minus(evens, odds), right if inverse else left]


def _three_points(x: list, root: tuple, kind: type) -> list:
    total = plus(x[1], x[2])
    real, imaginary = parts(total)
    middle = minus(x[0], joined(half(real, kind), half(imaginary, kind), kind))
    gap = _scaled(minus(x[1], x[2]), root[1], kind)
    return [plus(x[0], total), plus_turned(middle, gap), minus_turned(middle, gap)]


def _five_points(x: list, roots: tuple, kind: type) -> list:
    (cos1, sin1), (cos2, sin2) = roots
    outer, outer_gap = plus(x[1], x[4]), minus(x[1], x[4])
    inner, inner_gap = plus(x[2], x[3]), minus(x[2], x[3])
    near = plus(x[0], plus(_scaled(outer, cos1, kind), _scaled(inner, cos2, kind)))
    far = plus(x[0], plus(_scaled(outer, cos2, kind), _scaled(inner, cos1, kind)))
    near_gap = plus(_scaled(outer_gap, sin1, kind), _scaled(inner_gap, sin2, kind))
    far_gap = minus(_scaled(outer_gap, sin2, kind), _scaled(inner_gap, sin1, kind))
    return [
        plus(x[0], plus(outer, inner)),
        plus_turned(near, near_gap),
        plus_turned(far, far_gap),
        minus_turned(far, far_gap),
        minus_turned(near, near_gap),
    ]


def _scaled(z: tuple, factor: float, kind: type) -> tuple:
    real, imaginary = parts(z)
    return joined(dot((real,), (factor,), kind), dot((imaginary,), (factor,), kind), kind)
