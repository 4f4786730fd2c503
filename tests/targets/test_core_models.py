"""The core models on every emulated target: their bytes, their size and their instructions."""

from functools import cache
from statistics import geometric_mean

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.model.reader import read_model
from arenite_host.reference import noise, run_reference
from support.bare_metal import ARM_AND_RISCV, MOST_STACK_BYTES, run_bare
from support.devices import EMULATED_TARGETS
from support.matching import device_with
from support.public_models import CONVOLUTIONAL, CORE_MODELS, baselines, model_path

MOST_CODE_BYTES = 32 * 1024

SCRIPT = """
import arenite, time
for name in {names}:
    net = arenite.Interpreter(__import__(name))
    open(name + ".in", "rb").readinto(net.input().data)
    start = time.ticks_cpu()
    net.invoke()
    print(time.ticks_diff(time.ticks_cpu(), start), bytes(net.output().data).hex())
"""


@cache
def builds_for(shared, target):
    return [compile_model(model_path(shared, name), target, name) for name in CORE_MODELS]


@cache
def input_and_output(shared, name):
    data = model_path(shared, name).read_bytes()
    x = noise(read_model(data).main.inputs[0], np.random.default_rng(0))
    return x, run_reference(data, [[x]]).outputs[0][0].tobytes()


def instructions_to_match(shared, builds, frozen):
    """By model, once each has given TFLM's bytes."""
    files = {f"{name}.in": input_and_output(shared, name)[0].tobytes() for name in CORE_MODELS}
    with device_with(*builds, files=files, frozen=frozen, heap_bytes=4_000_000) as device:
        printed = device.execute(SCRIPT.format(names=CORE_MODELS), timeout=600).split()
    assert printed[1::2] == [input_and_output(shared, name)[1].hex() for name in CORE_MODELS]
    return dict(zip(CORE_MODELS, map(int, printed[::2]), strict=True))


# One test a target, since compiling takes most of the time.
@pytest.mark.parametrize("target", EMULATED_TARGETS)
def test_core_models_are_exact_small_and_quick(shared, target):
    builds = builds_for(shared, target)
    instructions_to_match(shared, builds, frozen=False)
    counts = instructions_to_match(shared, builds, frozen=True)

    for build, on_m4 in zip(builds, builds_for(shared, "cortex-m4"), strict=True):
        assert build.code_bytes <= MOST_CODE_BYTES, build.name
        assert build.arena_bytes <= 1.15 * on_m4.arena_bytes, build.name
        if target in ARM_AND_RISCV:
            x, wanted = input_and_output(shared, build.name)
            run = run_bare(build, [x])
            assert run.outputs == [wanted], build.name
            assert run.stack_bytes < MOST_STACK_BYTES, build.name

    peers = baselines(shared)
    if target == "esp32c3":
        assert geometric_mean(peers[x]["rv32imc_esp_nn"]["instructions"] / counts[x] for x in counts) >= 2.5
    if target in ("esp32", "esp32s3"):
        assert geometric_mean(counts[x] / peers[x]["macs"] for x in CONVOLUTIONAL) <= 2.5


def test_code_is_small_on_unix_too(shared):
    assert max(build.code_bytes for build in builds_for(shared, "unix")) <= MOST_CODE_BYTES
