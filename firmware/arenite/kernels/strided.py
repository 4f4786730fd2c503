"""Copies and fills of elements that lie at regular distances. Offsets and strides count bytes."""

from collections import namedtuple

from .copying import copy, fill
from .language import U8, Pointer, pinned, unaligned, unrolled

# `loops`, as `map_elements` takes them, around a `run` of adjacent bytes. Those move as elements of the
# pointer type `unit`, which start at any byte unless they are `aligned`.
Box = namedtuple("Box", ("loops", "run", "unit", "aligned"))

_UNROLL = 4
_TOGETHER = 4
_SHORT_RUN = 2  # units, next to which a turn of the loop costs as much again


def copy_box(out: Pointer, at: int, source: Pointer, start: int, box: Box) -> None:
    _walk(U8(out) + at, U8(source) + start, None, box.loops, box)


def fill_box(out: Pointer, at: int, word: int, box: Box) -> None:
    """`word` holds the value as often as it fits."""
    _walk(U8(out) + at, U8(out), word, box.loops, box)


def _walk(out: Pointer, source: Pointer, word: "int | None", loops: tuple, box: Box) -> None:
    if not loops:
        _move_run(out, source, word, box)
        return
    count, stride, (source_stride,) = loops[0]
    turn = _UNROLL if len(loops) == 1 and box.run <= _SHORT_RUN * box.unit.size else 1
    for _ in range(count // turn):
        for i in unrolled(turn):
            _walk(out + i * stride, source + i * source_stride, word, loops[1:], box)
        out = pinned(out + turn * stride)
        source += turn * source_stride
    for i in unrolled(count % turn):
        _move_run(out + i * stride, source + i * source_stride, word, box)


def _move_run(out: Pointer, source: Pointer, word: "int | None", box: Box) -> None:
    count = box.run // box.unit.size
    if word is None:
        copy(_units(out, box), _units(source, box), count, _TOGETHER)
    else:
        fill(_units(out, box), word, count)
    for i in unrolled(count * box.unit.size, box.run):
        out[i] = source[i] if word is None else word >> 8 * (i % 4)


def _units(place: Pointer, box: Box) -> Pointer:
    return box.unit(place) if box.aligned else unaligned(box.unit(place))
