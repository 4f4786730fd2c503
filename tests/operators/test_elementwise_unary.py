"""Functions of one tensor, element by element, against the references. 8-bit ones get every input."""

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.model.reader import read_model
from arenite_host.prepare.tables import lookup_table
from arenite_host.reference import LITERT, TFLM, run_reference
from support.builder import Builder
from support.elements import case_on, quantization, rescaled, samples
from support.matching import TARGETS, Case, assert_matches, run_builds

on_every_target = pytest.mark.parametrize("target", TARGETS)

IN_TFLM = {
    "int8": "ABS RELU RELU6 LEAKY_RELU ELU HARD_SWISH LOGISTIC TANH",
    "int16": "ABS RELU RELU6 LEAKY_RELU LOGISTIC TANH",
    "float32": "ABS RELU RELU6 LEAKY_RELU ELU HARD_SWISH LOGISTIC TANH NEG CEIL FLOOR ROUND SQUARE SQRT RSQRT "
    "EXP LOG SIN COS",
}
IN_LITERT = {
    "int8": "RELU_N1_TO_1 RELU_0_TO_1 GELU EXP",
    "uint8": "RELU RELU6 RELU_N1_TO_1 LEAKY_RELU HARD_SWISH LOGISTIC TANH GELU",
    "int32": "NEG SIGN ABS",
    "float32": "RELU_N1_TO_1 RELU_0_TO_1 GELU GELU SIGN",
}


def function(net, kind, x):
    if kind in ("LOGISTIC", "TANH") and x.quantization:
        bounds = np.iinfo(x.dtype)
        from_zero = kind == "LOGISTIC" and bounds.bits == 8
        zero_point = bounds.min if from_zero else (bounds.min + bounds.max + 1) // 2
        return net.op(kind, [x], scale=2.0 ** (1 - from_zero - bounds.bits), zero_point=zero_point)
    options = {
        "LEAKY_RELU": {"alpha": net.rng.choice([0.01, 0.1, 0.3, 1.7])},
        "GELU": {"approximate": bool(len(net.graph.operators) % 2)},
    }.get(kind, {})
    return rescaled(net, kind, [x], **options) if net.rng.random() < 0.7 else net.op(kind, [x], **options)


def functions(dtype, kinds, seed, **fields):
    values = samples(dtype, np.random.default_rng(seed))
    return case_on(
        [values], lambda net, x: [function(net, kind, x) for kind in kinds.split()], seed, **fields
    )


@on_every_target
def test_functions(target):
    assert_matches(
        target,
        *(functions(dtype, kinds, 0) for dtype, kinds in IN_TFLM.items()),
        *(functions("int16", IN_TFLM["int16"], seed) for seed in range(1, 4)),
        *(functions(dtype, kinds, 0, reference=LITERT) for dtype, kinds in IN_LITERT.items()),
    )


def assert_tables_match(case):
    reference = run_reference(case.data, case.inputs)
    assert reference.name == case.reference, reference.refusal
    for operator, wanted in zip(read_model(case.data).main.operators, reference.outputs[0], strict=True):
        found = lookup_table(operator)[case.inputs[0][0].view(np.uint8)]
        np.testing.assert_array_equal(found, wanted, f"{operator.kind} {case.label}")


@pytest.mark.parametrize(
    ("dtype", "kinds", "reference"),
    [
        ("int8", IN_TFLM["int8"], TFLM),
        ("int8", IN_LITERT["int8"], LITERT),
        ("uint8", IN_LITERT["uint8"], LITERT),
    ],
)
def test_tables(dtype, kinds, reference):
    for seed in range(30):
        assert_tables_match(functions(dtype, kinds, seed, span=2.0 ** (seed % 10 - 1), reference=reference))


def test_tables_of_positive_values():
    for seed in range(20):
        for kinds, reference in (["RSQRT"], TFLM), (["LOG"], LITERT):
            net = Builder(seed)
            x = net.input((255,), scale=2 ** net.rng.uniform(-10, 0), zero_point=-128)
            data = net.build(*(rescaled(net, kind, [x]) for kind in kinds))
            assert_tables_match(
                Case(data, [[np.arange(-127, 128, dtype=np.int8)]], label=seed, reference=reference)
            )


