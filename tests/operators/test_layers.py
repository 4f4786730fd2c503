"""Seeded property tests of the layers that slide a window or multiply by weights, against TFLM."""

import numpy as np
import pytest

from support.builder import Builder
from support.matching import TARGETS, Case, assert_matches, seeded_cases

pytestmark = pytest.mark.parametrize("target", TARGETS)

ACTIVATIONS = ["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]


def image_and_window(net, pick, channels, dtype="int8", dilations=(1, 1, 1, 2, 3)):
    kernel = pick(1, 2, 3, 3, 5), pick(1, 2, 3, 3, 5)
    dilation = pick(*dilations), pick(*dilations)
    padding = pick("SAME", "VALID")
    size = [pick(1, 1, 2, 3, 5, 7, 8, 13) for _ in range(2)]
    if pick(True, False, False):  # a sequence, along either axis
        flat = pick(0, 1)
        size[flat], kernel = 1, tuple(1 if axis == flat else k for axis, k in enumerate(kernel))
    if padding == "VALID":
        size = [length + (k - 1) * d for length, k, d in zip(size, kernel, dilation, strict=True)]
    x = net.input((pick(1, 1, 1, 2), *size, channels), dtype)
    window = {"kernel": kernel, "stride": (pick(1, 1, 2, 3), pick(1, 1, 2, 3)), "padding": padding}
    return x, window | ({"dilation": dilation} if len(dilations) > 1 else {})


def options(pick):
    return {
        "activation": pick(*ACTIVATIONS),
        "per_channel": pick(True, False),
        "bias": pick(True, True, None),
    }


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_conv(target, dtype):
    def layer(net, pick):
        groups = pick(1, 1, 1, 2)
        x, window = image_and_window(net, pick, groups * pick(1, 2, 3, 4, 8, 11, 20), dtype)
        return net.conv(x, groups * pick(1, 2, 3, 8, 9), groups=groups, **window, **options(pick))

    assert_matches(target, *seeded_cases(layer, 60 if dtype == "int8" else 20))


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_depthwise(target, dtype):
    def layer(net, pick):
        x, window = image_and_window(net, pick, pick(1, 2, 3, 4, 8, 11), dtype)
        always_biased = options(pick) | {"bias": True}  # TFLM crashes without
        return net.depthwise(x, multiplier=pick(1, 1, 1, 2, 3, 8), **window, **always_biased)

    assert_matches(target, *seeded_cases(layer, 50 if dtype == "int8" else 15))


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_dense(target, dtype):
    def layer(net, pick):
        x = net.input((*pick((1,), (1,), (2,), (7,), (1, 3, 4)), pick(1, 2, 3, 4, 7, 16, 33, 70, 150)), dtype)
        return net.dense(x, pick(1, 2, 5, 8, 10, 12, 23), keep_num_dims=pick(True, False), **options(pick))

    assert_matches(target, *seeded_cases(layer, 40 if dtype == "int8" else 12))


def test_extreme_scales_and_biases(target):
    def layer(net, pick):
        x = net.input((1, 3, 4, 4), "int8", zero_point=pick(-128, 0, 127))
        sizes = 2.0 ** net.rng.uniform(*pick((-40, 3), (-12, -8), (-2, 6), (-24, -16)), 4)
        bias = net.rng.integers(-(2**31), 2**31, 4) >> pick(0, 1, 8, 20)
        bias[0] = pick(bias[0], 2**31 - 1, -(2**31), 2**30)
        extremes = {
            "weight_scale": sizes / x.scale,
            "bias": bias,
            "scale": 1.0,
            "zero_point": pick(-128, 3, 127),
        }
        extremes["weights"] = pick(None, None, -128, 127, 0, net.rng.integers(-1, 2, 4))
        return pick(net.depthwise, lambda x, **rest: net.conv(x, 4, **rest))(
            x, activation=pick(*ACTIVATIONS), **extremes
        )

    assert_matches(target, *seeded_cases(layer, 60))


@pytest.mark.parametrize("activation", ["NONE", "RELU"])
def test_halves_round_as_in_tflm(target, activation):
    """Scales that are powers of two make every other sum a tie."""
    net = Builder()
    x = net.input((256, 1), "int8", scale=1.0, zero_point=0)
    scales = [2.0, 1.0, 0.75, 0.5, 0.375, 0.25, 0.125, 2**-6]
    layer = {
        "weights": 1,
        "weight_scale": scales,
        "bias": 0,
        "scale": 1.0,
        "zero_point": 5,
        "per_channel": True,
    }
    data = net.build(net.dense(x, len(scales), activation=activation, **layer))
    assert_matches(target, Case(data, [[np.arange(-128, 128, dtype=np.int8)[:, None]]]))


def test_pools(target):
    def layer(net, pick):
        dtype = pick("int8", "int8", "int16", "float32")
        x, window = image_and_window(net, pick, pick(1, 3, 4, 6), dtype, dilations=(1,))
        if pick(True, False, False, False):
            window = {"kernel": x.shape[1:3]}
        return pick(net.average_pool, net.max_pool)(x, activation=pick(*ACTIVATIONS), **window)

    assert_matches(target, *seeded_cases(layer, 50))
