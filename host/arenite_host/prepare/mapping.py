"""Steps for a function of elements, with broadcasting."""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import NamedTuple

from arenite.kernels.elementwise import any_element, map_elements
from arenite_host.model.graph import Tensor

from .checks import require, require_shape
from .lowering import Lowering
from .steps import Step, call, reads, writes


class Guard(NamedTuple):
    """Stops the model where `rejects(element, *factors)` holds for an element of the last input."""

    rejects: Callable
    factors: tuple
    fault: str


def broadcast_shapes(inputs: Sequence[Tensor], out: Tensor) -> list[tuple[int, ...]]:
    """The inputs' shapes, at the rank of the output, which must be what they broadcast to."""
    shapes = [(1,) * (len(out.shape) - len(x.shape)) + x.shape for x in inputs]
    require(all(len(shape) == len(out.shape) for shape in shapes), "its output has too few axes")
    lengths = [set(sizes) - {1} for sizes in zip(*shapes, strict=True)]
    require(all(len(own) <= 1 for own in lengths), "its inputs do not broadcast")
    require_shape(out, [max(own, default=1) for own in lengths])
    return shapes


def map_steps(
    function: Callable,
    inputs: Sequence[Tensor],
    out: Tensor,
    factors: tuple,
    context: Lowering,
    unroll: int = 4,
    guard: Guard | None = None,
) -> Iterator[Step]:
    """out = function(*inputs, *factors), in bands that keep pace with the inputs. Factors may hold regions."""
    shapes = broadcast_shapes(inputs, out)
    if not out.size:
        return
    shape = out.shape
    if all(x.size in (1, out.size) for x in inputs):
        shape, shapes = (out.size,), [(x.size,) for x in inputs]
    while len(shape) > 1 and shape[0] == 1:
        shape, shapes = shape[1:], [own[1:] for own in shapes]

    line = prod(shape[1:])
    leader = next((x for x in inputs if x.size == out.size and x.data is None), out)
    for start, count in context.bands(leader, max(line, 1)):
        top, lines = start // line, count // line
        regions = [
            reads(x) if own[0] == 1 else reads(x, top * prod(own[1:]), lines * prod(own[1:]))
            for x, own in zip(inputs, shapes, strict=True)
        ]
        strides = [_strides(own) for own in (shape, *shapes)]
        loops = merged_loops((lines, *shape[1:]), strides)
        if guard and (top == 0 or shapes[-1][0] > 1):
            checked = regions[-1].size // inputs[-1].dtype.itemsize
            yield call(any_element, regions[-1], checked, guard.rejects, guard.factors, fault=guard.fault)
        yield call(map_elements, writes(out, start, count), tuple(regions), loops, function, factors, unroll)


def _strides(shape: Sequence[int]) -> list[int]:
    return [0 if length == 1 else prod(shape[axis + 1 :]) for axis, length in enumerate(shape)]


def merged_loops(counts: Sequence[int], strides: Sequence[Sequence[int]]) -> tuple:
    """The fewest loops for `map_elements`, given the strides of its output and then of each input."""
    loops: list[tuple[int, tuple[int, ...]]] = []
    for count, steps in zip(counts, zip(*strides, strict=True), strict=True):
        if count == 1:
            continue
        if loops and loops[-1][1] == tuple(step * count for step in steps):
            count *= loops.pop()[0]
        loops.append((count, steps))
    return tuple((count, steps[0], steps[1:]) for count, steps in loops)