def test_tables_whose_scales_need_doubles():
    """With these, a multiplier worked out in float32 changes an entry."""
    for kind, zero_points, scales in (
        ("RSQRT", (-128, -128), (0.051452748477458954, 0.027467617765069008)),
        ("HARD_SWISH", (0, -100), (0.03699088096618652, 0.0208321250975132)),
        ("DIV", (0, -128), (0.045294035226106644, 0.06907959282398224)),
    ):
        net = Builder()
        x = net.input((256,), scale=scales[0], zero_point=zero_points[0])
        inputs = [x, net.constant(7, "int8", 0.037)] if kind == "DIV" else [x]
        data = net.build(net.op(kind, inputs, scale=scales[1], zero_point=zero_points[1]))
        assert_tables_match(Case(data, [[samples("int8", net.rng)]]))


def test_int8_square_root_is_the_nearest():
    """LiteRT cuts the fraction off instead."""
    net = Builder()
    net.op("SQRT", [net.input((1,), scale=1.0, zero_point=0)], scale=0.125, zero_point=-5)
    assert lookup_table(net.graph.operators[0])[:128].tolist() == [round(8 * x**0.5) - 5 for x in range(128)]


def test_every_int16_is_scaled_as_in_tflm():
    """Whether a scale is worked out in float32 or in double shows in only a few values in 10,000."""

    def operators(net, a, b):
        pairs = [rescaled(net, kind, [a, b], 40) for kind in ("ADD", "SUB", "MUL", "SQUARED_DIFFERENCE")]
        return pairs + [function(net, kind, a) for kind in [*IN_TFLM["int16"].split(), "QUANTIZE"]]

    values = np.arange(2**16).astype(np.int16)
    shuffled = np.random.default_rng(0).permutation(values)
    assert_matches("unix", *(case_on([values, shuffled], operators, seed, 8) for seed in range(3)))


def test_only_functions_of_one_byte_have_tables():
    net = Builder()
    x, y, scalar = net.input((4,)), net.input((4,)), net.constant(3, "int8", 0.5)
    for kind, inputs in ("MUL", [scalar, x]), ("MUL", [x, x]), ("DIV", [x, scalar]):
        net.op(kind, inputs, (4,))
    for kind, inputs in (
        ("MUL", [x, y]),
        ("DIV", [scalar, x]),
        ("RELU", [net.input((4,), "int16")]),
        ("PAD", [x]),
    ):
        net.op(kind, inputs, (4,))
    assert [lookup_table(operator) is not None for operator in net.graph.operators] == [True] * 3 + [
        False
    ] * 4


@on_every_target
def test_special_scales_and_slopes(target):
    def sigmoids(scale):
        net = Builder()
        x = net.input((256,), "int16", scale=scale)
        return Case(net.build(function(net, "LOGISTIC", x), function(net, "TANH", x)))

    def negative_slope(net, x):
        return [rescaled(net, "LEAKY_RELU", [x], alpha=-0.25)]

    assert_matches(
        target,
        *map(sigmoids, [2**-12, 2**-12 * 1.0005, 2**-11 * 0.9995]),
        *(case_on([samples(dtype, np.random.default_rng(0))], negative_slope) for dtype in IN_TFLM),
    )


@on_every_target
def test_float_math_over_the_whole_range(target):
    exact = {"EXP": np.exp, "LOG": np.log, "SIN": np.sin, "COS": np.cos, "TANH": np.tanh, "SQRT": np.sqrt}
    exact |= {"LOGISTIC": lambda x: 1 / (1 + np.exp(-x)), "ELU": lambda x: np.where(x < 0, np.expm1(x), x)}
    exact |= {"FLOOR": np.floor, "CEIL": np.ceil, "ROUND": np.round, "RSQRT": lambda x: 1 / np.sqrt(x)}
    net = Builder()
    anywhere = net.rng.integers(0, 2**32, 400, np.uint32).view(np.float32)
    edges = [0, np.inf, -np.inf, np.nan, 1e-45, 88.7, 88.8, -103, 2**23 - 0.5, *np.arange(80) * np.pi / 2]
    values = np.concatenate(
        [anywhere, np.float32([*edges, *net.rng.normal(0, 1, 200), *net.rng.normal(0, 40, 200)])]
    )
    x = net.input(values.shape, "float32")
    build = compile_model(net.build(*(net.op(kind, [x]) for kind in exact)), target, "m")
    for kind, found in zip(exact, run_builds([build], [[[values]]])[0][0], strict=True):
        with np.errstate(all="ignore"):
            wanted = exact[kind](values.astype(float)).astype(np.float32)
        finite = np.isfinite(wanted)
        np.testing.assert_array_equal(found[~finite], wanted[~finite], kind)
        np.testing.assert_array_max_ulp(
            found[finite], wanted[finite], 0 if kind in ("FLOOR", "CEIL", "ROUND") else 3
        )


