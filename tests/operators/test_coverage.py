"""Whatever types TFLM takes, Arenite takes too. TFLM itself is asked which those are."""

from itertools import product

import numpy as np
import pytest
from tflite_micro.python.tflite_micro.runtime import Interpreter

from arenite_host import compile_model, reference, verify
from arenite_host.errors import ModelError
from arenite_host.model import schema
from arenite_host.options import Options
from arenite_host.prepare.program import prepare_program
from arenite_host.targets import find_target
from operators.document import ALL_TYPES
from support.builder import Builder

TYPES = ["bool", "int8", "uint8", "int16", "int32", "uint32", "int64", "float32"]
SHAPE = (1, 2, 2, 4)
POOL = {"padding": "SAME", "stride_h": 1, "stride_w": 1, "filter_height": 2, "filter_width": 2}

UNARY = """ABS CEIL COS ELU EXP FLOOR HARD_SWISH L2_NORMALIZATION LEAKY_RELU LOG LOGICAL_NOT LOGISTIC LOG_SOFTMAX
NEG RELU RELU6 ROUND RSQRT SIN SOFTMAX SQRT SQUARE TANH ZEROS_LIKE AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D"""
BINARY = "ADD ADD_N DIV FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM MUL PRELU SQUARED_DIFFERENCE SUB"
COMPARISONS = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL"
REDUCTIONS = "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_ALL"
WEIGHTED = "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED BATCH_MATMUL"

FIXED_OUTPUTS = {
    ("SOFTMAX", "int8"): (2**-8, -128),
    ("SOFTMAX", "uint8"): (2**-8, 0),
    ("LOGISTIC", "int8"): (2**-8, -128),
    ("LOGISTIC", "uint8"): (2**-8, 0),
    ("TANH", "uint8"): (2**-7, 128),
    ("LOG_SOFTMAX", "int8"): (1 / 16, 127),
    ("L2_NORMALIZATION", "int8"): (1 / 128, 0),
    **{(kind, "int16"): (2**-15, 0) for kind in ("SOFTMAX", "LOGISTIC", "TANH")},
}


def scale_of(dtype):
    return {"int8": 2**-4, "uint8": 2**-4, "int16": 2**-12}.get(dtype)


def one_operator(kind, own, other):
    net = Builder()
    return net, net.build(add_operator(net, kind, own, other))


def add_operator(net, kind, own, other):
    """`other` is the type of the weights, or else of the output."""
    inputs, shape, result, options = [net.input(SHAPE, own, scale_of(own), 0)], SHAPE, other, {}
    if kind in (*BINARY.split(), *COMPARISONS.split(), "POW"):
        inputs.append(net.input_like(inputs[0]))
    if (kind, own) == ("PRELU", "int16"):
        inputs[1] = net.constant([-9, 20, 50, 127], "int8", 2**-7)
    if kind in (*REDUCTIONS.split(), "ARG_MAX", "ARG_MIN"):
        inputs, shape = [*inputs, [3]], SHAPE[:3]
    if kind == "CUMSUM":
        inputs.append(3)
    if kind in WEIGHTED.split():
        filters = {"CONV_2D": (4, 1, 1, 4), "DEPTHWISE_CONV_2D": (1, 1, 1, 4)}.get(kind, (4, 4))
        inputs.append(net.constant(np.ones(filters), other, scale_of(other)))
        result = own
        options = {"keep_num_dims": True} if kind == "FULLY_CONNECTED" else {}
        if "CONV" in kind:
            options = {"stride_h": 1, "stride_w": 1} | ({"depth_multiplier": 1} if "DEPTH" in kind else {})
    options |= POOL if "POOL" in kind else {"beta": 1.0} if kind == "SOFTMAX" else {}
    options |= {"output_type": other} if "ARG" in kind else {}
    out = net.tensor(shape, result, *FIXED_OUTPUTS.get((kind, result), (scale_of(result), 0)))
    if kind == "QUANTIZE" and "int32" in (own, other):
        (inputs[0] if own == "int32" else out).quantization = net.tensor((), "int32", 2**-12).quantization
    net.emit(kind, inputs, [out], **options)
    return out


