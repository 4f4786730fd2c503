"""Float sums of products where there is no FPU, against exact arithmetic."""

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from support.builder import Builder
from support.matching import run_builds

pytestmark = pytest.mark.parametrize("target", ["cortex-m0", "cortex-m3", "esp32s2", "esp32c3"])


def products(target, weights, bias, inputs):
    net = Builder()
    x = net.input(inputs.shape, "float32")
    operands = [x, net.constant(weights, "float32"), net.constant(bias, "float32")]
    data = net.build(net.op("FULLY_CONNECTED", operands, (len(inputs), len(weights))))
    return run_builds([compile_model(data, target, "model")], [[[inputs]]])[0][0][0].reshape(len(inputs), -1)


def test_sums_of_any_size_are_as_close_as_floats_allow(target):
    """Each input has a scale of its own, and so has each channel. The last sums have terms of one sign."""
    rng, depth = np.random.default_rng(0), 1000
    scales, sizes = 2.0 ** rng.integers(-40, 40, depth), 2.0 ** np.array([-70, 70, 0, 20, 0, 0])
    inputs = np.float32(rng.normal(size=(6, depth)) * scales * (rng.random((6, depth)) < 0.8))
    weights = np.float32(rng.normal(size=(6, depth)) / scales * sizes[:, None])
    inputs[-1], weights[-1], weights[-2] = abs(inputs[-1]), abs(weights[-1]), -abs(weights[-2])
    weights[2] *= 2.0 ** rng.integers(-30, 30, depth)
    bias = np.float32(sizes * [1, -1, 0, 1e9, 1e-9, 0])
    terms = np.float64(inputs)[:, None] * weights
    error = abs(products(target, weights, bias, inputs) - (terms.sum(axis=2) + bias))
    assert (error <= 2.0**-22 * (abs(terms).sum(axis=2) + abs(bias))).all()


@np.errstate(all="ignore")
def test_unusual_numbers_behave_as_in_ieee(target):
    """Each pair of values fills a tile, so that no other sends it the slow way."""
    values = np.float32([0, 1, -2, 2.0**-140, 2.0**-126, 2.0**-70, 2.0**127, np.inf, -np.inf, np.nan])
    inputs = np.float32([[value, 0] for value in values for _ in range(3)])
    weights = np.float32([[value, 1] for value in values for _ in range(2)])
    found = products(target, weights, np.zeros(len(weights)), inputs)
    np.testing.assert_array_equal(found, inputs[:, :1] * weights[:, 0])