@on_every_target
def test_casts(target):
    in_tflm = ["int8", "int16", "int32", "uint32", "float32"]

    def casts(source, results, **fields):
        values = samples(source, np.random.default_rng(0))
        values = np.abs(values) if source == "float32" else values  # negative floats have no unsigned value
        return case_on(
            [values], lambda net, x: [net.op("CAST", [x], dtype=dtype) for dtype in results], **fields
        )

    others = ["bool", "uint8", "uint16", "int64"]
    assert_matches(
        target,
        *(casts(source, in_tflm, tolerance=0) for source in [*in_tflm, "bool"]),
        *(
            casts(source, [*others, "int32", "float32"], reference=LITERT)
            for source in ("uint8", "int64", "float32")
        ),
        case_on([np.float32([-0.9, -1.5, -2e9, 2e9])], lambda net, x: [net.op("CAST", [x], dtype="int32")]),
    )


@on_every_target
def test_requantize_and_dequantize(target):
    results = {
        "int8": "int8 uint8 int16 int32",
        "uint8": "int8",
        "int16": "int8 int16 int32",
        "int32": "int8 int16",
    }

    def case(source, seed):
        net = Builder(seed)
        values = samples(source, net.rng, 256 << 2 * (seed == 0))
        x = net.input(
            values.shape, source, **(quantization(net, source) or {"scale": 2**-28, "zero_point": 0})
        )
        outputs = [] if source == "int32" else [net.op("DEQUANTIZE", [x], dtype="float32")]
        for dtype in results[source].split():
            own = quantization(net, dtype) or {"scale": x.scale / 77, "zero_point": 9}
            if seed == 1:  # ties
                own["scale"] = x.scale * net.rng.choice([0.5, 2, 8])
            outputs.append(net.op("QUANTIZE", [x], dtype=dtype, **own))
        return Case(net.build(*outputs), [[values]], label=(source, seed), tolerance=0)

    def same_scale(source, count):
        net = Builder()
        x = net.input((count,), source, zero_point=5)
        zero_points = {"int8": 5, "uint8": 133} if source == "int8" else {"int8": -123}
        return net.build(
            *(net.op("QUANTIZE", [x], dtype=t, scale=x.scale, zero_point=z) for t, z in zero_points.items())
        )

    cases = [case(source, seed) for source in results for seed in range(3)]
    assert_matches(target, *cases, same_scale("int8", 512), same_scale("uint8", 301))


@on_every_target
def test_quantize_floats_near_every_half(target):
    def case(seed):
        net = Builder(seed)
        dtype, steps = [("int8", np.arange(-260, 260)), ("int16", net.rng.integers(-33000, 33000, 300))][
            seed % 2
        ]
        own = quantization(net, dtype) | ({"scale": 0.25} if seed < 2 else {})
        halves = ((steps + 0.5) * own["scale"]).astype(np.float32)
        near = halves.view(np.int32) + net.rng.integers(-2, 3, steps.size) * net.rng.choice(
            [1, 1, 30], steps.size
        )
        values = np.concatenate([near.astype(np.int32).view(np.float32), samples("float32", net.rng)])
        values[-3:] = 1e-40, 2e8 * own["scale"], -2e8 * own["scale"]
        x = net.input(values.shape, "float32")
        return Case(net.build(net.op("QUANTIZE", [x], dtype=dtype, **own)), [[values]], label=seed)

    assert_matches(target, *map(case, range(6)))


@on_every_target
def test_quantize_saturates_where_c_is_undefined(target):
    net = Builder()
    y = net.op("QUANTIZE", [net.input((4,), "float32")], dtype="int8", scale=0.1, zero_point=-3)
    values = np.float32([1e30, -1e30, np.inf, -np.inf])
    found = run_builds([compile_model(net.build(y), target, "m")], [[[values]]])
    assert found[0][0][0].tolist() == [127, -128, 127, -128]
