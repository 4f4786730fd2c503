"""The core models on the Cortex-M and RISC-V targets."""

from functools import cache

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.model.reader import read_model
from arenite_host.reference import noise, run_reference
from support.bare_metal import ARM_AND_RISCV, MOST_STACK_BYTES, foreign_instructions, run_bare
from support.matching import device_with

CORE_MODELS = [
    "ad01_int8",
    "kws_ref_int8",
    "resnet8_int8",
    "vww_96_int8",
    "str_ww_int8",
    "person_detect",
    "micro_speech",
]

SCRIPT = """
import arenite
for name in {names}:
    net = arenite.Interpreter(__import__(name))
    open(name + ".in", "rb").readinto(net.input().data)
    net.invoke()
    print(bytes(net.output().data).hex())
"""

pytestmark = pytest.mark.parametrize("target", ARM_AND_RISCV)


@cache
def builds_for(shared, target):
    return [compile_model(shared / "models" / f"{name}.tflite", target, name) for name in CORE_MODELS]


@cache
def input_and_output(shared, name):
    data = (shared / "models" / f"{name}.tflite").read_bytes()
    x = noise(read_model(data).main.inputs[0], np.random.default_rng(0))
    return x, run_reference(data, [[x]]).outputs[0][0].tobytes()


@pytest.mark.parametrize("frozen", [False, True], ids=["imported", "frozen"])
def test_outputs_are_tflms_bytes(shared, target, frozen):
    files = {f"{name}.in": input_and_output(shared, name)[0].tobytes() for name in CORE_MODELS}
    with device_with(*builds_for(shared, target), files=files, frozen=frozen, heap_bytes=4_000_000) as device:
        printed = device.execute(SCRIPT.format(names=CORE_MODELS))
    assert printed.split() == [input_and_output(shared, name)[1].hex() for name in CORE_MODELS]


def test_code_suits_the_chip(shared, target):
    for build in builds_for(shared, target):
        x, wanted = input_and_output(shared, build.name)
        run = run_bare(build, [x])
        assert run.outputs == [wanted], build.name
        assert run.stack_bytes < MOST_STACK_BYTES, build.name
        assert not foreign_instructions(build.target, build.modules.machine_code), build.name


def test_code_and_arenas_are_small(shared, target):
    for build, on_m4 in zip(builds_for(shared, target), builds_for(shared, "cortex-m4"), strict=True):
        assert build.code_bytes <= 32 * 1024, build.name
        assert build.arena_bytes <= 1.15 * on_m4.arena_bytes, build.name
