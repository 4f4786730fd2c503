"""Operators that keep the end of a stream: the Signal library's buffers, and CIRCULAR_BUFFER.

While `valid` is false TFLM leaves an output as the arena held it. Here it is the latest samples.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from arenite.kernels import streams
from arenite.kernels.streams import Frames
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require, require_shape, signature, unsupported_types
from .custom import typed_operands, whole_option
from .lowering import Lowering, Unsupported, prepares
from .reshape import copy_step
from .steps import Region, Step, call, reads, updates, writes

_MOST_STATE = 1 << 24  # samples, which is 17 minutes at 16 kHz


def _state(count: int, dtype: np.dtype | type) -> Region:
    if count > _MOST_STATE:
        raise Unsupported(f"keeps more than {_MOST_STATE} samples. Use a shorter delay or shorter frames.")
    return updates(Tensor("history", (max(count, 1),), np.dtype(dtype), variable=True))


@prepares("SignalFramer", types="int16")
def framer(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out, valid = typed_operands(operator, "int16", "int16 bool")
    size, step = whole_option(operator, "frame_size", 1), whole_option(operator, "frame_step", 1)
    require(x.shape and x.shape[-1] % step == 0, "its input is no whole number of steps")
    count = x.shape[-1] // step
    require_shape(out, (*x.shape[:-1], count, size))
    require_shape(valid, (), "flag")
    if operator.options.get("prefill"):
        require(step <= size, "it prefills frames that do not overlap")
        kept, early = size - step, 0
    else:
        early = (size - 1) // step
        kept = early * step
    shape = Frames(prod(x.shape[:-1]), count, size, step, kept)
    yield call(streams.cut_frames, writes(out), _state(shape.streams * kept, x.dtype), reads(x), shape)
    yield call(streams.warm_up, writes(valid), _state(1, np.int32), count, early)


@prepares("SignalStacker", types="int16")
def stacker(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out, valid = typed_operands(operator, "int16", "int16 bool")
    channels = whole_option(operator, "num_channels")
    left, right = (whole_option(operator, f"stacker_{side}_context") for side in ("left", "right"))
    frames = left + 1 + right
    period = whole_option(operator, "stacker_step", 1, frames)
    require_shape(x, (channels,), "input")
    require_shape(out, (frames * channels,))
    require_shape(valid, (), "flag")
    shape = Frames(1, 1, out.size, channels, out.size - channels)
    state = _state(shape.kept, x.dtype), _state(1, np.int32)
    yield call(streams.stack, writes(out), writes(valid), *state, reads(x), shape, right, period)


@prepares("SignalDelay", types="int16")
def delay(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = typed_operands(operator, "int16", "int16")
    require(x.shape, "its input has no axis to run along")
    require_shape(out, x.shape)
    length, rows = whole_option(operator, "delay_length"), prod(x.shape[:-1])
    if length:
        state = _state(rows * length, x.dtype), _state(1, np.int32)
        yield call(streams.delay, writes(out), *state, reads(x), rows, x.shape[-1], length)
    else:
        yield copy_step(out, x)


@prepares("SignalOverlapAdd", types="int16 float32")
def overlap_add(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = operands(operator, 1)
    if signature(x, out) not in ("int16 int16", "float32 float32"):
        raise unsupported_types(x, out)
    require(len(x.shape) >= 2 and x.size, "its input has no frames")
    *outer, count, size = x.shape
    step = whole_option(operator, "frame_step", 1, size)
    require_shape(out, (*outer, count * step))
    shape = Frames(prod(outer), count, size, step, size - step)
    yield call(streams.overlap_add, writes(out), _state(shape.streams * shape.kept, x.dtype), reads(x), shape)


@prepares("CIRCULAR_BUFFER", types="int8")
def circular_buffer(operator: Operator, context: Lowering) -> Iterator[Step]:
    """With a stride in time, the runs between outputs end here, as TFLM's do with kTfLiteAbort."""
    x, out = typed_operands(operator, "int8", "int8")
    require(len(out.shape) == 4 and out.shape[0] == 1, "its output is not one batch of slots")
    require_shape(x, (1, 1, *out.shape[2:]), "input")
    slots = out if out.variable else replace(out, variable=True)
    yield call(streams.remember, updates(slots), out.size, reads(x), x.size)
    period = whole_option(operator, "cycles_max", 0, _MOST_STATE, default=0) or _implied_period(out)
    if period > 1:
        onward = Step()
        yield Step(streams.is_due, (_state(1, np.int32), period - 1, period), onward)
        yield Step(outcome=context.early_end)
        yield onward
    if slots is not out:
        yield copy_step(out, slots)


def _implied_period(out: Tensor) -> int:
    """TFLM's rule for files from before the option."""
    if out.shape[1] in (5, 13, 25):
        return 1
    if out.shape[2:] == (2, 96):
        raise Unsupported(
            "has a stride that TFLM takes from the models loaded before it. Set its cycles_max."
        )
    return 2
