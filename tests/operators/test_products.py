"""TRANSPOSE_CONV and BATCH_MATMUL against the reference."""

import pytest

from arenite_host.compiler import compile_model
from arenite_host.options import Options, Weights
from arenite_host.reference import LITERT
from support.builder import Builder
from support.matching import TARGETS, assert_matches, seeded_cases
from support.products import (
    HYBRID_TOLERANCE,
    any_batch_matmul,
    any_transpose_conv,
    make_hybrid,
    transpose_conv,
)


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


@pytest.mark.parametrize("target", TARGETS)
def test_batch_matmul(target):
    def layers(net, pick):
        batches = ((), ()), ((3,), ()), ((2,), (2,)), ((), (2,)), ((2, 1), (1, 3)), ((2, 1, 2), (2,))
        return [
            any_batch_matmul(net, pick, dtype, pick(True, False), pick(*batches))
            for dtype in ("int8", "int16", "float32")
        ]

    assert_matches(target, *seeded_cases(layers, 12))


@pytest.mark.parametrize("target", TARGETS)
def test_hybrid_products(target):
    def layers(net, pick):
        product = any_batch_matmul(net, pick, "float32", True, pick(((3,), ()), ((2,), (2,))))
        make_hybrid(net, [1])
        transposed = any_transpose_conv(net, pick, "float32")
        make_hybrid(net, [1], 0)
        return product, transposed

    assert_matches(target, *seeded_cases(layers, 4, reference=LITERT, tolerance=HYBRID_TOLERANCE))
