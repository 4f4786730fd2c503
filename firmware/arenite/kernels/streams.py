"""Operators that remember the end of a stream from one run to the next."""

from collections import namedtuple

from .copying import copy, copy_aligned
from .fixed_point import clamp
from .language import F32, I32, U8, Pointer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .language import Number

# Each of `streams` has `count` frames of `size` in a run, which start `step` apart, and `kept` of history.
Frames = namedtuple("Frames", ("streams", "count", "size", "step", "kept"))


def _copy_joined(
    out: Pointer, old: Pointer, kept: int, new: Pointer, step: int, start: int, count: int
) -> None:
    """Part of the `kept` old elements followed by `step` new ones. `out` may be `old`."""
    # Callers move the pointers by these lengths, so with whole words they stay aligned.
    move = _copy_words if (kept | step | count) * out.size % 4 == 0 else copy
    from_old = clamp(kept - start, 0, count)
    move(out, old + min(start, kept), from_old)
    move(out + from_old, new + max(start - kept, 0), count - from_old)


def _copy_words(out: Pointer, source: Pointer, count: int) -> None:
    copy_aligned(out, source, count * out.size)


def remember(history: Pointer, kept: int, x: Pointer, step: int) -> None:
    """Let `step` new elements push out the oldest."""
    _copy_joined(history, history, kept, x, step, step, kept)


def cut_frames(out: Pointer, history: Pointer, x: Pointer, shape: Frames) -> None:
    for _ in range(shape.streams):
        for _ in range(shape.count):
            _copy_joined(out, history, shape.kept, x, shape.step, 0, shape.size)
            remember(history, shape.kept, x, shape.step)
            out += shape.size
            x += shape.step
        history += shape.kept


def warm_up(valid: U8, seen: I32, frames: int, needed: int) -> None:
    """A run is valid if `needed` frames came before it."""
    valid[0] = seen[0] >= needed
    seen[0] = min(seen[0] + frames, needed)


def is_due(runs: I32, first: int, period: int) -> bool:
    """True after `first` runs, and then once a period. `runs` is zero only before the first run."""
    done = runs[0]
    runs[0] = first + 1 if done == first + period else done + 1
    return done == first or done == first + period


def stack(
    out: Pointer, valid: U8, history: Pointer, runs: I32, x: Pointer, shape: Frames, first: int, period: int
) -> None:
    """The first input also stands for those before it."""
    if runs[0] == 0:
        for start in range(0, shape.kept, shape.step):
            copy(history + start, x, shape.step)
    cut_frames(out, history, x, shape)
    valid[0] = is_due(runs, first, period)


def delay(
    out: Pointer, rings: Pointer, place: I32, x: Pointer, streams: int, count: int, length: int
) -> None:
    """Each stream has a ring of `length`, whose oldest sample is at `place`."""
    at = 0
    for _ in range(streams):
        at = place[0]
        for i in range(count):
            out[i], rings[at] = rings[at], x[i]
            at = at + 1 if at + 1 < length else 0
        out += count
        x += count
        rings += length
    place[0] = at


def overlap_add(out: Pointer, pending: Pointer, x: Pointer, shape: Frames) -> None:
    """`pending` holds the sums that later frames still add to."""
    for _ in range(shape.streams):
        for _ in range(shape.count):
            _add_pending(out, x, pending, shape.step, shape.kept)
            later = shape.kept - shape.step
            _add_pending(pending, x + shape.step, pending + min(shape.step, shape.kept), shape.kept, later)
            out += shape.step
            x += shape.size
        pending += shape.kept


def _add_pending(out: Pointer, x: Pointer, pending: Pointer, count: int, available: int) -> None:
    overlap = clamp(available, 0, count)
    for i in range(overlap):
        out[i] = _saturated(x[i] + pending[i], out)
    copy(out + overlap, x + overlap, count - overlap)


def _saturated(total: "Number", out: Pointer) -> "Number":
    return total if type(out) is F32 else clamp(total, -32768, 32767)
