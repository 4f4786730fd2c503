"""Holds compiled models against the reference, so that a case is one line."""

import base64
import random
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arenite_host.compiler import compile_model
from arenite_host.model.reader import read_model
from arenite_host.output import write_files
from arenite_host.reference import TFLM, noise, run_reference
from support.bare_metal import foreign_instructions
from support.builder import Builder
from support.devices import device_for

# One target for each set of primitives and each instruction set.
TARGETS = ["unix", "portable", "cortex-m4", "esp32", "esp32c3"]

# Of a long list, a seeded third does for this one: it has hardly any code of its own.
_SAMPLED_TARGET, _FEW_CASES = "esp32c3", 8

FLOAT_TOLERANCE = 1e-5  # of an output's largest magnitude, or of 1 if that is less

# Runs each model in an arena of exactly its size, full of junk, between guard bytes.
SCRIPT = """
import arenite, binascii, gc, sys
GUARD = b"\\xc3" * 64
for name, invocations in {cases}:
    model = __import__(name)
    size = model.ARENA_BYTES
    arena = arenite.Arena(size)
    whole = bytearray(GUARD + (bytes(range(1, 252)) * (size // 251 + 1))[:size] + GUARD)
    arena.memory = memoryview(whole)[64 : 64 + size]
    net = arenite.Interpreter(model, arena)
    with open(name + ".in", "rb") as file:
        for _ in range(invocations):
            for i in range(bool(model.ROW_BYTES), model.INPUTS):
                file.readinto(net.input(i).data)
            net.feed(file.readinto) if model.ROW_BYTES else net.invoke()
            for i in range(model.OUTPUTS):
                print(binascii.b2a_base64(net.output(i).data).decode(), end=".")
    assert whole[:64] == GUARD and whole[-64:] == GUARD, name + " wrote outside its arena"
    del sys.modules[name], sys.modules[name + "_code"]
    model = net = arena = whole = None
    gc.collect()
"""


@dataclass
class Case:
    """A model's bytes. Without inputs, as `run_reference` takes them, it gets seeded noise."""

    data: bytes
    inputs: list | None = None
    options: object = None
    label: object = ""
    tolerance: float = FLOAT_TOLERANCE  # for floats
    reference: str = TFLM


def seeded_cases(make, count, **fields):
    """`make(net, pick)` builds a model and returns its outputs; `pick(a, b, ...)` is a seeded choice."""
    for seed in range(count):
        net = Builder(seed)
        outputs = make(net, lambda *choices, rng=net.rng: choices[rng.integers(len(choices))])
        yield Case(
            net.build(*(outputs if isinstance(outputs, tuple | list) else [outputs])), label=seed, **fields
        )


def assert_matches(target, *cases, invocations=2):
    """Each case, or model's bytes, gives the reference's outputs over consecutive invocations.

    All run on one device, so pass many at once. Returns their builds.
    """
    cases = [case if isinstance(case, Case) else Case(case) for case in cases]
    if target == _SAMPLED_TARGET and len(cases) > _FEW_CASES:
        cases = random.Random(0).sample(cases, max(len(cases) // 3, _FEW_CASES))
    inputs = [case.inputs or _noise(case.data, invocations) for case in cases]
    builds = [compile_model(case.data, target, f"m{i}", case.options) for i, case in enumerate(cases)]
    for number, (case, given, found) in enumerate(
        zip(cases, inputs, run_builds(builds, inputs), strict=True)
    ):
        expected = run_reference(case.data, given)
        assert expected.name == case.reference, f"case {number} {case.label}: {expected.refusal}"
        for turn, outputs in enumerate(expected.outputs):
            for index, wanted in enumerate(outputs):
                where = f"case {number} {case.label}, invocation {turn}, output {index}"
                assert_same(found[turn][index], wanted, case.tolerance, where)
    return builds


def assert_same(found, wanted, tolerance=FLOAT_TOLERANCE, where=""):
    found = found.reshape(wanted.shape)
    if wanted.dtype.kind == "f":
        allowed = tolerance * np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        np.testing.assert_allclose(found, wanted, rtol=0, atol=allowed, err_msg=where)
    else:
        np.testing.assert_array_equal(found, wanted, err_msg=where)


def run_builds(builds, inputs):
    """The outputs, by build and invocation, given the inputs in the same way."""
    files = {}
    for build, invocations in zip(builds, inputs, strict=True):
        fed = bool(build.plan.pieces.program.fed_row_bytes)
        files[f"{build.name}.in"] = b"".join(
            x.tobytes() for given in invocations for x in given[fed:] + given[:fed]
        )
    script = SCRIPT.format(
        cases=[(build.name, len(given)) for build, given in zip(builds, inputs, strict=True)]
    )
    heap_bytes = max(2_000_000, *(12 * build.arena_bytes + 2 * build.flash_bytes for build in builds))
    with device_with(*builds, files=files, heap_bytes=heap_bytes) as device:
        printed = iter(device.execute(script, timeout=600).split("."))
    return [
        [
            [
                np.frombuffer(base64.b64decode(next(printed)), x.dtype)
                for x in build.plan.pieces.program.outputs
            ]
            for _ in given
        ]
        for build, given in zip(builds, inputs, strict=True)
    ]


@contextmanager
def device_with(*builds, files=None, frozen=False, heap_bytes=None):
    """A device of the builds' target that can import them, and that has `files`, by name, on its disk."""
    with tempfile.TemporaryDirectory() as scratch:
        disk, firmware = Path(scratch, "disk"), Path(scratch, "firmware")
        write_files(disk, files or {})
        for build in builds:
            assert not foreign_instructions(build.target, build.modules.machine_code), build.name
            write_files(firmware if frozen else disk, build.files)
        options = {"files": disk, "frozen": firmware if frozen else None, "heap_bytes": heap_bytes}
        with device_for(builds[0].target.name, **options) as device:
            yield device


def _noise(data, invocations):
    rng = np.random.default_rng(0)
    inputs = read_model(data).main.inputs
    return [[noise(tensor, rng) for tensor in inputs] for _ in range(invocations)]
