"""LSTM and SVDF against the reference, over enough invocations for their state to matter."""

import pytest

from arenite_host.options import Options, Weights
from arenite_host.reference import LITERT
from support.matching import TARGETS, assert_matches, seeded_cases
from support.products import HYBRID_TOLERANCE, any_lstm, any_svdf, make_hybrid

pytestmark = pytest.mark.parametrize("target", TARGETS)

STREAMED = Options(weights=Weights.STREAM, window_bytes=256)


@pytest.mark.parametrize(("dtype", "count"), [("int8", 8), ("int16", 5), ("float32", 4)])
def test_lstm(target, dtype, count):
    cases = list(seeded_cases(lambda net, pick: any_lstm(net, pick, dtype), count))
    cases[0].options = cases[1].options = STREAMED
    assert_matches(target, *cases, invocations=3)


def test_hybrid_lstm(target):
    def layer(net, pick):
        y = any_lstm(net, pick, "float32")
        make_hybrid(net, range(1, 9), asymmetric_quantize_inputs=pick(True, False))
        return y

    assert_matches(
        target, *seeded_cases(layer, 4, reference=LITERT, tolerance=HYBRID_TOLERANCE), invocations=3
    )


def test_svdf(target):
    cases = list(seeded_cases(lambda net, pick: any_svdf(net, pick, pick("int8", "int8", "float32")), 12))
    cases[0].options = cases[1].options = STREAMED
    assert_matches(target, *cases, invocations=7)
