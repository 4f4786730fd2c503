"""Every operation for which a chip may need a library routine, with operands and numpy's results."""

import numpy as np

from arenite.kernels.language import (
    F32,
    I32,
    I64,
    U32,
    U64,
    float32,
    float_to_bits,
    int32,
    int64,
    leading_zeros,
    quotient,
    square_root,
    uint32,
    uint64,
)

_NAN = 0x7FC00000  # for them all, since chips differ in the payload

_FLOAT_EDGES = [0, 1, 2, 0x3FFFFF, 0x400000, 0x7FFFFF, 0x800000, 0x800001, 0xFFFFFF, 0x1000000, 0x1FFFFFFF]
_FLOAT_EDGES += [0x33000000, 0x33000001, 0x33800000, 0x3F000000, 0x3F7FFFFF, 0x3F800000, 0x3F800001]
_FLOAT_EDGES += [0x3FC00000, 0x3FFFFFFF, 0x4B000000, 0x4EFFFFFF, 0x4F000000, 0x4F7FFFFF, 0x5EFFFFFF]
_FLOAT_EDGES += [0x5F7FFFFF, 0x73000000, 0x7F000000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000]


def _pairs(edges, a, b):
    return np.concatenate([np.repeat(edges, len(edges)), a]), np.concatenate([np.tile(edges, len(edges)), b])


def float_operands(count):
    """All pairs of edge values, then seeded ones, often with few bits (for ties) or near one another."""
    rng = np.random.default_rng(0)
    a, b = rng.integers(1 << 32, size=(2, count), dtype=np.uint32)
    b = np.where(rng.random(count) < 0.5, b, (a ^ b << 31) + (b >> rng.integers(4, 32, count, np.uint32)))
    a, b = (x & np.uint32(0xFFFFFFFF) << rng.choice(np.uint32([0, 0, 11, 12, 20]), count) for x in (a, b))
    edges = np.uint32(_FLOAT_EDGES)
    return [x.view(np.float32) for x in _pairs(np.concatenate([edges, edges | 1 << 31]), a, b)]


def integer_operands(count):
    """As int64, of every length. Neither the divisor nor its low word is 0 or -1."""
    rng = np.random.default_rng(0)
    a, b = rng.integers(-(1 << 63), 1 << 63, (2, count)) >> rng.integers(64, size=(2, count))
    near = [
        sign * (1 << bits) + step
        for bits in (1, 16, 31, 32, 48, 63)
        for step in (-2, -1, 0, 1)
        for sign in (1, -1)
    ]
    ties = [
        (odd << bits) + step for odd in (0x1000001, 0x1000003) for bits in (0, 6, 7, 38) for step in (0, 1)
    ]
    a, b = _pairs(np.uint64([x % (1 << 64) for x in near + ties]).view(np.int64), a, b)
    return a, np.where(np.isin(b.astype(np.int32), (0, -1)), b ^ 2, b)


def float_kernel(out, first, second, count):
    floats, ints = I32(out), I64(out) + 3
    for i in range(count):
        a, b = F32(first)[i], F32(second)[i]
        for k, result in enumerate([a + b, a - b, a * b, a / b, square_root(a), 0.0]):
            bits = float_to_bits(result)
            floats[k] = _NAN if bits & 0x7FFFFFFF > 0x7F800000 else bits
        for k, result in enumerate([a < b, a <= b, a == b, a != b, a > b, a >= b, a != a or b != b]):
            ints[k] = result
        ints[7] = int32(a) if abs(a) < 2.0**31 else 0
        ints[8] = uint32(a) if 0 <= a < 2.0**32 else 0
        ints[9] = int64(a) if abs(a) < 2.0**63 else 0
        ints[10] = uint64(a) if 0 <= a < 2.0**64 else 0
        floats += 28
        ints += 14
    return 0


@np.errstate(all="ignore")
def float_results(a, b):
    """The floats' bits and the ints that `float_kernel` writes for each pair."""
    floats = [a + b, a - b, a * b, a / b, np.sqrt(a), np.zeros_like(a)]
    ints = [a < b, a <= b, a == b, a != b, a > b, a >= b, np.isnan(a) | np.isnan(b)]
    for kind in (np.int32, np.uint32, np.int64, np.uint64):
        bounds = np.iinfo(kind)
        ints.append(np.where((abs(a) < float(bounds.max + 1)) & (a >= bounds.min), a, 0).astype(kind))
    return _columns(floats, ints)


def integer_kernel(out, first, second, count):
    floats, ints = F32(out), I64(out) + 2
    for i in range(count):
        for k, view in enumerate([I32, U32, I64, U64]):
            a, b = view(I64(first) + i)[0], view(I64(second) + i)[0]
            floats[k] = float32(a)
            ints[2 * k] = quotient(a, b)
            ints[2 * k + 1] = a % b
        bits = int32(b) & 63
        for k, result in enumerate([a * b, a << bits, a >> bits, int64(a) >> bits, leading_zeros(a)]):
            ints[8 + k] = result
        floats += 30
        ints += 15
    return 0


def integer_results(a, b):
    floats, ints = [], []
    for kind in (np.int32, np.uint32, np.int64, np.uint64):
        x, y = a.astype(kind), b.astype(kind)
        floats.append(x.astype(np.float32))
        ints += [(x - np.fmod(x, y)) // y, x % y]
    zeros = np.array([32 - n.bit_length() for n in a.astype(np.uint32).tolist()])
    return _columns(floats, [*ints, x * y, x << (y & 63), x >> (y & 63), a >> (b & 63), zeros])


def _columns(floats, ints):
    return bits_of(np.stack(floats, axis=1)), np.stack([x.astype(np.int64) for x in ints], axis=1)


def bits_of(floats):
    return np.where(np.isnan(floats), _NAN, floats.view(np.uint32))
