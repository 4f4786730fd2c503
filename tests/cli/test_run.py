import json
import os
import subprocess

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as fb

from arenite_host import compile_model
from arenite_host.cli.deploying import usage_lines
from arenite_host.reference import run_reference
from support.builder import Builder
from support.commands import EXAMPLES, PROGRAM, SHAPES, arenite, assert_refused, on_terminal, report, saved
from support.devices import require, run_on
from support.sample_models import repack, unpack

DRAWINGS, LABELS = EXAMPLES / "drawings", EXAMPLES / "labels.txt"

# Each model with samples, and what has to be said about them.
SAMPLED = {
    "person_detect": ["--scale", "stored"],
    "micro_speech": ["--frontend", "models/audio_preprocessor_int8.tflite"],
    "mnist_lstm_int8": [],
    "mnist_lstm_float": ["--scale", "0..1"],
    "emlearn_mnist_int8": [],
    "lenet5_nchw": [],
    "resnet8_int8": [],
    "resnet8_float": ["--scale", "0..255"],
    "kws_ref_int8": [],
    "meter_digit_v16_uint8": [],
}


@pytest.mark.parametrize("model", SAMPLED)
def test_the_shared_samples_give_tflms_outputs(shared, monkeypatch, model):
    monkeypatch.chdir(shared)
    index = json.loads((shared / "inputs/index.json").read_text())
    wanted = {
        f"inputs/{x['file']}": x["tflm_check"][model] for x in index if model in x.get("tflm_check", ())
    }
    results = report("run", f"models/{model}.tflite", *wanted, *SAMPLED[model])["results"]
    assert [x["input"] for x in results] == list(wanted)
    for result, right in zip(results, wanted.values(), strict=True):
        (output,) = result["outputs"]
        assert result["argmax"] == result.get("class", right["argmax"]) == right["argmax"]
        assert output.get("stored", output["values"]) == pytest.approx(right["output"], abs=1e-5)


@pytest.mark.parametrize(
    "options",
    [[], ["--target", "cortex-m4"], ["--feed-rows", "--weights", "stream"], ["--whole-tensors"]],
    ids=" ".join,
)
def test_the_example_names_its_drawings(options):
    require("cortex-m4" if "cortex-m4" in options else "unix")
    result = arenite("run", SHAPES, DRAWINGS, "--labels", LABELS, *options)
    assert [line.split(" (")[0] for line in result.out.splitlines()] == [
        f"{DRAWINGS / name}.png: {name}" for name in LABELS.read_text().split()
    ]
    assert result.err == "Input: 48x48 grey, resized (bilinear); pixels scaled to 0..1, so stored less 128.\n"


def test_an_unclear_scale_is_asked_for_on_a_terminal_and_refused_in_a_pipe(tmp_path):
    net = Builder()
    model = saved(tmp_path, net.build(net.op("NEG", [net.input((1, 2, 2, 1), "float32")])))
    assert_refused(r"circle.png: .* --scale 0\.\.1 .* --scale imagenet", "run", model, DRAWINGS)
    asked = on_terminal("run", model, DRAWINGS, "--json", typed="0..255\n")
    assert asked.err.count("does not say how pixels were scaled") == 1
    assert json.loads(asked.out) == report("run", model, DRAWINGS, "--scale", "0..255")


def test_several_inputs_and_outputs(tmp_path):
    net = Builder()
    a, b = net.input((1, 2), "float32"), net.input((1, 2), "float32")
    root = unpack(net.build(net.add(a, b), net.op("SUB", [a, b])))
    graph = root.subgraphs[0]
    named = list(map(fb.TensorMapT, ("temp", "accel", "zone", "gap"), (*graph.inputs, *graph.outputs)))
    root.signatureDefs = [fb.SignatureDefT(named[1::-1], named[:1:-1], "serving_default")]
    model = saved(tmp_path, repack(root), "inputs.tflite")
    files = saved(tmp_path, "1,2\n3,4\n", "a.csv"), saved(tmp_path, "10,20\n30,40\n", "b.csv")
    results = report("run", model, *files)["results"]
    assert [[x["values"] for x in y["outputs"]] for y in results] == [
        [[11, 22], [-9, -18]],
        [[33, 44], [-27, -36]],
    ]
    assert "  gap: -27 -36" in arenite("run", model, *files, "--shape", "accel=1,2").out.splitlines()
    assert_refused("has 2 inputs .temp .* accel ", "run", model, files[0])
    assert_refused("different numbers of samples", "run", model, files[0], saved(tmp_path, "1,2", "c.csv"))

    build = compile_model(model, "portable")
    build.write(tmp_path / "disk")
    pasted = "\n".join(usage_lines([build])).replace("0.0", "5.0", 1).replace("0.0", "2.0", 1)
    printed = run_on(
        "portable", f"{pasted}\nprint(net.input(1).name, net.output(0).name)", files=tmp_path / "disk"
    )
    assert printed.splitlines() == ["array('f', [7.0, 7.0])", "array('f', [3.0, 3.0])", "accel zone"]


