"""LSTM and SVDF against the reference, over enough invocations for their state to matter."""

import pytest

from arenite_host.options import Options, Weights
from arenite_host.reference import LITERT
from support.matching import TARGETS, assert_matches, seeded_cases
from support.products import HYBRID_TOLERANCE, make_hybrid, random_bias, random_constant

pytestmark = pytest.mark.parametrize("target", TARGETS)

STREAMED = Options(weights=Weights.STREAM, window_bytes=256)


def lstm(net, pick, dtype):
    batches, times, depth, units = pick(1, 1, 2), pick(1, 3), pick(1, 5, 12), pick(1, 3, 8, 17, 20)
    time_major, gain = pick(True, False), pick(1, 1, 8)
    x = net.input((times, batches, depth) if time_major else (batches, times, depth), dtype)
    weight, bias, cell = {"int8": ("int8", "int32", "int16"), "int16": ("int8", "int64", "int16")}.get(
        dtype, [dtype] * 3
    )
    scale = {"int8": net.rng.uniform(0.004, 0.008), "int16": pick(2**-15, 2.3e-5)}.get(dtype)
    hidden = net.variable((batches, units), dtype, scale)
    cells = net.variable((batches, units), cell, scale and pick(2**-9, 2**-11, 2**-12, 2**-15, 3e-4))
    weights = [
        random_constant(net, (units, n), weight, gain / n**0.5) for n in (depth, units) for _ in range(4)
    ]
    biases = [random_bias(net, units, bias, x.scale * gate.scale) for gate in weights[:4]]
    inputs = [x, *weights, *[None] * 3, *biases, None, None, hidden, cells, *[None] * 4]
    options = {
        "fused_activation_function": "TANH",
        "cell_clip": pick(0.0, 10.0, 0.7),
        "time_major": time_major,
    }
    return net.emit(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [net.like(hidden, (*x.shape[:2], units))], **options
    )


@pytest.mark.parametrize(("dtype", "count"), [("int8", 8), ("int16", 5), ("float32", 4)])
def test_lstm(target, dtype, count):
    cases = list(seeded_cases(lambda net, pick: lstm(net, pick, dtype), count))
    cases[0].options = cases[1].options = STREAMED
    assert_matches(target, *cases, invocations=3)


def test_hybrid_lstm(target):
    def layer(net, pick):
        y = lstm(net, pick, "float32")
        make_hybrid(net, range(1, 9), asymmetric_quantize_inputs=pick(True, False))
        return y

    assert_matches(
        target, *seeded_cases(layer, 4, reference=LITERT, tolerance=HYBRID_TOLERANCE), invocations=3
    )


def test_svdf(target):
    def layer(net, pick):
        dtype, kept = pick(("int8", "int16"), ("int8", "int8"), ("float32", "float32"))
        batches, depth, units, rank, slots = (
            pick(1, 2),
            pick(1, 7, 16),
            pick(1, 5, 12, 16),
            pick(1, 2, 3),
            pick(1, 2, 5),
        )
        x, state = net.input((batches, depth), dtype), net.variable((batches, units * rank * slots), kept)
        by_feature = random_constant(net, (units * rank, depth), dtype, 1.5 / depth**0.5)
        by_time = random_constant(net, (units * rank, slots), kept, (rank * slots) ** -0.5)
        bias = random_bias(net, units, "int32" if dtype == "int8" else dtype, state.scale * by_time.scale)
        options = {"rank": rank, "fused_activation_function": pick("NONE", "RELU")}
        return net.op(
            "SVDF",
            [x, by_feature, by_time, bias, state],
            (batches, units),
            scale=x.scale * 2 or None,
            **options,
        )

    cases = list(seeded_cases(layer, 14))
    cases[0].options = cases[1].options = STREAMED
    assert_matches(target, *cases, invocations=7)
