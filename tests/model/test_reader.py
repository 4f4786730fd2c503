import dataclasses

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as fb

from arenite_host.model import schema
from arenite_host.model.graph import Tensor
from arenite_host.model.reader import read_model
from arenite_host.model.writer import write_model
from arenite_host.reference import TFLM, run_reference
from support.builder import Builder
from support.sample_models import classifier, control_flow, repack, unpack, with_buffers_outside


def plain(value):
    """A graph as nested lists that compare by value."""
    if dataclasses.is_dataclass(value):
        return [plain(field) for name, field in vars(value).items() if name != "file"]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def only_operator(kind, **options):
    net = Builder()
    return net.build(net.op(kind, [net.input((4,), "float32")], **options))


def options_of(data):
    return read_model(data).main.operators[0].options


def test_real_models_survive_writing(shared):
    models = [read_model(path) for path in shared.glob("models/*.tflite")]
    assert models
    for model in models:
        assert plain(read_model(write_model(model), model.name)) == plain(model), model.name


def test_tensors_read_back_as_they_were_built():
    for net, data in (classifier(), classifier("int16"), control_flow()):
        for built, read in zip(net.model.subgraphs, read_model(data).subgraphs, strict=True):
            assert plain(read.tensors) == plain(built.tensors)


def test_every_builtin_has_options_that_survive_writing():
    tables = set()
    for kind in schema.OPERATOR_CODES.keys() - {"CUSTOM", "IF", "WHILE", "CALL_ONCE"}:
        defaults = options_of(only_operator(kind))
        numbers = {field: 1 for field, value in defaults.items() if type(value) in (int, float, bool)}
        vectors = {field: (1,) for field, value in defaults.items() if isinstance(value, tuple)}
        data = only_operator(kind, **defaults | numbers | vectors)
        assert options_of(data) == defaults | numbers | vectors, kind
        record = unpack(data).subgraphs[0].operators[0]
        tables.add(type(record.builtinOptions or record.builtinOptions2).__name__[:-1])
    listed = {*schema.enum_names(fb.BuiltinOptions).values(), *schema.enum_names(fb.BuiltinOptions2).values()}
    assert listed - tables == {"NONE", "IfOptions", "WhileOptions", "CallOnceOptions"}


def test_options_have_plain_names_and_values():
    assert options_of(classifier()[1]) == {
        "padding": "SAME",
        "stride_w": 1,
        "stride_h": 2,
        "fused_activation_function": "RELU6",
        "dilation_w_factor": 1,
        "dilation_h_factor": 1,
        "quantized_bias_type": np.float32,
    }
    assert options_of(only_operator("ARG_MAX", output_type="int64"))["output_type"] is np.dtype("int64")
    assert options_of(only_operator("VAR_HANDLE", shared_name="é")) == {"container": "", "shared_name": "é"}


@pytest.mark.parametrize("table", [None, fb.SoftmaxOptionsT(beta=3.0)])
def test_a_missing_or_foreign_table_gives_the_defaults(table):
    root = unpack(only_operator("ADD"))
    record = root.subgraphs[0].operators[0]
    record.builtinOptions, record.builtinOptionsType = table, fb.BuiltinOptions.SoftmaxOptions if table else 0
    assert options_of(repack(root)) == {"fused_activation_function": "NONE", "pot_scale_int16": True}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n": -3, "x": 0.1, "on": True, "text": "a", "list": (1, 2), "map": {"a": 1}},
        {"custom_options": b"\xff\x01\x02"},
    ],
)
def test_custom_options(options):
    assert options_of(only_operator("Mine", **options)) == options


def test_old_and_unused_operator_codes():
    root = unpack(only_operator("TANH"))
    root.operatorCodes[0].builtinCode = 0
    root.operatorCodes.append(fb.OperatorCodeT(builtinCode=fb.BuiltinOperator.CUSTOM))
    assert read_model(repack(root)).main.operators[0].kind == "TANH"
    root.operatorCodes[0].builtinCode = 9999
    assert read_model(repack(root)).main.operators[0].kind == "BUILTIN_9999"