def test_only_probabilities_or_labels_make_classes(tmp_path):
    table, labels = saved(tmp_path, "2,-3", "x.csv"), saved(tmp_path, "a\nb", "labels.txt")
    for kind, options, line in [
        ("NEG", [], "-2 3 (largest at 1)"),
        ("NEG", ["--labels", labels], "b (class 1, score 3)"),
        ("LOGISTIC", [], "class 0, from 0.8808 0.04743"),
    ]:
        net = Builder()
        model = saved(tmp_path, net.build(net.op(kind, [net.input((1, 2), "float32")])))
        assert arenite("run", model, table, *options).out == f"{table}: {line}\n"


def test_state_starts_afresh_unless_it_is_kept(tmp_path):
    net = Builder()
    x, handle = net.input((1, 1), "float32"), net.handle("sum")
    net.call_once(lambda net: net.assign(net.handle("sum"), np.zeros((1, 1), np.float32)))
    total = net.add(net.read(handle, x), x)
    net.assign(handle, total)
    arguments = "run", saved(tmp_path, net.build(total)), saved(tmp_path, "1\n2\n4\n", "x.csv")
    for options, sums in [([], [1, 2, 4]), (["--keep-state"], [1, 3, 7])]:
        assert [x["outputs"][0]["values"][0] for x in report(*arguments, *options)["results"]] == sums


def test_many_samples_go_in_batches(tmp_path):
    net = Builder()
    data = net.build(net.dense(net.input((1, 40_000)), 3))
    samples = net.noise(30)
    np.save(tmp_path / "x.npy", np.array(samples))
    results = report("run", saved(tmp_path, data), tmp_path / "x.npy")["results"]
    wanted = [outputs[0].ravel().tolist() for outputs in run_reference(data, samples).outputs]
    assert [x["outputs"][0]["stored"] for x in results] == wanted


def test_one_probability_is_two_classes(tmp_path):
    net = Builder()
    model = saved(tmp_path, net.build(net.op("LOGISTIC", [net.input((1, 1), "float32")])))
    np.save(tmp_path / "x.npy", np.float32([-2, 3, np.nan]))
    files = tmp_path / "x.npy", "--labels", saved(tmp_path, "cat\ndog\n", "labels.txt")
    assert [line.split(": ")[1] for line in arenite("run", model, *files).out.splitlines()] == [
        "cat (class 0, score 0.8808)",
        "dog (class 1, score 0.9526)",
        "not-finite",
    ]


def test_labels_stay_text_in_any_locale(tmp_path):
    labels = saved(tmp_path, "a\nb\n\x1b[2Jétoile\nd\n", "labels.txt")
    command = [*PROGRAM, "run", SHAPES, DRAWINGS / "star.png", "--labels", labels]
    result = subprocess.run(command, env={**os.environ, "PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert rb": \x1b[2J\xe9toile (class 2" in result.stdout


def test_bad_input(tmp_path):
    assert_refused("cannot read .*absent.png", "run", SHAPES, tmp_path / "absent.png")
    assert_refused("has no input files", "run", SHAPES, tmp_path)
    assert_refused("2 labels.* 4 classes", "run", SHAPES, DRAWINGS, "--labels", saved(tmp_path, "a\nb", "l"))
    assert_refused("not a scale", "run", SHAPES, DRAWINGS, "--scale", "255")
    assert_refused("cannot be opened", "run", SHAPES, DRAWINGS, "--port", tmp_path / "tty")
    assert_refused("as socket://127.0.0.1:5871", "run", SHAPES, DRAWINGS, "--port", "127.0.0.1:5871")
