"""Functions of the vectors along the last axis, against the references."""

import pytest

from arenite_host.reference import LITERT
from support.matching import TARGETS, assert_matches, seeded_cases

pytestmark = pytest.mark.parametrize("target", TARGETS)


def vectors(net, pick, dtype):
    shape = *pick((1,), (3,), (1, 2, 3)), pick(1, 2, 10, 100, 300)
    scales = {"int8": (-12, 3), "uint8": (-8, 0), "int16": (-18, -8)}
    return net.input(shape, dtype, scale=2 ** net.rng.uniform(*scales[dtype]) if dtype in scales else None)


def test_softmax(target):
    def layer(net, pick):
        x = vectors(net, pick, pick("int8", "int8", "int16", "int16", "float32"))
        wider = x.dtype == "int8" and pick(True, False, False)
        return net.softmax(x, beta=pick(1.0, 1.0, 0.3, 4.0), dtype="int16" if wider else None)

    def legacy(net, pick):
        return net.op("SOFTMAX", [vectors(net, pick, "uint8")], scale=2**-8, zero_point=0, beta=1.0)

    assert_matches(target, *seeded_cases(layer, 20), *seeded_cases(legacy, 3, reference=LITERT))


def test_log_softmax_and_normalization(target):
    def layers(net, pick):
        x = vectors(net, pick, pick("int8", "int8", "int8", "float32"))
        outputs = {"LOG_SOFTMAX": (1 / 16, 127), "L2_NORMALIZATION": (1 / 128, 0)}
        return [
            net.op(kind, [x], scale=scale if x.quantization else None, zero_point=zero_point)
            for kind, (scale, zero_point) in outputs.items()
        ]

    assert_matches(target, *seeded_cases(layers, 12))
