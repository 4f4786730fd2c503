"""The arithmetic of convolutions and dense layers in types other than int8 and float32."""

import numpy as np
import pytest

from arenite_host.model.graph import Quantization
from arenite_host.model.reader import read_model
from arenite_host.options import Options, Weights
from arenite_host.reference import LITERT
from support.matching import TARGETS, assert_matches, seeded_cases
from support.products import HYBRID_TOLERANCE, VECTOR_TOLERANCE, make_hybrid

pytestmark = pytest.mark.parametrize("target", TARGETS)


def any_layer(net, pick, dtype, kinds=("conv", "depthwise", "dense"), **layer):
    layer = {"activation": pick("NONE", "RELU", "RELU6"), "per_channel": pick(True, False)} | layer
    kind = pick(*kinds)
    if kind == "dense":
        x = net.input((pick(1, 1, 5), pick(3, 16, 70)), dtype)
        return net.dense(x, pick(1, 8, 11), **layer)
    x = net.input((1, pick(1, 4), pick(1, 5, 6), pick(1, 3, 8)), dtype)
    window = {"kernel": pick(1, 3, (2, 3)), "stride": pick(1, 1, 2), "dilation": pick(1, 1, 2)}
    if kind == "conv":
        return net.conv(x, pick(2, 5), **window, **layer)
    return net.depthwise(x, multiplier=pick(1, 2), **window, **layer)


def test_int16(target):
    def layers(net, pick):
        narrow = any_layer(net, pick, "int16", ("conv", "dense"), bias_dtype="int32")
        unbiased = any_layer(net, pick, "int16", ("conv", "dense"), bias=None)
        net.graph.operators[-1].options["quantized_bias_type"] = np.dtype(pick("int32", "int64"))
        return any_layer(net, pick, "int16"), narrow, unbiased

    assert_matches(target, *seeded_cases(layers, 8))


def test_int16_with_extreme_sums_scales_and_biases(target):
    def layer(net, pick):
        x = net.input((2, pick(4, 600)), "int16", scale=1.0, zero_point=pick(0, 0, 77))
        sizes = 2.0 ** net.rng.uniform(*pick((-34, -1), (-12, -8), (-2, 3), (-24, -16)), 6)
        bias = np.clip(net.rng.normal(0, 9000, 6) / sizes, -(2.0**45), 2.0**45) * pick(0, 1, 1)
        extremes = {"weight_scale": sizes, "bias": bias, "scale": 1.0, "zero_point": pick(0, 0, -300)}
        return net.dense(x, 6, weights=pick(None, -128, 127), **extremes)

    cases = list(seeded_cases(layer, 16))
    rng = np.random.default_rng(0)
    for case in cases:
        shape = read_model(case.data).main.inputs[0].shape
        case.inputs = [[np.full(shape, -32768, np.int16)], [rng.integers(-32768, 32768, shape, np.int16)]]
    assert_matches(target, *cases)


def test_int4_weights(target):
    def layer(net, pick):
        return any_layer(net, pick, "int8", int4=True, per_channel=False)

    assert_matches(target, *seeded_cases(layer, 6))


def test_legacy_uint8(target):
    def layer(net, pick):
        y = any_layer(net, pick, "uint8", per_channel=False)
        filters, zero_point = net.graph.operators[-1].inputs[1], pick(128, 128, 100, 170)
        filters.data, filters.dtype = (filters.data.astype(int) + 128).astype(np.uint8), np.dtype(np.uint8)
        filters.quantization = Quantization(filters.quantization.scales, np.array([zero_point]))
        return y

    assert_matches(target, *seeded_cases(layer, 12, reference=LITERT))


def test_hybrid_vectors_are_quantised_as_in_litert(target):
    def layer(net, pick):
        y = net.dense(
            net.input((1, pick(3, 16, 70)), "float32"), pick(1, 8, 11), activation=pick("NONE", "RELU6")
        )
        make_hybrid(net, [1], pick(None, 0), asymmetric_quantize_inputs=pick(True, False))
        return y

    assert_matches(target, *seeded_cases(layer, 6, reference=LITERT, tolerance=VECTOR_TOLERANCE))


@pytest.mark.parametrize(
    "options", [None, Options(weights=Weights.STREAM, window_bytes=64)], ids=["held", "streamed"]
)
def test_hybrid_layers(target, options):
    def layer(net, pick):
        y = any_layer(net, pick, "float32")
        make_hybrid(net, [1], 3 if net.graph.operators[-1].kind == "DEPTHWISE_CONV_2D" else 0)
        return y

    cases = seeded_cases(
        layer, 4 if options else 10, reference=LITERT, tolerance=HYBRID_TOLERANCE, options=options
    )
    assert_matches(target, *cases)


def test_dense_with_computed_weights_or_bias(target):
    def layer(net, pick):
        y = any_layer(net, pick, pick("int8", "int16", "float32"), ("dense",))
        operator = net.graph.operators.pop()
        x, *operands = operator.inputs
        for i in pick([0], [0], [0, 1], [1]):
            operands[i] = net.reshape(operands[i], operands[i].shape) if i else net.input_like(operands[i])
            operands[i].quantization = operator.inputs[1 + i].quantization
        return net.emit(operator.kind, [x, *operands], [y], **operator.options)

    assert_matches(target, *seeded_cases(layer, 12))