def test_a_bias_with_the_axis_of_its_weights_and_one_zero_point():
    root = unpack(classifier()[1])
    quantization = root.subgraphs[0].tensors[root.subgraphs[0].operators[0].inputs[2]].quantization
    quantization.quantizedDimension, quantization.zeroPoint = 3, [0]
    bias = read_model(repack(root)).main.operators[0].inputs[2]
    assert (bias.quantization.axis, bias.quantization.zero_points.tolist()) == (0, [0] * 6)


def test_int4_weights_mean_to_tflm_what_they_mean_here():
    weights = np.arange(-8, 7).reshape(5, 3)
    net = Builder()
    x = net.input((1, 3), scale=1, zero_point=0)
    data = net.build(
        net.dense(x, 5, weights=weights, weight_scale=1, int4=True, bias=0, scale=1, zero_point=0)
    )
    assert read_model(data).main.operators[0].inputs[1].data.tolist() == weights.tolist()
    result = run_reference(data, [[np.int8([[1, 2, 3]])]])
    assert (result.name, result.outputs[0][0].tolist()) == (TFLM, [(weights @ [1, 2, 3]).tolist()])


@pytest.mark.parametrize("value", [np.float16([1.5, -2]), np.array(7, "int64"), np.empty((0, 3), "int32")])
def test_unusual_constants(value):
    net = Builder()
    assert plain(read_model(net.build(net.constant(value))).main.outputs[0].data) == plain(value)


@pytest.mark.parametrize(("size", "stored", "shape"), [(12, (2, -1, 3), (2, 2, 3)), (1, (0,), ())])
def test_a_reshape_from_an_old_converter(size, stored, shape):
    net = Builder()
    assert (
        read_model(net.build(net.op("RESHAPE", [net.input((size,))], stored))).main.outputs[0].shape == shape
    )


def test_open_axes_and_types_without_a_dtype():
    net = Builder()
    x = net.input((1, 5, 1), "float32", dynamic_axes=(0, 2))
    items = Tensor("list", (), schema.OPAQUE, stored_as="VARIANT")
    main = read_model(net.build(*net.emit("FlexTensorListReserve", [x, None], [items]))).main
    assert (main.inputs[0].dynamic_axes, main.outputs[0].stored_as) == ((0, 2), "VARIANT")
    assert main.operators[0].inputs[1] is None


def test_buffers_stored_by_offset():
    data = classifier()[1]
    assert plain(read_model(with_buffers_outside(data))) == plain(read_model(data))


def test_a_model_at_an_odd_offset_is_mapped_in_place(tmp_path):
    data = classifier("float32")[1]
    path = tmp_path / "flash.bin"
    path.write_bytes(b"abc" + data + b"rest")
    model = read_model(path, "model", offset=3, length=len(data))
    assert plain(model) == plain(read_model(data))
    weights = model.main.operators[0].inputs[1].data
    with path.open("r+b") as file:
        file.seek(3 + data.index(weights.tobytes()))
        file.write(np.float32(42).tobytes())
    assert weights.flat[0] == 42


@pytest.mark.parametrize(
    ("start", "literal", "end"),
    [
        ("unsigned char m[] = {\n", "0x{:02x}", "\n};\nunsigned int m_len = 12;\n"),
        (
            '\ufeff// {1}\r\nnamespace a {\r\nchar* l[] = {"x"};\r\nint s[] = {1, 2};\r\nchar m[] = {',
            "{}",
            ",};}",
        ),
        ("alignas(16) const uint8_t m[] = { /* 0x01, } */", "0X{:X}u // 5,\r\n", "};"),
    ],
)
def test_a_c_array(tmp_path, start, literal, end):
    data = classifier()[1]
    path = tmp_path / "model.cc"
    path.write_bytes((start + ", ".join(map(literal.format, data)) + end).encode())
    assert plain(read_model(path, "model")) == plain(read_model(data))
