"""Operators that keep the end of a stream, against TFLM over consecutive invocations."""

import numpy as np
import pytest
from tflite_micro.python.tflite_micro.runtime import Interpreter

from arenite_host.compiler import compile_model
from arenite_host.model.schema import encode_type
from arenite_host.reference import run_reference
from support.builder import Builder
from support.matching import TARGETS, assert_matches, assert_same, device_with, run_builds

pytestmark = pytest.mark.parametrize("target", TARGETS)


def flagged(net, kind, x, shape, **options):
    return net.emit(kind, [x], [net.like(x, shape), net.tensor((), "bool")], **options)


def assert_matches_while_valid(target, net, outputs):
    """Outputs come in pairs of values and a flag, without which TFLM's values are whatever its arena held."""
    data, inputs = net.build(*outputs), net.noise(12)
    (found,) = run_builds([compile_model(data, target, "m")], [inputs])
    wanted = run_reference(data, inputs).outputs
    for i in range(0, len(outputs), 2):
        flags = [bool(turn[i + 1]) for turn in wanted]
        assert [bool(turn[i + 1][0]) for turn in found] == flags and any(flags)
        for turn in np.flatnonzero(flags):
            assert_same(found[turn][i], wanted[turn][i], where=f"invocation {turn}, output {i}")


def test_framer(target):
    net, outputs = Builder(), []
    for rows, frames, size, step, prefill in [
        ((), 1, 25, 10, False),
        ((), 1, 25, 10, True),
        ((2,), 3, 9, 2, False),
        ((2, 2), 2, 12, 3, True),
        ((3,), 2, 12, 4, False),
        ((), 3, 5, 5, False),
        ((2,), 2, 3, 7, False),
    ]:
        x = net.input((*rows, frames * step), "int16")
        options = {"frame_size": size, "frame_step": step, "prefill": prefill}
        outputs += flagged(net, "SignalFramer", x, (*rows, frames, size), **options)
    assert_matches_while_valid(target, net, outputs)


def test_stacker(target):
    net, outputs = Builder(), []
    for channels, left, right, step in [
        (10, 1, 0, 2),
        (3, 0, 0, 1),
        (5, 2, 3, 1),
        (4, 1, 2, 4),
        (9, 0, 2, 2),
    ]:
        options = {"stacker_left_context": left, "stacker_right_context": right, "stacker_step": step}
        x, shape = net.input((channels,), "int16"), (channels * (left + 1 + right),)
        outputs += flagged(net, "SignalStacker", x, shape, num_channels=channels, **options)
    assert_matches_while_valid(target, net, outputs)


def test_delay(target):
    net = Builder()
    delays = [((8,), 0), ((8,), 3), ((2, 5), 5), ((2, 3, 4), 11), ((1,), 1)]
    outputs = [net.op("SignalDelay", [net.input(shape, "int16")], delay_length=n) for shape, n in delays]
    assert_matches(target, net.build(*outputs), invocations=8)


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_overlap_add(target, dtype):
    net, outputs = Builder(), []
    for shape, step in [((1, 20), 3), ((3, 8), 4), ((2, 2, 7), 5), ((2, 6), 6), ((2, 1, 3, 4), 1)]:
        options = {"T": encode_type(np.dtype(dtype)), "frame_step": step}
        x = net.input(shape, dtype)
        outputs.append(net.op("SignalOverlapAdd", [x], (*shape[:-2], shape[-2] * step), **options))
    assert_matches(target, net.build(*outputs), invocations=8)


def circular_buffer(net, x, slots, **options):
    """TFLM keeps the slots in the output, which therefore has to be a variable."""
    out = net.variable((1, slots, *x.shape[2:]), "int8", x.scale, x.zero_point)
    net.emit("CIRCULAR_BUFFER", [x], [out], **options)
    return net.reshape(out, out.shape)


def test_circular_buffer(target):
    net = Builder()
    outputs = [
        circular_buffer(net, net.input((1, 1, 2, 3)), 4, cycles_max=1),
        circular_buffer(net, net.input((1, 1, 1, 16)), 1, cycles_max=1),
        circular_buffer(net, net.input((1, 1, 1, 7)), 5),
        circular_buffer(net, net.input((1, 1, 3, 4)), 6, cycles_max=1),
    ]
    assert_matches(target, net.build(*outputs), invocations=7)


def test_circular_buffer_keeps_its_slots_though_its_output_is_no_variable(target):
    kept, plain = Builder(), Builder()
    reference = kept.build(circular_buffer(kept, kept.input((1, 1, 1, 6)), 5))
    data = plain.build(plain.op("CIRCULAR_BUFFER", [plain.input((1, 1, 1, 6))], (1, 5, 1, 6)))
    inputs = plain.noise(7)
    (found,) = run_builds([compile_model(data, target, "m")], [inputs])
    assert_same(np.array(found), np.array(run_reference(reference, inputs).outputs))


STRIDED = """
import arenite, m
net = arenite.Interpreter(m)
for _ in range(2):
    for turn in range({turns}):
        net.input(0).data[:] = bytes([turn, 2 * turn])
        net.invoke()
        print(bytes(net.output(0).data).hex() if net.output(1).data[0] else "none")
    net.reset()
"""


def test_strided_circular_buffers_stop_the_runs_that_tflm_stops(target):
    net, turns = Builder(), 14
    first = circular_buffer(net, net.input((1, 1, 1, 2)), 3)
    data = net.build(circular_buffer(net, net.reshape(first, (1, 1, 1, 6)), 4, cycles_max=3))
    reference, wanted = Interpreter.from_bytes(data, arena_size=10_000), []
    for turn in range(turns):
        reference.set_input(np.array([[[[turn, 2 * turn]]]], np.int8), 0)
        stopped = reference.invoke()
        wanted.append("none" if stopped else reference.get_output(0).tobytes().hex())
    assert wanted.count("none") == turns - 2
    with device_with(compile_model(data, target, "m")) as device:
        assert device.execute(STRIDED.format(turns=turns)).split() == wanted * 2
