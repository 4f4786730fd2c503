"""The strided copy. An operator says with numpy's views which elements go where, and gets steps by rows.

Move(out, places(out), x, places(x).transpose(order))
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import gcd
from typing import NamedTuple

import numpy as np

from arenite.kernels import strided
from arenite.kernels.language import I32, U8, U16
from arenite.kernels.strided import Box
from arenite_host.model.graph import Tensor

from .axes import require_layout, require_one_type
from .lowering import Lowering, line_size
from .mapping import merged_loops
from .steps import Region, Step, Varying, call, reads, writes

_UNITS = {1: U8, 2: U16, 4: I32}
_SMALL_BYTES = 512  # not worth cutting up, unless the source arrives in smaller rows
_MOST_BANDS = 1024

_OUT, _SOURCE = 0, 1


def places(tensor: Tensor) -> np.ndarray:
    """A stand-in with a byte for each element, to take views of. Never touched, so it takes up no memory."""
    return np.empty(tensor.shape, np.uint8)


def section(view: np.ndarray, index: Iterable[slice | int]) -> np.ndarray:
    """By its first axes. Still a view if no axis is left, where plain indexing would read an element."""
    whole: tuple = *index, ...
    return view[whole]


@dataclass(frozen=True)
class Move:
    """`to` and `of` are views of `places(out)` and `places(source)`. `of` is broadcast; `to` runs forwards."""

    out: Tensor
    to: np.ndarray
    source: Tensor
    of: np.ndarray


def rearranged(out: Tensor, source: Tensor, view: np.ndarray) -> Move:
    """All of `out` is that view of the source."""
    require_layout(out, view.shape)
    return Move(out, places(out).reshape(view.shape), source, view)


def filled(out: Tensor, to: np.ndarray, value: Tensor) -> Move:
    return Move(out, to, value, places(value).reshape(()))


def scalar(value: int, like: Tensor) -> Tensor:
    return Tensor("constant", (), like.dtype, data=np.array(value).astype(like.dtype))


class _Walk(NamedTuple):
    """A move as numbers of elements. Each pair is for the output and the source."""

    starts: tuple[int, int]
    axes: tuple[tuple[int, tuple[int, int]], ...]  # (count, strides), the output's outermost first

    def ends(self, side: int) -> tuple[int, int]:
        """The lowest element that it touches, and the one after the highest."""
        reaches = [(count - 1) * strides[side] for count, strides in self.axes]
        start = self.starts[side]
        return start + sum(min(n, 0) for n in reaches), start + sum(max(n, 0) for n in reaches) + 1

    def part(self, first: int, count: int) -> "_Walk":
        """Along the outermost axis."""
        strides = self.axes[0][1]
        starts = self.starts[_OUT] + first * strides[_OUT], self.starts[_SOURCE] + first * strides[_SOURCE]
        return _Walk(starts, ((count, strides), *self.axes[1:])[count == 1 :])

    def is_dense(self, side: int) -> bool:
        run = 1
        for count, strides in reversed(self.axes):
            if strides[side] != run:
                return False
            run *= count
        return True

    def follows_source(self) -> bool:
        """Each turn of the outermost axis reads beyond all that the last one read."""
        if not self.axes:
            return False
        low, high = self.part(0, 1).ends(_SOURCE)
        return low == self.starts[_SOURCE] and high - low <= self.axes[0][1][_SOURCE]

    def cut(self, side: int, size: int) -> Iterator["_Walk"]:
        """Parts that each stay within one band of `size` elements on that side."""
        low, high = self.ends(side)
        if low // size == (high - 1) // size:
            yield self
            return
        count, strides = self.axes[0]
        done = 0
        while done < count:
            turn = self.part(done, 1)
            low, high = turn.ends(side)
            fitting = min((low // size * size + size - high) // strides[side] + 1, count - done)
            if fitting > 0:
                yield self.part(done, fitting)
            else:
                yield from turn.cut(side, size) if side == _OUT else [turn]
            done += max(fitting, 1)


def _walk_of(move: Move) -> _Walk:
    views = move.to, np.broadcast_to(move.of, move.to.shape)
    axes = zip(move.to.shape, zip(views[_OUT].strides, views[_SOURCE].strides, strict=True), strict=True)
    ordered = sorted((axis for axis in axes if axis[0] > 1), key=lambda axis: -axis[1][_OUT])
    return _Walk((_start(move.to), _start(move.of)), tuple(ordered))


def _start(view: np.ndarray) -> int:
    root = view
    while isinstance(root.base, np.ndarray):
        root = root.base
    return view.ctypes.data - root.ctypes.data


def move_steps(moves: Iterable[Move], context: Lowering) -> Iterator[Step]:
    """Together the moves write every element of their outputs once."""
    copies: dict[Tensor, list[tuple[Tensor, _Walk]]] = {}
    for move in moves:
        require_one_type(move.source, move.out)
        if move.to.size and not _shares_bytes(move, walk := _walk_of(move), context):
            copies.setdefault(move.out, []).append((move.source, walk))
    steps = [placed for out, own in copies.items() for placed in _banded_steps(out, own, context)]
    if len(copies) > 1:  # so that each row of their common source can die at once
        steps.sort(key=lambda placed: placed[0])
    return (step for _, step in steps)


def _shares_bytes(move: Move, walk: _Walk, context: Lowering) -> bool:
    if not (walk.is_dense(_OUT) and walk.is_dense(_SOURCE)):
        return False
    at, start = (n * move.out.dtype.itemsize for n in walk.starts)
    if move.to.size == move.out.size:
        return context.view(move.out, move.source, start)
    return move.to.size == move.source.size and context.embed(move.source, move.out, at)


def _banded_steps(
    out: Tensor, copies: list[tuple[Tensor, _Walk]], context: Lowering
) -> Iterator[tuple[int, Step]]:
    """Each with the place at which it starts to read."""
    size = _band_size(out, *max(copies, key=lambda copy: (copy[0].data is None, copy[0].size)), context)
    parts = [
        (source, part)
        for source, walk in copies
        for banded in walk.cut(_OUT, size)
        # A step that saw two rows through one pointer would tie them together in memory.
        for part in (
            banded.cut(_SOURCE, context.row_size(source))
            if context.is_made_in_rows(source) and banded.follows_source()
            else [banded]
        )
    ]
    parts.sort(key=lambda part: part[1].starts[_OUT])
    for _, group in groupby(parts, lambda part: part[1].starts[_OUT] // size):
        band = list(group)
        low, high = band[0][1].starts[_OUT], max(walk.ends(_OUT)[1] for _, walk in band)
        region = writes(out, low, high - low)
        for source, walk in band:
            yield walk.starts[_SOURCE], _step(region, source, walk, context)


def _band_size(out: Tensor, source: Tensor, walk: _Walk, context: Lowering) -> int:
    """Whole lines of the output, and no more than a row of its largest source gives."""
    size = max(context.row_size(out), _SMALL_BYTES // out.dtype.itemsize)
    row = context.row_size(source)
    if source.data is None and row < source.size and walk.follows_source():
        strides = walk.axes[0][1]
        size = min(size, strides[_OUT] * max(row // strides[_SOURCE], 1))
    line = line_size(out)
    return max(size // line, out.size // line // _MOST_BANDS, 1) * line


def _step(region: Region, source: Tensor, walk: _Walk, context: Lowering) -> Step:
    itemsize = source.dtype.itemsize
    at, start = (n * itemsize for n in walk.starts)
    counts = [count for count, _ in walk.axes]
    to, of = ([strides[side] for _, strides in walk.axes] for side in (_OUT, _SOURCE))
    if source.data is not None and source.size == 1 and itemsize <= 4:
        word = int.from_bytes(source.data.tobytes() * (4 // itemsize), "little", signed=True)
        box = box_of(counts, to, to, itemsize, [at], context)
        return call(strided.fill_box, region, Varying(at - region.start), word, box)
    low, high = walk.ends(_SOURCE)
    read = reads(source, low, high - low)
    box = box_of(counts, to, of, itemsize, [at, start], context)
    return call(strided.copy_box, region, Varying(at - region.start), read, Varying(start - read.start), box)


def box_of(
    counts: Sequence[int],
    to: Sequence[int],
    of: Sequence[int],
    itemsize: int,
    offsets: Sequence[int],
    context: Lowering,
) -> Box:
    """Strides count elements. The box starts, in either tensor, at sums of multiples of `offsets` bytes."""
    strides = [[*(stride * itemsize for stride in own), 1] for own in (to, of)]
    loops, run = merged_loops([*counts, itemsize], strides), 1
    if loops and loops[-1][1:] == (1, (1,)):
        loops, run = loops[:-1], loops[-1][0]
    widest = max(size for size in _UNITS if size <= run)
    aligned = gcd(widest, *offsets, *(n for _, stride, others in loops for n in (stride, *others)))
    unit = widest if context.target.takes_unaligned_words else aligned
    return Box(loops, run, _UNITS[unit], unit == aligned)
