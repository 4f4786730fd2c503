"""Slices, whose bounds are constants or come from data."""

from collections.abc import Callable, Iterator, Sequence

from arenite.kernels import indexed
from arenite.kernels.indexed import Cut
from arenite_host.model.graph import Operator, Tensor

from .axes import ints_of, require_indices, require_layout, require_one_type
from .checks import operands, require, require_shape
from .lowering import Lowering, Unsupported, prepares
from .moves import box_of, move_steps, places, rearranged, section
from .reshape import copy_step
from .steps import Step, call, reads, updates, writes


@prepares("SLICE")
def plain_slice(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, begin, size, out = operands(operator, 3)
    require_indices(begin, "begin", len(x.shape))
    require_indices(size, "size", len(x.shape))
    if begin.data is None or size.data is None:
        if size.data is None and out.dynamic_axes:
            raise Unsupported(
                "gives a shape that depends on data. Slice with a constant size, or mask instead."
            )
        require(len(out.shape) == len(x.shape), "its output has another number of axes than its input")
        axes = enumerate(zip(x.shape, places(x).strides, out.shape, strict=True))
        cuts = [Cut(*axis, 1, i, i) for i, axis in axes]
        return _slice_at(out, x, begin, size, cuts, indexed.first_by_size, context)
    index = []
    for first, count, length in zip(ints_of(begin, "begin"), ints_of(size, "size"), x.shape, strict=True):
        stop = length if count == -1 else first + count
        require(0 <= first <= stop <= length, "its slice lies outside its input")
        index.append(slice(first, stop))
    return move_steps([rearranged(out, x, section(places(x), index))], context)


@prepares("STRIDED_SLICE")
def strided_slice(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, begin, end, strides, out = operands(operator, 4)
    steps = ints_of(strides, "strides")
    require(all(steps), "one of its strides is 0")
    require_indices(begin, "begin", len(steps))
    require_indices(end, "end", len(steps))
    cuts, kept = _cuts(x, steps, operator.options)
    if begin.data is None or end.data is None:
        require(len(kept) == len(out.shape), "its output has the wrong number of axes")
        if operator.options["offset"]:
            raise Unsupported("has an end that is an offset from data. Use tf.slice instead.")
        counts = dict(zip(kept, out.shape, strict=True))
        cuts = [cut._replace(count=counts.get(axis, 1)) for axis, cut in enumerate(cuts)]
        require_layout(out, [cut.count for cut in cuts])
        return _slice_at(out, x, begin, end, cuts, indexed.first_by_end, context)
    bounds = ints_of(begin, "begin"), ints_of(end, "end"), operator.options["offset"]
    index = [_constant_slice(cut, *bounds) for cut in cuts]
    return move_steps([rearranged(out, x, section(places(x), index))], context)


@prepares("DYNAMIC_UPDATE_SLICE")
def update_slice(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, update, begin, out = operands(operator, 3)
    require_one_type(x, update, out)
    require_shape(out, x.shape)
    require_indices(begin, "start", len(x.shape))
    room = [whole - part for whole, part in zip(x.shape, update.shape, strict=False)]
    require(
        len(update.shape) == len(x.shape) and min(room, default=0) >= 0, "its update does not fit its input"
    )
    itemsize, strides = x.dtype.itemsize, places(out).strides
    if out.size and out is not x:
        yield copy_step(out, x)
    if update.size:
        axes = tuple((last, stride * itemsize) for last, stride in zip(room, strides, strict=True))
        offsets = [stride for last, stride in axes if last]
        box = box_of(update.shape, strides, places(update).strides, itemsize, offsets, context)
        yield call(indexed.update_at, updates(out), reads(update), reads(begin), axes, box)


def _cuts(x: Tensor, steps: list[int], options: dict) -> tuple[list[Cut], list[int | None]]:
    """A cut, as yet without its count, for each axis of `x`; and the axis behind each of the output's."""

    def is_set(mask: str, entry: int) -> bool:
        return bool(options[f"{mask}_mask"] >> entry & 1)

    entries = range(len(steps))
    ellipses = [i for i in entries if is_set("ellipsis", i)] or [len(steps)]
    named = sum(i not in ellipses and not is_set("new_axis", i) for i in entries)
    require(len(ellipses) == 1 and named <= len(x.shape), "it slices more axes than its input has")
    bounds: list[tuple[int, int | None, int | None]] = []
    kept: list[int | None] = []
    for i in sorted({*entries, *ellipses}):
        if i in ellipses:
            kept += range(len(bounds), len(bounds) + len(x.shape) - named)
            bounds += [(1, None, None)] * (len(x.shape) - named)
        elif is_set("new_axis", i):
            kept.append(None)
        else:
            step = 0 if is_set("shrink_axis", i) else steps[i]
            kept += [len(bounds)] if step else []
            bounds.append((step, None if is_set("begin", i) else i, None if is_set("end", i) else i))
    axes = zip(x.shape, places(x).strides, bounds, strict=True)
    # A longer step picks the same elements, and would overflow in a kernel.
    return [
        Cut(n, stride, 0, min(max(step, -n - 1), n + 1), *ends) for n, stride, (step, *ends) in axes
    ], kept


def _constant_slice(cut: Cut, begin: list[int], end: list[int], end_is_offset: bool) -> slice | int:
    first = None if cut.begin is None else begin[cut.begin]
    if cut.step == 0:
        require(-cut.length <= (first or 0) < cut.length, "its index lies outside its input")
        return first or 0
    origin = slice(first, None, cut.step).indices(cut.length)[0] if end_is_offset else 0
    return slice(first, None if cut.end is None else origin + end[cut.end], cut.step)


def _slice_at(
    out: Tensor,
    x: Tensor,
    begin: Tensor,
    end: Tensor,
    cuts: Sequence[Cut],
    first: Callable,
    context: Lowering,
) -> Iterator[Step]:
    require_one_type(x, out)
    if not out.size:
        return
    require(all((cut.count - 1) * abs(cut.step) < cut.length for cut in cuts), "its output exceeds its input")
    itemsize, counts = x.dtype.itemsize, [cut.count for cut in cuts]
    offsets = [cut.stride * itemsize for cut in cuts if cut.count < cut.length or cut.step < 0]
    to, of = places(out).reshape(counts).strides, [cut.stride * cut.step for cut in cuts]
    yield call(
        indexed.slice_at,
        writes(out),
        reads(x),
        reads(begin),
        reads(end),
        tuple(cut._replace(stride=cut.stride * itemsize) for cut in cuts),
        first,
        box_of(counts, to, of, itemsize, offsets, context),
        fault=f"its bounds do not give a slice of the shape {list(out.shape)} inside {list(x.shape)}",
    )