def runs_in_tflm(net, data):
    inputs = [[np.ones(x.shape, x.dtype) for x in net.graph.inputs]]
    try:
        return reference.run_reference(data, inputs).name == reference.TFLM
    except ModelError:
        return False


@pytest.mark.parametrize(
    ("kinds", "pairs"),
    [
        (f"{UNARY} {BINARY} {REDUCTIONS} CUMSUM", list(zip(TYPES, TYPES, strict=True))),
        (COMPARISONS, list(product(TYPES, ["bool"]))),
        ("ARG_MAX ARG_MIN", list(product(TYPES, ["int32"]))),
        ("CAST QUANTIZE DEQUANTIZE", list(product(TYPES, TYPES))),
        (WEIGHTED, list(product(["int8", "int16", "float32"], repeat=2))),
    ],
    ids=["same", "comparisons", "indices", "conversions", "weighted"],
)
def test_no_type_of_tflms_is_refused(kinds, pairs):
    lacking = []
    for kind, pair in product(kinds.split(), pairs):
        net, data = one_operator(kind, *pair)
        try:
            prepare_program(reference.read_model(data), find_target("portable"), Options())
        except ModelError:
            lacking += [(kind, *pair)] * runs_in_tflm(net, data)
    assert not lacking


def test_the_models_above_are_sound():
    """Otherwise TFLM would refuse them all, and the test above could not fail."""
    for kind in f"{UNARY} {BINARY} {REDUCTIONS} CUMSUM {WEIGHTED}".split():
        dtype = "bool" if kind in ("LOGICAL_NOT", "REDUCE_ALL") else "float32"
        assert runs_in_tflm(*one_operator(kind, dtype, dtype)), kind


def test_no_operator_of_tflms_is_missing(capfd):
    """TFLM complains of an operator that it lacks before it looks at any tensor."""
    lacking = []
    for kind in schema.OPERATOR_CODES.keys() - {*ALL_TYPES, "CUSTOM", "PLACEHOLDER_FOR_GREATER_OP_CODES"}:
        net = Builder()
        data = net.build(net.op(kind, [net.input((1,), "float32")]))
        with pytest.raises(RuntimeError):
            Interpreter(data, [], 10_000)
        lacking += [kind] * ("Didn't find op" not in capfd.readouterr().err)
    assert not lacking


# Neither reference has these.
UNCHECKED = {
    "bool": "LESS LESS_EQUAL GREATER GREATER_EQUAL",
    "int8": "SIN COS",
    "int16": "SIN COS HARD_SWISH ARG_MAX ARG_MIN",
    "int32": "SQUARE",
    "int64": "ARG_MAX ARG_MIN",
}


@pytest.mark.parametrize("dtype", [dtype for dtype in TYPES if dtype != "uint32"])
def test_each_type_in_the_table_gives_the_references_values(dtype):
    """The other tests go deeper. Values here are positive, which suits roots and divisors."""
    net, outputs = Builder(), []
    for kind in f"{UNARY} {BINARY} {COMPARISONS} {REDUCTIONS} CUMSUM ARG_MAX ARG_MIN GELU SIGN POW".split():
        if dtype in ALL_TYPES[kind].split() and kind not in UNCHECKED.get(dtype, "").split():
            result = "bool" if kind in COMPARISONS else "int32" if "ARG" in kind else dtype
            outputs.append(add_operator(net, kind, dtype, result))
    most = {"bool": 1, "int16": 20000, "float32": 3}.get(dtype, 100)
    inputs = [[net.rng.uniform(1, most + 1, SHAPE).astype(dtype) for _ in net.graph.inputs] for _ in range(4)]
    inputs = inputs if dtype != "bool" else net.noise(4)
    assert verify(compile_model(net.build(*outputs), "unix"), inputs, noise=0).difference is None
