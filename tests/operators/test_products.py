"""TRANSPOSE_CONV and BATCH_MATMUL against the reference."""

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.model.graph import Quantization
from arenite_host.options import Options, Weights
from arenite_host.reference import LITERT
from support.builder import Builder
from support.matching import TARGETS, assert_matches, seeded_cases
from support.products import HYBRID_TOLERANCE, make_hybrid, random_bias, random_constant


def transpose_conv(net, x, channels, kernel, stride, padding="SAME", spare=(0, 0), biased=True, **options):
    """`spare` picks among the output sizes that a convolution would bring back to the input's."""
    dtype = x.dtype.name
    size = [
        (n - 1) * s + (1 if padding == "SAME" else k) + (s - 1 - extra) % s
        for n, k, s, extra in zip(x.shape[1:3], kernel, stride, spare, strict=True)
    ]
    filters = (channels, *kernel, x.shape[3])
    filters = random_constant(
        net, filters, dtype if dtype == "float32" else "int8", np.prod(filters[1:]) ** -0.5
    )
    bias_type = {"int8": "int32", "int16": "int64"}.get(dtype, dtype)
    bias = [random_bias(net, channels, bias_type, x.scale * filters.scale)] if biased else []
    if filters.quantization and channels % 2:
        scales = filters.scale * net.rng.uniform(0.5, 1.5, channels).astype(np.float32)
        filters.quantization = Quantization(scales, np.zeros(channels, np.int64))
    shape = (x.shape[0], *size, channels)
    options |= {"padding": padding, "stride_h": stride[0], "stride_w": stride[1]}
    return net.emit("TRANSPOSE_CONV", [list(shape), filters, x, *bias], [net.like(x, shape)], **options)[0]


def any_transpose_conv(net, pick, dtype):
    kernel, stride, size, spare = (
        [pick(*choices) for _ in range(2)]
        for choices in ((1, 2, 3, 3, 4, 5), (1, 2, 2, 3), (1, 2, 5), (0, 0, 1))
    )
    if pick(True, False, False, False):  # a sequence, along either axis
        flat = pick(0, 1)
        kernel[flat], stride[flat], size[flat], size[1 - flat] = 1, 1, 1, 9
    x = net.input((pick(1, 1, 2), *size, pick(1, 3, 8)), dtype)
    layer = {"biased": pick(True, True, False), "fused_activation_function": pick("NONE", "RELU")}
    return transpose_conv(net, x, pick(1, 3, 4), kernel, stride, pick("SAME", "VALID"), spare, **layer)


@pytest.mark.parametrize("target", TARGETS)
def test_transpose_conv(target):
    cases = list(
        seeded_cases(
            lambda net, pick: any_transpose_conv(net, pick, pick("int8", "int8", "int16", "float32")), 24
        )
    )
    cases[0].options = cases[1].options = Options(weights=Weights.STREAM, window_bytes=64)
    assert_matches(target, *cases)


def test_transpose_conv_runs_by_rows():
    net = Builder()
    x = net.input((1, 32, 8, 2))
    wide = transpose_conv(net, x, 16, (3, 3), (2, 2))
    build = compile_model(net.build(net.conv(wide, 1, stride=2)), "portable")
    assert build.arena_bytes < wide.nbytes // 6


def batch_matmul(net, pick, dtype, constant, batches):
    rows, depth, columns = pick(1, 2, 7), pick(1, 4, 9, 35), pick(1, 3, 8, 10)
    adj_x, adj_y = pick(False, False, True), pick(True, False)
    a = net.input((*batches[0], *((depth, rows) if adj_x else (rows, depth))), dtype)
    shape = (*batches[1], *((columns, depth) if adj_y else (depth, columns)))
    zero_point = pick(0, 0, -9) if dtype == "int8" else 0
    b = random_constant(net, shape, dtype, 2, zero_point) if constant else net.input(shape, dtype)
    shape = (*np.broadcast_shapes(*batches), rows, columns)
    return net.op(
        "BATCH_MATMUL", [a, b], shape, scale=a.scale * 3 * depth**0.5 or None, adj_x=adj_x, adj_y=adj_y
    )


@pytest.mark.parametrize("target", TARGETS)
def test_batch_matmul(target):
    def layers(net, pick):
        batches = ((), ()), ((3,), ()), ((2,), (2,)), ((), (2,)), ((2, 1), (1, 3)), ((2, 1, 2), (2,))
        return [
            batch_matmul(net, pick, dtype, pick(True, False), pick(*batches))
            for dtype in ("int8", "int16", "float32")
        ]

    assert_matches(target, *seeded_cases(layers, 12))


@pytest.mark.parametrize("target", TARGETS)
def test_hybrid_products(target):
    def layers(net, pick):
        product = batch_matmul(net, pick, "float32", True, pick(((3,), ()), ((2,), (2,))))
        make_hybrid(net, [1])
        transposed = any_transpose_conv(net, pick, "float32")
        make_hybrid(net, [1], 0)
        return product, transposed

    assert_matches(target, *seeded_cases(layers, 4, reference=LITERT, tolerance=HYBRID_TOLERANCE))
