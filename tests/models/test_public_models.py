"""Every public model: the reference's results, and no more instructions or bytes than `make bench` recorded."""

import pytest

from arenite_host import Options, compile_model, run, verify
from arenite_host.execution.expecting import ROUNDING_TOLERANCE, expect, seeded_noise
from arenite_host.execution.measuring import count_instructions
from arenite_host.execution.running import outputs_of
from arenite_host.execution.session import open_session, pack_inputs
from arenite_host.execution.verifying import Comparison
from arenite_host.reference import LITERT, TFLM, run_reference
from support.devices import ONE_TARGET_PER_INSTRUCTION_SET, require
from support.matching import Case, assert_matches
from support.public_models import CORE_MODELS, baselines, mean_ratio, model_names, model_path, recorded

NAMES = sorted(recorded()["cortex-m4"])
BEYOND_TFLM = {"ad01_hybrid", "knock_dilated_hybrid", "kws_ref_hybrid", "micro_speech_legacy_uint8"}
MOST_GROWTH = 1.03


def test_every_model_has_a_record(shared):
    assert [sorted(recorded()[target]) for target in ONE_TARGET_PER_INSTRUCTION_SET] == [
        model_names(shared)
    ] * 3


@pytest.mark.parametrize("name", NAMES)
def test_inner_tensors(shared, name):
    verdict = verify(compile_model(model_path(shared, name), "unix"))
    assert verdict.ok, verdict.difference
    assert bool(verdict.tflm_refusal) == (name in BEYOND_TFLM)


@pytest.mark.parametrize("target", ONE_TARGET_PER_INSTRUCTION_SET)
@pytest.mark.parametrize("name", NAMES)
def test_outputs_and_costs(shared, name, target):
    require(target)
    build = compile_model(model_path(shared, name), target, "model")
    inputs = seeded_noise(build, 2)
    with open_session(build, {"inputs": pack_inputs(build, inputs)}) as session:
        outputs = outputs_of(session, len(inputs), keep_state=True)
        instructions = count_instructions(session)
    assert not list(Comparison(build, expect(build, inputs)).of_outputs(outputs))

    costs = {"instructions": instructions, "arena_bytes": build.arena_bytes, "code_bytes": build.code_bytes}
    for figure, before in recorded()[target][name].items():
        assert costs[figure] < MOST_GROWTH * before, f"{figure} grew. If that is worth it, run make bench"
    if target == "cortex-m4" and (peer := baselines(shared).get(name, {}).get("m4_cmsis_nn")):
        assert instructions * (1.4 if name in CORE_MODELS else 1) < peer["instructions"]
        assert build.arena_bytes * (2 if name in CORE_MODELS else 1) < peer["total"]
        assert build.flash_bytes < peer["flash_with_model"] or name not in CORE_MODELS


def test_the_record_meets_the_headline(shared):
    peers = baselines(shared)

    def gain(names, target, figure, peer, peers_figure):
        ours = recorded()[target]
        return mean_ratio((peers[x][peer][peers_figure] for x in names), (ours[x][figure] for x in names))

    assert gain(CORE_MODELS, "cortex-m4", "instructions", "m4_cmsis_nn", "instructions") >= 2
    assert gain(CORE_MODELS, "cortex-m4", "arena_bytes", "m4_cmsis_nn", "total") >= 4
    assert gain(peers, "cortex-m4", "instructions", "m4_cmsis_nn", "instructions") >= 2.5
    assert gain(peers, "cortex-m4", "arena_bytes", "m4_cmsis_nn", "total") >= 3
    assert gain(peers, "esp32c3", "instructions", "rv32imc_esp_nn", "instructions") >= 2.5


@pytest.mark.parametrize("name", ["vww_96_int8", "person_detect"])
def test_a_fed_image_is_never_whole(shared, name):
    case = Case(model_path(shared, name).read_bytes(), options=Options(feed_rows=True))
    (build,) = assert_matches("cortex-m4", case)
    assert build.arena_bytes <= 12_000


@pytest.mark.parametrize("name", sorted(BEYOND_TFLM))
def test_what_tflm_refuses_is_near_litert(shared, name):
    data = model_path(shared, name).read_bytes()
    build = compile_model(data, "unix")
    inputs = seeded_noise(build, 3)
    expected = run_reference(data, inputs)
    assert expected.name == LITERT
    for (found,), (wanted,) in zip(run(build, inputs), expected.outputs, strict=True):
        span = max(abs(wanted).max(), 1) if wanted.dtype.kind == "f" else 256
        assert abs(found.astype(float) - wanted).max() <= ROUNDING_TOLERANCE * span


def test_a_streaming_model_over_100_invocations(shared):
    build = compile_model(model_path(shared, "mww_okay_nabu_v2"), "unix")
    verdict = verify(build, noise=100)
    assert (verdict.difference, verdict.reference, verdict.tolerance) == (None, TFLM, 0)
