"""Seeded property tests of pools, reductions and scans."""

import numpy as np
import pytest

from arenite_host.reference import LITERT
from support.builder import Builder
from support.matching import TARGETS, Case, assert_matches
from support.variants import ROWS, assert_refused, some_shape, source, variants

on_each_target = pytest.mark.parametrize("target", TARGETS)

ACTIVATIONS = "NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1"


def pool(kind):
    def pooled(net, pick, dtype):
        kernel, padding = [pick(1, 2, 2, 3, 5), pick(1, 2, 2, 3, 11)], pick("SAME", "VALID", "VALID")
        size = [pick(1, 1, 2, 3, 5, 8) for _ in range(2)]
        if pick(True, False, False):  # a sequence, along either axis
            flat = pick(0, 1)
            size[flat] = kernel[flat] = 1
        if padding == "VALID":
            size = [length + taps - 1 for length, taps in zip(size, kernel, strict=True)]
        x = source(net, pick, (pick(1, 1, 1, 2), *size, pick(1, 3, 4, 6, 8, 21)), dtype)
        window = kernel, (pick(1, 2, 3), pick(1, 2, 3)), padding
        y = net.average_pool(x, *pick(window, window, window, [size]), activation=pick(*ACTIVATIONS))
        net.graph.operators[-1].kind = kind
        return y

    return pooled


@on_each_target
def test_pools(target):
    kinds = "AVERAGE_POOL_2D", "MAX_POOL_2D"
    assert_matches(
        target,
        *(variants(pool(kind), "int8 int8 int8 int16 float32", 6) for kind in kinds),
        *(variants(pool(kind), "uint8", 4, LITERT) for kind in kinds),
        variants(pool("L2_POOL_2D"), "float32", 6),
    )


def reduction(kind):
    def reduced(net, pick, dtype):
        x = source(net, pick, some_shape(pick, ranks=(1, 2, 3, 4, 5), lengths=(1, 2, 3, 4, 6)), dtype)
        rank, keep_dims = len(x.shape), pick(True, False)
        axes = [pick(*range(-rank, rank)) for _ in range(pick(1, 2, 3))]
        axes = pick(axes, axes, [1, 2]) if rank == 4 else axes
        shape = np.empty(x.shape, bool).any(tuple({axis % rank for axis in axes}), keepdims=keep_dims).shape
        scaled = {}
        if x.scale and kind in ("MEAN", "SUM") and pick(True, True, False):
            scaled["scale"] = x.scale * 2 ** net.rng.uniform(-2, 3)
            scaled["zero_point"] = x.zero_point and x.zero_point + pick(-20, 7)
        return net.op(kind, [x, axes], shape, keep_dims=keep_dims, **scaled)

    return reduced


@on_each_target
def test_means_and_sums(target):
    assert_matches(
        target,
        variants(reduction("MEAN"), "int8 int8 int16 float32", 7),
        variants(reduction("SUM"), "int8 int16 float32", 4),
        variants(reduction("MEAN"), "uint8 int32", 2, LITERT),
        variants(reduction("SUM"), "int32 int64", 2, LITERT),
    )


@on_each_target
def test_other_reductions(target):
    extremes = "REDUCE_MAX", "REDUCE_MIN"
    assert_matches(
        target,
        *(variants(reduction(kind), "int8 int8 float32", 4) for kind in extremes),
        *(variants(reduction(kind), "uint8 int16 int32 int64", 1, LITERT) for kind in extremes),
        variants(reduction("REDUCE_ALL"), "bool", 5),
        variants(reduction("REDUCE_ANY"), "bool", 5, LITERT),
        variants(reduction("REDUCE_PROD"), "int32 int64 float32", 2, LITERT),
    )


@on_each_target
def test_sums_of_extreme_values(target):
    net = Builder()
    x = net.input((1, 40, 30, 4), "int8", scale=1.0, zero_point=127)
    outputs = [
        net.op("MEAN", [x, [1, 2]], (1, 4), scale=scale, zero_point=127) for scale in (1.0, 2.0**-20, 2.0**25)
    ]
    data = net.build(*outputs, net.average_pool(x, (40, 9)), net.op("SUM", [x, [1]], (1, 30, 4), scale=64.0))
    assert_matches(target, Case(data, [[np.broadcast_to(np.int8([-128, 127, 0, -1]), x.shape).copy()]]))


def arg_extreme(net, pick, dtype):
    x = source(net, pick, some_shape(pick), dtype)
    axis = pick(*range(-len(x.shape), len(x.shape)))
    index_type = np.dtype("int32" if dtype in ("int8", "float32") else "int64")
    kind, shape = pick("ARG_MAX", "ARG_MIN"), np.delete(x.shape, axis)
    return net.op(kind, [x, axis], shape, dtype=index_type, output_type=index_type)


def cumulative_sum(net, pick, dtype):
    x = source(net, pick, some_shape(pick), dtype)
    scaled = {"scale": x.scale * pick(1, 2.5, 7), "zero_point": pick(-20, 5)} if x.scale else {}
    style = {"exclusive": pick(True, False), "reverse": pick(True, False)}
    return net.op("CUMSUM", [x, pick(*range(-len(x.shape), len(x.shape)))], **scaled, **style)


@on_each_target
def test_scans(target):
    assert_matches(
        target,
        variants(arg_extreme, "int8 float32", 5),
        variants(arg_extreme, "uint8 int32 bool", 2, LITERT),
        variants(cumulative_sum, "int8 float32", 5),
        variants(cumulative_sum, "int32 int64", 2, LITERT),
    )


@pytest.mark.parametrize(
    ("kind", "axes", "shape", "options", "message"),
    [
        ("MEAN", [4], (1, 9, 7), {}, "names the axis 4"),
        ("MEAN", [1], (1, 9, 20), {}, "has the shape"),
        ("REDUCE_MAX", [3], (1, 9, 7), {"scale": 5.0}, "another scale"),
        ("REDUCE_PROD", [3], (1, 9, 7), {}, "does not run on the types"),
        ("ARG_MAX", [2, 3], (1, 9), {"dtype": "int32"}, "has 2 values"),
    ],
)
def test_malformed_reductions_are_refused(kind, axes, shape, options, message):
    assert_refused(lambda net: net.op(kind, [net.input(ROWS), axes], shape, **options), message)
