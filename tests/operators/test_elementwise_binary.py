"""Operators on several tensors, element by element, against the references."""

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.errors import ModelError
from arenite_host.reference import LITERT
from support.builder import Builder
from support.elements import ACTIVATIONS, case_on, quantization, rescaled, samples
from support.matching import TARGETS, Case, assert_matches, device_with, seeded_cases

on_every_target = pytest.mark.parametrize("target", TARGETS)

COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]


def pair(dtype, seed=0):
    """Some of its elements are equal, the extremes among them."""
    rng = np.random.default_rng(seed)
    a, b = samples(dtype, rng), rng.permutation(samples(dtype, rng))
    b[:8] = a[:8]
    return a, b


def activated(net, kind, inputs, span=None):
    activation = ACTIVATIONS[net.rng.choice([0, 0, 0, 1, 2, 3])]
    return rescaled(net, kind, inputs, span, fused_activation_function=activation)


@on_every_target
def test_arithmetic(target):
    def operators(net, a, b):
        sums = [activated(net, kind, [a, b]) for kind in ("ADD", "SUB", "MUL")]
        others = [rescaled(net, "SQUARED_DIFFERENCE", [a, b], 200)]
        return sums + others + [net.op(kind, [a, b]) for kind in ("MAXIMUM", "MINIMUM")]

    counts = {"int8": 5, "int16": 4, "int32": 2, "float32": 2}
    cases = [case_on(pair(dtype, seed), operators, seed) for dtype in counts for seed in range(counts[dtype])]
    extremes = case_on(pair("int64"), lambda net, *x: [net.op("MAXIMUM", x), net.op("MINIMUM", x)])
    legacy = case_on(
        pair("uint8"), lambda net, *x: [activated(net, kind, x) for kind in ("ADD", "SUB", "MUL")]
    )
    legacy.reference = LITERT
    assert_matches(target, *cases, extremes, legacy)


@on_every_target
def test_broadcasting(target):
    def operators(net, pick):
        shape = pick((1, 4, 5, 8), (2, 3, 7), (300,), (1, 40, 3, 4), ())
        dtype = pick("int8", "int8", "int16", "float32")

        def operand(dtype, may_be_constant):
            own = tuple(pick(n, n, 1) for n in shape)[pick(0, 0, 1, 4) :] if pick(0, 1) else shape
            if may_be_constant and pick(0, 1):
                return net.constant(
                    net.rng.choice(samples(dtype, net.rng), own), dtype, **quantization(net, dtype)
                )
            return net.input(own, dtype, **quantization(net, dtype))

        a, b = [operand(dtype, False), operand(dtype, True)][:: pick(1, -1)]
        chosen = rescaled(net, "SELECT_V2", [operand("bool", True), a, b])
        return activated(net, pick("ADD", "SUB", "MUL"), [a, b]), chosen

    assert_matches(target, *seeded_cases(operators, 16), invocations=1)


