import contextlib
import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as fb

from arenite_host.errors import ModelError
from arenite_host.model import limits
from arenite_host.model.offline import read_plan, with_plan
from arenite_host.model.reader import read_model
from arenite_host.model.writer import write_model
from support.builder import Builder
from support.sample_models import classifier, control_flow, repack, unpack, with_buffers_outside


def zipped(member):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member, "{}")
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.tflite", None, "No such file"),
        ("m.tflite", b"", "empty"),
        ("m.tflite", b"hello, world", "TFL3"),
        ("m.tflite", b"\x89HDF\r\n\x1a\n", "Keras.*TFLiteConverter"),
        ("m.tflite", zipped("metadata.json"), "Keras"),
        ("m.keras", zipped("other"), "Keras"),
        ("m.tflite", zipped("m.tflite"), "zip.*Unpack"),
        ("m.tflite", gzip.compress(b"a"), "gzip"),
        ("m.tflite", b"\x08\x07\x12\x07pytorch", "ONNX.*onnx2tf"),
        ("m.tflite", b"\n<!DOCTYPE html>", "web page"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("m.cc", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("m.h", b"extern const unsigned char model[];", "only declares"),
        ("m.c", b"char m[] = {0, 0, 0, 0, 84, 70, 76, 51, 1", "no complete array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_is_named(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=f"^{name}: .*{cause}"):
        read_model(tmp_path / name)


def test_folders(tmp_path):
    with pytest.raises(ModelError, match="not a file"):
        read_model(tmp_path)
    (tmp_path / "saved_model.pb").touch()
    with pytest.raises(ModelError, match="SavedModel"):
        read_model(tmp_path)


@pytest.mark.parametrize("window", [{"offset": -1}, {"offset": 10**6}, {"length": 10**6}, {"length": -1}])
def test_a_window_outside_the_file(window):
    with pytest.raises(ModelError, match="Check the offset and length"):
        read_model(classifier()[1], **window)


def test_a_huge_file(tmp_path):
    with (tmp_path / "m.tflite").open("wb") as file:
        file.truncate(limits.FILE_BYTES.most + 1)
    with pytest.raises(ModelError, match="the limit is 268,435,456"):
        read_model(tmp_path / "m.tflite")


# The classifier's tensors start with the input, the first weights, their bias and the first output.
@pytest.mark.parametrize(
    ("record", "field", "value", "cause"),
    [
        ("root", "version", 2, "schema version"),
        ("root", "subgraphs", [], "no outputs"),
        ("main", "outputs", [999], "tensor 999"),
        ("main", "inputs", [], "reads 't0' before"),
        ("main", "inputs", [0, 0], "already has a value"),
        ("conv", "inputs", [-2], "tensor -2"),
        ("conv", "inputs", [3], "reads 't3' before"),
        ("conv", "outputs", [1], "writes 't1'"),
        ("conv", "outputs", [3, 6], "operator 1 .* writes 't6'"),
        ("conv", "opcodeIndex", 99, "does not list"),
        ("input", "shape", [1, -4], "shape"),
        ("input", "shape", [1] * 9, "9 dimensions"),
        ("input", "shape", [1 << 25], "along one axis"),
        ("input", "shape", [1 << 16] * 4, "bytes, and the limit"),
        ("input", "shape", [0, 1 << 16, 1 << 16], "bytes, and the limit"),
        ("input", "type", 99, "makes no sense"),
        ("input", "quantization", fb.QuantizationParametersT(scale=[0.0]), "scale 0"),
        ("input", "quantization", fb.QuantizationParametersT(scale=[np.nan]), "scale nan"),
        ("input", "quantization", fb.QuantizationParametersT(scale=[1.0], zeroPoint=[128]), "zero point 128"),
        ("weights", "shape", [6, 3, 2, 4], "108 bytes of data.*takes 144"),
        ("weights", "buffer", 99, "buffer 99"),
        ("weights", "sparsity", fb.SparsityParametersT(), "sparse"),
        ("weights", "quantization", fb.QuantizationParametersT(scale=[-1.0]), "scale -1"),
        ("weights", "quantization", fb.QuantizationParametersT(scale=[1.0] * 5), "5 scales along axis 0"),
        (
            "weights",
            "quantization",
            fb.QuantizationParametersT(scale=[1.0], zeroPoint=[0, 0]),
            "2 zero points",
        ),
    ],
)
def test_a_wrong_field_is_named(record, field, value, cause):
    root = unpack(classifier()[1])
    main = root.subgraphs[0]
    records = {"root": root, "main": main, "conv": main.operators[0]}
    records["input"], records["weights"] = main.tensors[:2]
    setattr(records[record], field, value)
    with pytest.raises(ModelError, match=cause):
        read_model(repack(root))


def nested_calls(depth, calls):
    net = Builder()
    number = net.subgraph(lambda net: None)
    for _ in range(depth - 1):
        outer = Builder(parent=net)
        for _ in range(calls):
            outer.emit("CALL_ONCE", [], [], init_subgraph_index=number)
        number = outer.number
    net.emit("CALL_ONCE", [], [], init_subgraph_index=number)
    return net, net.build(net.input((1,)))


def test_nesting_is_limited():
    assert len(read_model(nested_calls(16, 1)[1]).subgraphs) == 17
    with pytest.raises(ModelError, match="17 levels"):
        read_model(nested_calls(17, 1)[1])
    with pytest.raises(ModelError, match="calls written out"):
        read_model(nested_calls(16, 8)[1])


@pytest.mark.parametrize(
    ("callee", "cause"), [(3, "calls itself"), (9, "subgraph 9"), (-1, "subgraph -1"), (0, "needs 0 inputs")]
)
def test_a_wrong_call(callee, cause):
    net, _ = nested_calls(3, 1)
    net.model.subgraphs[2].operators[0].options["init_subgraph_index"] = callee
    with pytest.raises(ModelError, match=cause):
        read_model(write_model(net.model))


def test_too_many_tensors():
    data = bytearray(classifier()[1])
    table = fb.Model.GetRootAs(data).Subgraphs(0)._tab
    length = table.Vector(table.Offset(4)) - 4
    data[length : length + 4] = (10**9).to_bytes(4, "little")
    with pytest.raises(ModelError, match="1,000,000,000 tensors"):
        read_model(bytes(data))


def small_models():
    net = Builder()
    x = net.dense(net.input((1, 4)), 3, int4=True, per_channel=True)
    x = net.op("SignalRfft", [net.op("MEAN", [net.reshape(x, (3, 1)), [1]])], fft_length=8, list=(1, 2.5))
    return net.build(x), with_plan(classifier()[1]), control_flow()[1]


def test_every_truncation_is_refused():
    for data in (*small_models(), with_buffers_outside(classifier()[1])):
        for end in range(0, len(data) - 16, len(data) // 60):  # the last bytes may be padding
            with pytest.raises(ModelError):
                read_model(data[:end])


def mutations(data, count):
    rng = np.random.default_rng(0)
    words = np.frombuffer(data, "<i4", len(data) // 4)
    structure = np.flatnonzero(np.abs(words) < 1 << 21)  # offsets, lengths and indices, not weights
    for _ in range(count):
        mutant = words.copy()
        for at in rng.choice(structure, rng.integers(1, 3)):
            flipped = mutant[at] ^ (1 << int(rng.integers(31)))
            mutant[at] = rng.choice([0, 1, -1, 2**31 - 1, -(2**31), mutant[at] + 4, flipped, flipped])
        yield mutant.tobytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("which", "count"), [(0, 1200), (1, 400), (2, 150)])
def test_a_mutant_is_refused_or_can_be_planned(which, count):
    planned = 0
    for mutant in mutations(small_models()[which], count):
        try:
            output = with_plan(mutant)
        except ModelError:
            continue
        assert read_plan(read_model(output)) is not None
        planned += 1
    assert 0 < planned < count


def test_no_mutant_makes_the_reader_allocate_much():
    tracemalloc.start()
    try:
        for mutant in mutations(small_models()[0], 300):
            with contextlib.suppress(ModelError):
                read_model(mutant)
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()
