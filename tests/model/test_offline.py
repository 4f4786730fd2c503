import io
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as fb

from arenite_host.errors import ModelError
from arenite_host.memory.placement import place
from arenite_host.memory.problem import Buffer
from arenite_host.model.metadata import with_metadata
from arenite_host.model.offline import METADATA_NAME, head_bytes, read_plan, with_plan
from arenite_host.model.reader import read_model
from arenite_host.model.tflm_head import demand
from arenite_host.model.writer import write_model
from arenite_host.reference import noise, run_reference, tflm_head_bytes
from support.builder import Builder
from support.sample_models import bottleneck, classifier, control_flow, repack, unpack, with_buffers_outside


def assert_same_results(first, second):
    rng = np.random.default_rng(0)
    inputs = [[noise(tensor, rng) for tensor in read_model(first).main.inputs] for _ in range(3)]
    before, after = run_reference(first, inputs), run_reference(second, inputs)
    assert after.name == before.name
    np.testing.assert_equal(after.outputs, before.outputs)


def planned_heads(data):
    """TFLM's head without and with a plan, which must be harmless and as large as foretold."""
    planned = with_plan(data)
    assert read_plan(read_model(planned)) is not None
    assert_same_results(data, planned)
    before, after = tflm_head_bytes(data), tflm_head_bytes(planned)
    if before is not None:
        assert (head_bytes(read_model(data)), head_bytes(read_model(planned))) == (before, after)
        assert after <= before
    return before, after


def with_words(data, *words):
    return with_metadata(data, METADATA_NAME, np.int32(words).tobytes())


def test_real_models(shared, subtests):
    heads = {}
    for path in sorted(shared.glob("models/*.tflite")):
        with subtests.test(path.stem):
            heads[path.stem] = planned_heads(path.read_bytes())
    assert heads["vww_96_int8"] == (73_728, 55_296)


def test_a_plan_beats_tflm():
    assert planned_heads(bottleneck()[1]) == (8192, 6144)


@pytest.mark.parametrize("seed", range(16))
def test_nested_control_flow(seed):
    data = control_flow(seed)[1]
    assert None not in planned_heads(data)
    # TFLM's own layout is mostly as good and is kept, so make it follow offsets from our lifetimes too.
    model = read_model(data)
    offsets = place([Buffer((piece,), 16) for piece in demand(model).tensors])
    forced = with_words(data, 1, len(model.subgraphs), len(offsets), *offsets)
    assert read_plan(read_model(forced)) == offsets
    assert_same_results(data, forced)


def transpose_conv(net, x):
    weights = net.constant(np.ones((2, 3, 3, 3)), "int8", 0.01)
    shape = (1, 12, 12, 2)
    return net.emit("TRANSPOSE_CONV", [shape, weights, x], [net.like(x, shape)], stride_h=2, stride_w=2)[0]


def detect(net, _):
    inputs = [net.input((1, 20, 4), "float32"), net.input((1, 20, 3), "float32"), np.ones((20, 4), "float32")]
    outputs = [net.tensor(shape, "float32") for shape in ((1, 5, 4), (1, 5), (1, 5), (1,))]
    options = {"max_detections": 5, "max_classes_per_detection": 1, "num_classes": 2}
    options |= {f"{name}_scale": 10.0 for name in "xywh"}
    options |= {"nms_score_threshold": -1.0, "nms_iou_threshold": 1.0}
    return net.emit("TFLite_Detection_PostProcess", inputs, outputs, **options)[0]