@on_every_target
def test_sums_of_every_pair(target):
    """Scales in simple ratios make many sums ties."""
    values = np.arange(-128, 128).astype(np.int8)

    def case(seed):
        net = Builder(seed)
        scales = 2 ** net.rng.uniform(-6, -3, 3) if seed % 4 < 3 else net.rng.integers(1, 5, 3) / 64
        a, b = net.input((256, 1), scale=scales[0]), net.input((1, 256), scale=scales[1])
        options = {"scale": scales[2], "fused_activation_function": ACTIVATIONS[seed % 3 // 2]}
        outputs = [net.op(kind, [a, b], (256, 256), **options) for kind in ("ADD", "SUB")]
        return Case(net.build(outputs[seed % 2]), [[values[:, None], values[None]]], label=seed)

    assert_matches(target, *map(case, range({"unix": 24, "portable": 1}.get(target, 4))))


@on_every_target
def test_prelu(target):
    def operator(net, pick):
        dtype = pick("int8", "int8", "int16", "float32")
        x = net.input((1, 5, 6, pick(3, 8, 10)), dtype, **quantization(net, dtype))
        slope_type = "float32" if dtype == "float32" else "int8"
        shape = pick((1, 1, x.shape[3]), x.shape[1:], (1,))
        slopes = net.rng.choice(samples(slope_type, net.rng), shape)
        slope = net.constant(slopes, slope_type, **quantization(net, slope_type, 2))
        return net.op("PRELU", [x, slope], **quantization(net, dtype))

    assert_matches(target, *seeded_cases(operator, 10), invocations=1)


@on_every_target
def test_add_n(target):
    def operator(net, pick):
        x = net.input((3, 70), pick("int8", "int8", "float32"))
        return rescaled(net, "ADD_N", [x, *(net.input_like(x) for _ in range(pick(1, 2, 5)))], 16)

    assert_matches(target, *seeded_cases(operator, 5), invocations=1)


@on_every_target
def test_division(target):
    def nonzero(dtype):
        a, b = pair(dtype)
        return np.where(b == -1, 5, a).astype(dtype), np.where(b == 0, 3, b).astype(dtype)

    def quantized(seed):
        net = Builder(seed)
        a, b = net.input((256,), scale=0.1), net.input((256,), scale=0.07)
        x, y = pair("int8", seed)
        y[y == b.zero_point] += 1
        # With a coarser output, TFLM shifts small quotients by more than 31 bits, which C leaves undefined.
        return Case(net.build(activated(net, "DIV", [a, b], 1.5)), [[x, y]])

    def floors(net, *x):
        return [net.op(kind, x) for kind in ("FLOOR_DIV", "FLOOR_MOD")]

    tenths = np.arange(-50, 50, dtype=np.float32), np.full(100, 0.1, np.float32)
    assert_matches(
        target,
        *(
            case_on(nonzero(dtype), lambda net, *x: [activated(net, "DIV", x)])
            for dtype in ("int32", "float32")
        ),
        *map(quantized, range(3)),
        case_on(nonzero("float32"), floors, tolerance=0),
        case_on(tenths, floors, tolerance=0),
        case_on(nonzero("int32"), floors, reference=LITERT),
    )


@on_every_target
def test_floats_at_their_limits(target):
    special = np.array([0, -0.0, 1, -1, 2, -3, 0.5, 9, -11, 3e38, -3e38, np.inf, -np.inf, np.nan], np.float32)
    values = special[:, None], special[None]

    def operators(*kinds):
        return lambda net, *x: [rescaled(net, kind, x) for kind in kinds]

    assert_matches(
        target,
        case_on(values, operators("ADD", "SUB", "MUL", "DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM")),
        case_on(
            [np.delete(x, [9, 10], axis) for axis, x in enumerate(values)], operators("POW"), reference=LITERT
        ),
        case_on([np.abs(pair("float32")[0]) + 0.5, pair("float32")[1]], operators("POW"), reference=LITERT),
    )


@on_every_target
def test_comparisons_and_logic(target):
    def comparisons(kinds):
        return lambda net, *x: [net.op(kind, x, dtype="bool") for kind in kinds]

    def logic(net, a, b):
        return [
            *comparisons([*COMPARISONS[:2], "LOGICAL_AND", "LOGICAL_OR"])(net, a, b),
            net.op("LOGICAL_NOT", [a]),
        ]

    def less_than_constant(net, x):
        return [net.op("LESS", [x, net.constant(pair("int16")[1], scale=x.scale)], dtype="bool")]

    def select_rows(net, condition, a, b):
        return [net.op("SELECT", [condition, a, b], a.shape, dtype=a.dtype)]

    rows = [np.array([True, False, False, True]), *(x.reshape(4, 16, 4) for x in pair("int32"))]
    assert_matches(
        target,
        *(case_on(pair(dtype), comparisons(COMPARISONS)) for dtype in ("int8", "int32", "int64", "float32")),
        case_on(pair("int8"), comparisons(COMPARISONS), span=0.5),
        case_on(pair("uint8"), comparisons(COMPARISONS), reference=LITERT),
        case_on(pair("int16")[:1], less_than_constant, reference=LITERT),
        case_on(pair("bool"), logic),
        case_on(rows, select_rows, reference=LITERT),
    )


@on_every_target
def test_bad_data_raises(target):
    kinds = [
        ("DIV", "int8"),
        ("DIV", "int32"),
        ("FLOOR_DIV", "float32"),
        ("FLOOR_MOD", "int32"),
        ("RSQRT", "int8"),
    ]
    net = Builder()
    inputs = [net.input((3, 200), dtype, zero_point=2) for _, dtype in kinds]
    outputs = [
        net.op(kind, [x] if kind == "RSQRT" else [x, x]) for (kind, _), x in zip(kinds, inputs, strict=True)
    ]
    script = """
import arenite, m
net = arenite.Interpreter(m)
for bad, last in enumerate([b"\\2", bytes(4), bytes(4), bytes(4), b"\\1", b""]):
    for i in range(5):
        data = net.input(i).data
        data[:] = b"\\x40" * (len(data) - len(last)) + last if i == bad else b"\\x40" * len(data)
    try:
        net.invoke()
        print("ran")
    except arenite.DataError as error:
        print(error)
"""
    with device_with(compile_model(net.build(*outputs), target, "m")) as device:
        *faults, last = device.execute(script).splitlines()
    assert last == "ran"
    for (kind, _), fault in zip(kinds, faults, strict=True):
        assert f"({kind}): {'square root' if kind == 'RSQRT' else 'division by zero'}" in fault


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda net, x: net.op("DIV", [x, [1, 0, 2]]), "would always fail: division by zero"),
        (lambda net, x: net.op("ADD", [x, [1, 2]]), "do not broadcast"),
        (lambda net, x: net.op("MUL", [x, 2], (4,)), "its output has the shape"),
        (lambda net, x: net.op("SUB", [x, 2.0]), "does not run on the types int32 float32 int32"),
        (lambda net, x: net.op("LESS", [x, 2]), "its output is not bool"),
        (lambda net, x: net.op("MUL", [x]), "it needs 2 inputs"),
    ],
)
def test_malformed_operators_are_refused(make, message):
    net = Builder()
    with pytest.raises(ModelError, match=message):
        compile_model(net.build(make(net, net.input((3,), "int32"))), "portable", "m")


def test_a_factor_of_zeros_needs_no_scale():
    net = Builder()
    x = net.input((1, 5), "int16")
    assert_matches(
        "unix", net.build(net.op("MUL", [x, net.constant([[0] * 5], "int16", 0.0, 0)], scale=3.6e-43))
    )
