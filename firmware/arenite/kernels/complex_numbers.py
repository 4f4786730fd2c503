"""The arithmetic of the FFT, which rounds as TFLM's does.

`kind` is the pointer type of the parts: I16 and I32 are fractions of their full range. A number is the
pair of its parts here. A target may replace all that takes one, to hold both parts in a word.
"""

from .language import F32, I16, Pointer, int32, int64

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .language import Number


def dot(a: tuple, b: tuple, kind: type) -> "Number":
    """The sum of the products of real numbers, rounded once with halves going up."""
    if kind is F32:
        return sum([x * y for x, y in zip(a[1:], b[1:])], a[0] * b[0])
    if kind is I16:
        return sum([x * y for x, y in zip(a, b)], 1 << 14) >> 15
    return int32(sum([int64(x) * y for x, y in zip(a, b)], 1 << 30) >> 31)


def wrapped(x: "Number", kind: type) -> "Number":
    if kind is F32:
        return x
    return ((x & 0xFFFF) ^ 0x8000) - 0x8000 if kind is I16 else int32(x)


def half(x: "Number", kind: type) -> "Number":
    return x * 0.5 if kind is F32 else int32(x) >> 1


def load(place: Pointer) -> tuple:
    return place[0], place[1]


def store(place: Pointer, z: tuple) -> None:
    place[0], place[1] = z


def parts(z: tuple) -> tuple:
    return z


def joined(real: "Number", imaginary: "Number", kind: type) -> tuple:
    return real, imaginary


def plus(a: tuple, b: tuple) -> tuple:
    return a[0] + b[0], a[1] + b[1]


def minus(a: tuple, b: tuple) -> tuple:
    return a[0] - b[0], a[1] - b[1]


def plus_turned(a: tuple, b: tuple) -> tuple:
    """a + ib"""
    return a[0] - b[1], a[1] + b[0]


def minus_turned(a: tuple, b: tuple) -> tuple:
    """a - ib"""
    return a[0] + b[1], a[1] - b[0]


def conjugate(z: tuple, kind: type) -> tuple:
    return z[0], wrapped(-z[1], kind)


def times(a: tuple, b: tuple, kind: type) -> tuple:
    return dot((a[0], -a[1]), b, kind), dot((a[1], a[0]), b, kind)


def shrunk(z: tuple, terms: int, kind: type) -> tuple:
    """Integers make room for a sum of so many terms."""
    if kind is F32:
        return z
    share = (0x7FFF if kind is I16 else 0x7FFFFFFF) // terms
    return dot(z[:1], (share,), kind), dot(z[1:], (share,), kind)


def halves(a: tuple, b: tuple, kind: type) -> tuple:
    """(a + b) / 2, and the conjugate of (a - b) / 2, both rounded down."""
    real, imaginary = wrapped(b[0], kind), wrapped(b[1], kind)
    return (
        (half(a[0] + real, kind), half(a[1] + imaginary, kind)),
        (half(a[0] - real, kind), half(imaginary - a[1], kind)),
    )
