"""What an emulated board would let pass: instructions that a chip lacks, unaligned accesses, a deep stack."""

from functools import cache

import numpy as np
import pytest

from arenite_host.codegen.machine import compile_function
from arenite_host.compiler import compile_model
from arenite_host.reference import run_reference
from arenite_host.targets import find_target
from support.arithmetic import float_kernel, integer_kernel
from support.bare_metal import ARM_AND_RISCV, MOST_STACK_BYTES, foreign_instructions, run_bare
from support.builder import Builder
from support.matching import assert_same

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


@cache
def arithmetic_for(name):
    """Code that holds every library routine of the target."""
    processor = find_target(name).processor
    return b"".join(compile_function(kernel, 3, 0, 1, processor) for kernel in (float_kernel, integer_kernel))


@pytest.mark.parametrize("name", ARM_AND_RISCV)
def test_code_keeps_to_its_chips_instructions(name):
    code = build_for(name).modules.machine_code + arithmetic_for(name)
    assert not foreign_instructions(find_target(name), code)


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
