import json

import numpy as np
import pytest

from arenite_host import compiler, reference
from arenite_host.model.reader import read_model
from support.builder import Builder
from support.commands import SHAPES, arenite, assert_refused, report, saved
from support.devices import require
from support.sample_models import classifier, control_flow

# The core models, with their samples and what has to be said about those.
CORE = {
    "ad01_int8": [],
    "kws_ref_int8": ["inputs/kws"],
    "resnet8_int8": ["inputs/cifar"],
    "vww_96_int8": ["inputs/person/person.bmp", "inputs/person/no_person.bmp"],
    "str_ww_int8": [],
    "person_detect": ["inputs/person/person.bmp", "inputs/person/no_person.bmp", "--scale", "stored"],
    "micro_speech": ["inputs/speech", "--frontend", "models/audio_preprocessor_int8.tflite"],
}
# Bytecode takes seconds for each invocation.
ONE_SAMPLE = {"inputs/kws": "inputs/kws/no.i8", "inputs/cifar": "inputs/cifar/cat.i8"}


@pytest.mark.parametrize("target", ["unix", "portable", "cortex-m4"])
@pytest.mark.parametrize("name", CORE)
def test_the_core_models_are_bit_exact_in_every_layer(shared, monkeypatch, name, target):
    require(target)
    monkeypatch.chdir(shared)
    samples = CORE[name]
    if target == "portable":
        samples = [ONE_SAMPLE.get(x, x) for x in samples if "no_person" not in x] + ["--noise", "1"]
    path = shared / f"models/{name}.tflite"
    verdict = report("verify", path, "--target", target, *samples)
    assert (verdict["ok"], verdict["reference"], verdict["tolerance"]) == (True, "TFLM", 0)
    computing = [x for x in read_model(path).main.operators if x.kind != "RESHAPE"]
    assert verdict["inner_tensors"] >= len(computing) - 1


@pytest.fixture
def miscompile(monkeypatch):
    """Makes the compiler get one operator's bias wrong, in its last channel."""

    def spoil(index, amount):
        def simplify(model, options):
            bias = model.main.operators[index].inputs[2]
            bias.data = bias.data + np.eye(bias.size, dtype=bias.dtype)[-1] * amount
            return real(model, options)

        real = compiler.simplify
        monkeypatch.setattr(compiler, "simplify", simplify)

    return spoil


def four_layers(dtype):
    """Its tensors are listed last first, since a file may have them in any order."""
    net = Builder()
    x = net.input((1, 16, 16, 4), dtype)
    for _ in range(4):
        x = net.conv(x, 8)
    net.graph.tensors = net.graph.tensors[::-1]
    return net.build(x), [operator.outputs[0].name for operator in net.graph.operators]


@pytest.mark.parametrize(
    ("dtype", "amount", "index", "target"),
    [
        ("int8", 5000, 0, "unix"),
        ("int8", 300, 2, "unix"),
        ("int8", 5000, 3, "unix"),
        ("int8", 5000, 1, "cortex-m4"),
        ("float32", 0.5, 1, "unix"),
    ],
)
def test_the_first_layer_that_differs_is_named(tmp_path, miscompile, dtype, amount, index, target):
    require(target)
    data, names = four_layers(dtype)
    miscompile(index, amount)
    result = arenite("verify", saved(tmp_path, data), "--target", target)
    assert result.status == 1
    assert f"first layer that differs is operator {index} (CONV_2D), in tensor '{names[index]}'" in result.out


def test_a_difference_that_the_output_hides_is_found(tmp_path, miscompile):
    net = Builder()
    data = net.build(net.dense(net.dense(net.input((1, 8), "float32"), 8), 2, weights=0))
    miscompile(0, 0.5)
    result = arenite("verify", saved(tmp_path, data), "--json")
    difference = json.loads(result.out)["difference"]
    assert result.status == 1
    assert (difference["operator"], difference["differing"], difference["values"]) == (0, 1, 8)


def float_edges():
    net = Builder()
    x = net.op("QUANTIZE", [net.input((1, 6, 6, 2), "float32")], dtype="int8", scale=0.01, zero_point=3)
    return net.build(net.op("DEQUANTIZE", [net.conv(net.conv(x, 4), 4)], dtype="float32"))


@pytest.mark.parametrize(
    ("data", "options", "exact"),
    [
        (classifier()[1], ["--feed-rows"], True),
        (classifier()[1], ["--weights", "stream"], True),
        (classifier("int16")[1], ["--whole-tensors", "--weights", "file"], True),
        (classifier("float32")[1], [], False),
        (control_flow()[1], [], False),
        (float_edges(), [], True),
        (float_edges(), ["--int8-edges"], True),
    ],
    ids=["fed", "streamed", "int16", "float", "control flow", "float edges", "int8 edges"],
)
def test_every_kind_of_build_is_followed_inside(tmp_path, data, options, exact):
    verdict = report("verify", saved(tmp_path, data), *options)
    assert verdict["inner_tensors"] > 0
    assert (verdict["tolerance"] == 0) == exact


def test_without_tflm_it_says_what_it_used(monkeypatch):
    monkeypatch.setattr(reference, "find_spec", lambda name: None)
    result = arenite("verify", SHAPES)
    assert result.status == 0
    assert "matches LiteRT BUILTIN_REF" in result.out and "tflite-micro is not installed" in result.out


def test_there_must_be_something_to_compare():
    assert_refused("nothing to verify", "verify", SHAPES, "--noise", "0")
