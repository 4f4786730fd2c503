"""Operators that join tensors along an axis, or part them."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from arenite_host.model.graph import Operator, Tensor

from .axes import axis_of, ints_of, require_layout, require_one_scale
from .checks import operands, require
from .lowering import Lowering, Unsupported, prepares
from .moves import Move, move_steps, places, rearranged
from .steps import Step


@prepares("CONCATENATION")
def concatenation(operator: Operator, context: Lowering) -> Iterator[Step]:
    *parts, out = operands(operator, max(len(operator.inputs), 1))
    if operator.options["fused_activation_function"] != "NONE":
        raise Unsupported("has a fused activation. Make that a layer of its own.")
    require_one_scale(out, *parts)
    axis = axis_of(operator.options["axis"], len(out.shape))
    require(all(len(x.shape) == len(out.shape) for x in parts), "its inputs differ in their number of axes")
    return move_steps(_joined(out, parts, axis, [x.shape[axis] for x in parts]), context)


@prepares("PACK")
def pack(operator: Operator, context: Lowering) -> Iterator[Step]:
    *parts, out = operands(operator, max(len(operator.inputs), 1))
    axis = axis_of(operator.options["axis"], len(out.shape))
    return move_steps(_joined(out, parts, axis, [1] * len(parts)), context)


@prepares("UNPACK")
def unpack(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, *outs = operands(operator, 1, len(operator.outputs))
    axis = axis_of(operator.options["axis"], len(x.shape))
    return move_steps(_parted(x, outs, axis, [1] * len(outs)), context)


@prepares("SPLIT")
def split(operator: Operator, context: Lowering) -> Iterator[Step]:
    named, x, *outs = operands(operator, 2, max(len(operator.outputs), 1))
    axis = axis_of(ints_of(named, "axis", 1)[0], len(x.shape))
    return move_steps(_parted(x, outs, axis, [x.shape[axis] // len(outs)] * len(outs)), context)


@prepares("SPLIT_V")
def split_unevenly(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, _, named, *outs = operands(operator, 3, len(operator.outputs))
    axis = axis_of(ints_of(named, "axis", 1)[0], len(x.shape))
    require(all(len(out.shape) == len(x.shape) for out in outs), "its outputs differ in their number of axes")
    return move_steps(_parted(x, outs, axis, [out.shape[axis] for out in outs]), context)


def _joined(out: Tensor, parts: Sequence[Tensor], axis: int, lengths: list[int]) -> Iterator[Move]:
    for x, section in zip(parts, _sections(out, axis, lengths), strict=True):
        require_layout(x, section.shape)
        yield Move(out, section, x, places(x).reshape(section.shape))


def _parted(x: Tensor, outs: Sequence[Tensor], axis: int, lengths: list[int]) -> Iterator[Move]:
    for out, section in zip(outs, _sections(x, axis, lengths), strict=True):
        yield rearranged(out, x, section)


def _sections(whole: Tensor, axis: int, lengths: list[int]) -> list[np.ndarray]:
    require(sum(lengths) == whole.shape[axis], "its parts do not add up to the whole")
    return np.split(places(whole), list(accumulate(lengths)), axis)[:-1]
