"""A custom operator with any one option or tensor changed is refused, or its kernels keep to their regions."""

import math
from dataclasses import replace

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.errors import ModelError
from arenite_host.model.reader import read_model
from arenite_host.options import Options
from arenite_host.prepare.lowering import Lowering
from arenite_host.prepare.steps import Region
from arenite_host.prepare.types import pointer_type
from arenite_host.reference import noise
from arenite_host.targets import find_target
from support.builder import Builder
from support.detector import detector

ODD_VALUES = [None, "3", -1, 0, 1, 2, 3, 7, 31, 32, 64, 2**31 - 1, 2**40, 0.5, 1e300, math.nan]

SMOOTHING = dict.fromkeys(["smoothing", "one_minus_smoothing", "min_signal_remaining", "smoothing_bits"], 4)
SMOOTHING |= {"alternate_smoothing": 1, "alternate_one_minus_smoothing": 7, "spectral_subtraction_bits": 3}
BANDS = [np.int16(table) for table in ([1] * 6, [2] * 6, [0, 2, 4], [0, 2, 4], [2, 2, 2])]
STACK = {"num_channels": 3, "stacker_left_context": 1, "stacker_right_context": 2, "stacker_step": 2}
FLAG = ("bool",)

# Inputs, outputs and options. A tensor is its type and then its shape, or a constant.
SAMPLES = {
    "SignalWindow": ([("int16", 2, 6), ("int16", 6)], [("int16", 2, 6)], {"shift": 3}),
    "SignalFftAutoScale": ([("int16", 8)], [("int16", 8), ("int32",)], {}),
    "SignalRfft": ([("int16", 2, 7)], [("int16", 2, 10)], {"fft_length": 8}),
    "SignalIrfft": ([("float32", 2, 14)], [("float32", 2, 12)], {"fft_length": 12}),
    "SignalEnergy": ([("int16", 8)], [("uint32", 4)], {"start_index": 1, "end_index": 4}),
    "SignalFilterBank": ([("uint32", 6), *BANDS], [("uint64", 2)], {"num_channels": 2}),
    "SignalFilterBankSquareRoot": ([("uint64", 4), ("int32",)], [("uint32", 4)], {}),
    "SignalFilterBankSpectralSubtraction": (
        [("uint32", 3)],
        [("uint32", 3)] * 2,
        SMOOTHING | {"num_channels": 3},
    ),
    "SignalPCAN": ([("uint32", 4), ("uint32", 4), ("int16", 125)], [("uint32", 4)], {"snr_shift": 6}),
    "SignalFilterBankLog": (
        [("uint32", 4)],
        [("int16", 4)],
        {"input_correction_bits": 3, "output_scale": 64},
    ),
    "SignalFramer": ([("int16", 2, 4)], [("int16", 2, 2, 6), FLAG], {"frame_size": 6, "frame_step": 2}),
    "SignalStacker": ([("int16", 3)], [("int16", 12), FLAG], STACK),
    "SignalDelay": ([("int16", 2, 4)], [("int16", 2, 4)], {"delay_length": 5}),
    "SignalOverlapAdd": ([("int16", 2, 2, 7)], [("int16", 2, 4)], {"frame_step": 2}),
    "CIRCULAR_BUFFER": ([("int8", 1, 1, 2, 2)], [("int8", 1, 3, 2, 2)], {"cycles_max": 2}),
}


def sample(kind):
    net = Builder()
    if kind not in SAMPLES:
        return detector(net, use_regular_nms=kind == "regular", detections_per_class=2)
    inputs, outputs, options = SAMPLES[kind]
    inputs = [net.input(x[1:], x[0]) if isinstance(x, tuple) else x for x in inputs]
    return net.build(*net.emit(kind, inputs, [net.tensor(x[1:], x[0]) for x in outputs], **options))


def changed_tensors(tensor):
    shape = tensor.shape
    if tensor.data is not None:
        yield replace(tensor, data=None)
        yield replace(tensor, shape=(shape[0] - 1, *shape[1:]), data=tensor.data[1:])
        yield from (replace(tensor, data=tensor.data * factor) for factor in (-1, 0, 2))
        return
    yield from (replace(tensor, dtype=np.dtype(dtype)) for dtype in ("int8", "int32"))
    yield from (replace(tensor, shape=other) for other in ((), (2, *shape), (*shape, 2)))
    for axis, length in enumerate(shape):
        for other in (0, 1, length - 1, length + 1):
            yield replace(tensor, shape=(*shape[:axis], other, *shape[axis + 1 :]))


def mutants(operator):
    for name in operator.options:
        yield from (replace(operator, options=operator.options | {name: value}) for value in ODD_VALUES)
    for side in ("inputs", "outputs"):
        tensors = getattr(operator, side)
        yield replace(operator, **{side: tensors[1:]})
        for i, tensor in enumerate(tensors):
            for other in changed_tensors(tensor):
                yield replace(operator, **{side: (*tensors[:i], other, *tensors[i + 1 :])})


def runs_within_regions(model, operator):
    """False if it is refused. Each region is a buffer of its own, past whose end a pointer raises."""
    context, rng = Lowering(model, find_target("portable"), Options()), np.random.default_rng(0)
    context.lower([operator])

    def argument(value):
        if not isinstance(value, Region):
            return tuple(map(argument, value)) if type(value) is tuple else value
        tensor = value.tensor
        data = noise(tensor, rng) if tensor.data is None else tensor.data
        whole = bytearray(tensor.nbytes if tensor.variable else data.tobytes())
        return pointer_type(tensor.dtype)(memoryview(whole)[value.start :][: value.size])

    for step in (step for layer in context.layers for step in layer.steps if step.kernel):
        step.kernel(*argument(step.arguments))
    return not context.problems


@pytest.mark.parametrize("kind", [*SAMPLES, "fast", "regular"])
def test_mutants(kind):
    model = read_model(sample(kind))
    (operator,) = model.main.operators
    assert runs_within_regions(model, operator)
    accepted = [runs_within_regions(model, mutant) for mutant in mutants(operator)]
    assert not all(accepted)


def test_what_tflm_would_crash_on_is_refused_with_a_remedy():
    net = Builder()
    fft = net.build(net.op("SignalRfft", [net.input((14,), "int16")], (16,), fft_length=14))
    for data, remedy in (
        (fft, "power of two"),
        (detector(Builder(), max_classes_per_detection=2), "detection=1"),
    ):
        with pytest.raises(ModelError, match=remedy):
            compile_model(data, "unix", "m")
