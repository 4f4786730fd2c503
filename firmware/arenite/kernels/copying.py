"""Copies and fills."""

from .language import I32, U8, Pointer, pinned, unrolled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .language import Number

_UNROLL = 8


def copy(out: Pointer, source: Pointer, count: int, together: int = 1) -> None:
    """A constant number of elements, which may change their type on the way.

    Those that are loaded `together` take more registers, but some processors move them in one instruction.
    """
    for _ in range(count // _UNROLL):
        _copy_few(out, source, _UNROLL, together)
        out = pinned(out + _UNROLL)
        source += _UNROLL
    _copy_few(out, source, count % _UNROLL, together)


def _copy_few(out: Pointer, source: Pointer, count: int, together: int) -> None:
    for first in unrolled(0, count, together):
        values = [source[i] for i in unrolled(first, min(first + together, count))]
        for i, value in enumerate(values, first):
            out[i] = value


def copy_aligned(out: Pointer, source: Pointer, nbytes: int) -> None:
    """Between places that both start on a word."""
    whole = nbytes // 4 * 4
    copy(I32(out), I32(source), nbytes // 4)
    copy(U8(out) + whole, U8(source) + whole, nbytes % 4)


def fill(out: Pointer, value: "Number", count: int) -> None:
    for _ in range(count // _UNROLL):
        for i in unrolled(_UNROLL):
            out[i] = value
        out += _UNROLL
    for i in unrolled(count % _UNROLL):
        out[i] = value
