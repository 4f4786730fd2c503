"""The FFT's arithmetic for Arm's DSP extension. An int16 number is one word, with its real part below."""

from collections.abc import Callable

from arenite.kernels import complex_numbers as plain
from arenite.kernels.language import I16, I32, Pointer

from .arm_dsp import _instruction, word_at

smlabb, smlatb, smlsd, smladx = map(_instruction, ("smlabb", "smlatb", "smlsd", "smladx"))
sadd16, ssub16, sasx, ssax = map(_instruction, ("sadd16", "ssub16", "sasx", "ssax"))
shadd16, shsub16 = map(_instruction, ("shadd16", "shsub16"))

_UPPER = -0x10000


def _packed(lower: int, upper: int) -> tuple:
    return ((lower & 0xFFFF) | (upper & _UPPER),)


def load(place: Pointer) -> tuple:
    return (word_at(place),) if type(place) is I16 else plain.load(place)


def store(place: Pointer, z: tuple) -> None:
    if len(z) == 1:
        I32(place)[0] = z[0]
    else:
        plain.store(place, z)


def parts(z: tuple) -> tuple:
    return (z[0] << 16 >> 16, z[0] >> 16) if len(z) == 1 else z


def joined(real: int, imaginary: int, kind: type) -> tuple:
    return _packed(real, imaginary << 16) if kind is I16 else (real, imaginary)


def plus(a: tuple, b: tuple) -> tuple:
    return (sadd16(*a, *b),) if len(a) == 1 else plain.plus(a, b)


def minus(a: tuple, b: tuple) -> tuple:
    return (ssub16(*a, *b),) if len(a) == 1 else plain.minus(a, b)


def plus_turned(a: tuple, b: tuple) -> tuple:
    return (sasx(*a, *b),) if len(a) == 1 else plain.plus_turned(a, b)


def minus_turned(a: tuple, b: tuple) -> tuple:
    return (ssax(*a, *b),) if len(a) == 1 else plain.minus_turned(a, b)


def conjugate(z: tuple, kind: type) -> tuple:
    return ((z[0] ^ _UPPER) - _UPPER,) if kind is I16 else plain.conjugate(z, kind)


def times(a: tuple, b: tuple, kind: type) -> tuple:
    if kind is not I16:
        return plain.times(a, b, kind)
    return _packed(smlsd(*a, *b, 1 << 14) >> 15, smladx(*a, *b, 1 << 14) << 1)


def shrunk(z: tuple, terms: int, kind: type) -> tuple:
    """Twice the share leaves each part in the upper half of its product."""
    if kind is not I16:
        return plain.shrunk(z, terms, kind)
    share = 0x7FFF // terms * 2
    return _packed(smlabb(*z, share, 1 << 15) >> 16, smlatb(*z, share, 1 << 15))


def halves(a: tuple, b: tuple, kind: type) -> tuple:
    if kind is not I16:
        return plain.halves(a, b, kind)
    return (shadd16(*a, *b),), _packed(shsub16(*a, *b), shsub16(*b, *a))


PRIMITIVES: dict[Callable, Callable] = {
    getattr(plain, own.__name__): own
    for own in (
        load,
        store,
        parts,
        joined,
        plus,
        minus,
        plus_turned,
        minus_turned,
        conjugate,
        times,
        shrunk,
        halves,
    )
}