@pytest.mark.parametrize(
    ("dtype", "layer"),
    [
        ("int8", lambda net, x: net.conv(x, 8, int4=True)),
        ("int8", lambda net, x: net.op("MEAN", [x, [1]], (1, 6, 3))),
        ("int16", lambda net, x: net.op("SUM", [x, [1]], (1, 6, 3))),
        ("float32", lambda net, x: net.op("MEAN", [x, [1, 2]], (1, 3))),
        ("int8", lambda net, x: net.op("REDUCE_MAX", [x, [1]], (1, 6, 3))),
        ("int8", lambda net, x: net.op("ADD_N", [x] * 5)),
        ("int8", lambda net, x: net.op("MIRROR_PAD", [x, [[0, 0], [1, 1], [0, 0], [0, 0]]], (1, 8, 6, 3))),
        ("int8", transpose_conv),
        ("int16", transpose_conv),
        ("int8", detect),
    ],
)
def test_scratch_is_foretold(dtype, layer):
    net = Builder()
    before, _ = planned_heads(net.build(layer(net, net.input((1, 6, 6, 3), dtype))))
    assert before is not None


@pytest.mark.parametrize("kind", ["Mine", "GATHER"])
def test_unknown_needs_leave_the_layout_to_tflm(kind):
    net, _ = bottleneck()
    output = net.op(kind, [*net.graph.outputs, [0]], (1,))
    output.dynamic_axes = (0,)
    assert set(read_plan(read_model(with_plan(net.build(output))))) == {-1}


def test_a_model_for_ethos_u_is_left_alone():
    net = Builder()
    with pytest.raises(ModelError, match="Vela"):
        with_plan(net.build(net.op("ethos-u", [net.input((4,))])))


def test_all_else_is_unchanged():
    net, _ = bottleneck()
    net.model.metadata["labels"] = b"cat dog"
    root = unpack(write_model(net.model))
    root.description, root.operatorCodes[0].version = "a model", 3
    root.signatureDefs = [fb.SignatureDefT(inputs=[fb.TensorMapT("image", 0)], signatureKey="serve")]
    file = io.BytesIO(repack(root))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat")

    planned = with_plan(file.getvalue())
    assert zipfile.ZipFile(io.BytesIO(planned)).read("labels.txt") == b"cat"
    after = unpack(planned)
    assert after.metadata.pop().name == METADATA_NAME.encode()
    after.buffers.pop()
    assert repack(after) == repack(root)


def test_buffers_stay_aligned():
    planned = with_plan(classifier()[1])
    start = np.frombuffer(planned, np.uint8).ctypes.data
    assert {(buffer.data.ctypes.data - start) % 16 for buffer in unpack(planned).buffers[1:]} == {0}


def test_buffers_stored_by_offset_move_with_the_file():
    data = classifier()[1]
    model = read_model(with_plan(with_buffers_outside(data)))
    model.metadata.clear()
    assert write_model(model) == write_model(read_model(data))


def test_planning_twice_changes_nothing():
    planned = with_plan(bottleneck()[1])
    assert with_plan(planned) == planned
    assert read_plan(read_model(bottleneck()[1])) is None


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((1, 1, 10, *[0] * 10), "tensors 0 and 3 overlap|tensors 3 and 0 overlap"),
        ((1, 1, 9, *[-1] * 9), "for 9 tensors, but the model has 10"),
        ((1, 1, 10, -1), "too few"),
        ((), "too few"),
        ((1, 1, 10, -16, *[-1] * 9), "negative"),
    ],
)
def test_a_faulty_plan_is_reported_and_never_trusted(words, cause):
    data = bottleneck()[1]
    faulty = with_words(data, *words)
    with pytest.raises(ModelError, match=cause):
        read_plan(read_model(faulty))
    assert_same_results(data, faulty)
    assert tflm_head_bytes(with_plan(faulty)) == 6144


def test_a_planned_variable_may_share_with_nothing():
    net = Builder()
    data = net.build(net.op("RELU", [net.add(net.input((16,)), net.variable((16,)))]))
    assert read_plan(read_model(with_words(data, 1, 1, 4, 0, 16, 32, 0))) == [0, 16, 32, 0]
    with pytest.raises(ModelError, match="overlap"):
        read_plan(read_model(with_words(data, 1, 1, 4, 0, 16, 32, 16)))
