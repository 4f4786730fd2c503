"""What an emulated board would let pass: instructions that a chip lacks, unaligned accesses, a deep stack."""

from functools import cache
from importlib import import_module

import numpy as np
import pytest

from arenite_host.codegen.machine import compile_function
from arenite_host.compiler import compile_model
from arenite_host.emit.runtime import _OWN_KERNELS
from arenite_host.execution.measuring import bench
from arenite_host.reference import run_reference
from arenite_host.targets import find_target
from support.arithmetic import float_kernel, integer_kernel
from support.bare_metal import ARM_AND_RISCV, MOST_STACK_BYTES, foreign_instructions, run_bare
from support.builder import Builder
from support.devices import EMULATED_TARGETS, require
from support.graphs import random_control_flow
from support.matching import TARGETS, assert_matches, assert_same, seeded_cases
from support.products import any_batch_matmul, any_lstm, any_svdf, any_transpose_conv

# Even where words may be unaligned, LDRD, LDM, VLDR and their stores fault.
TAKE_ANY_ADDRESS = {"ldr", "ldrh", "ldrsh", "str", "strh"}


@cache
def awkward_model():
    """Rows, pixels and weights of every remainder by 4, with seeded inputs and the reference's outputs."""
    net = Builder()
    x = net.input((1, 6, 7, 3), "int8")
    y = net.depthwise(net.conv(net.conv(x, 8, activation="RELU"), 6, kernel=1))
    y = net.conv(net.max_pool(net.add(y, net.conv(x, 6, kernel=(1, 2))), 2, 1), 5, stride=2)
    floats = net.depthwise(net.conv(net.input((1, 3, 4, 2), "float32"), 3, activation="RELU6"))
    shorts = net.average_pool(net.input((1, 3, 5, 3), "int16"), 2, 1)
    data = net.build(net.softmax(net.dense(net.reshape(y, (1, -1)), 7)), net.dense(floats, 2), shorts)
    (inputs,) = net.noise()
    return data, inputs, run_reference(data, [inputs]).outputs[0]


@cache
def build_for(name):
    return compile_model(awkward_model()[0], name, "model")


@pytest.mark.parametrize("name", EMULATED_TARGETS)
def test_the_runtime_and_the_library_keep_to_the_chips_instructions(name):
    """The two arithmetic kernels call every library routine."""
    target = find_target(name)
    kernels = {import_module(f"arenite.kernels.{x}").run: counts for x, counts in _OWN_KERNELS.items()}
    for kernel, counts in (kernels | dict.fromkeys((float_kernel, integer_kernel), (3, 0, 1))).items():
        assert not foreign_instructions(target, compile_function(kernel, *counts, target.processor))


def every_family(dtype):
    def layers(net, pick):
        x = net.input((1, 4, 5, 3), dtype)
        limited = {"scale": 2**-7, "zero_point": 0} if dtype == "int8" else {}
        larger = net.op("RESIZE_BILINEAR", [net.op("TANH", [x], **limited), [6, 7]], (1, 6, 7, 3))
        padded = net.op("PAD", [larger, [[0, 0], [1, 0], [0, 1], [0, 0]]], (1, 7, 8, 3))
        turned = net.op("TRANSPOSE", [net.op("MUL", [padded, padded]), [0, 3, 1, 2]], (1, 3, 7, 8))
        mean = net.op("MEAN", [net.op("GATHER", [turned, [2, 0]], (1, 2, 7, 8), axis=1), [1, 2]], (1, 8))
        if dtype == "int8":
            converted = net.op("DEQUANTIZE", [x], dtype="float32")
        else:
            converted = net.op("QUANTIZE", [x], dtype="int8", scale=0.05, zero_point=3)
        products = [
            make(net, pick, dtype) for make in (any_lstm, any_svdf, any_transpose_conv, any_batch_matmul)
        ]
        return [net.softmax(mean), net.op("HARD_SWISH", [x]), converted, *products]

    return seeded_cases(layers, 1)


@pytest.mark.parametrize("name", sorted(set(EMULATED_TARGETS) - set(TARGETS)))
def test_every_family_of_operators_suits_the_chip(name, shared):
    """The operators' own tests do this for the other targets. Loading code onto a device checks its instructions."""
    signal = (shared / "models/audio_preprocessor_int8.tflite").read_bytes()
    others = [*seeded_cases(random_control_flow, 1), awkward_model()[0], signal]
    assert_matches(name, *every_family("int8"), *every_family("float32"), *others)


def test_xtensa_stays_within_the_stack():
    """Its dot products keep a buffer in the frame, and an LSTM calls them from deepest down."""
    (case,) = every_family("int8")
    require("esp32")
    assert 0 < bench(compile_model(case.data, "esp32", "model")).stack_bytes < MOST_STACK_BYTES


@pytest.mark.parametrize(
    ("name", "richer"), [("cortex-m0", "cortex-m3"), ("cortex-m3", "cortex-m4"), ("cortex-m4", "cortex-m7")]
)
def test_a_richer_chips_code_is_caught(name, richer):
    assert foreign_instructions(find_target(name), build_for(richer).modules.machine_code)


@pytest.mark.parametrize("name", ARM_AND_RISCV)
def test_no_access_is_unaligned_for_its_chip(name):
    _, inputs, outputs = awkward_model()
    build = build_for(name)
    takes_any = build.target.processor.reads_unaligned
    run = run_bare(build, inputs, constants_at=1 if takes_any else 0, watch=True)
    assert run.unaligned <= (TAKE_ANY_ADDRESS if takes_any else set())
    assert 0 < run.stack_bytes < MOST_STACK_BYTES
    for found, wanted in zip(run.outputs, outputs, strict=True):
        assert_same(np.frombuffer(found, wanted.dtype), wanted)


@pytest.mark.parametrize(("name", "load"), [("cortex-m3", "ldr"), ("esp32c3", "lw")])
def test_an_unaligned_access_is_caught(name, load):
    assert load in run_bare(build_for(name), awkward_model()[1], constants_at=1, watch=True).unaligned
