"""Dropping dead channels changes no byte, and saves their work."""

from dataclasses import replace

import numpy as np
import pytest

from arenite_host import compile_model, verify
from arenite_host.model.reader import read_model
from arenite_host.model.writer import write_model
from support.builder import Builder
from support.graphs import random_network
from support.matching import assert_matches, seeded_cases


def mobile_network(net, pick):
    x = net.conv(net.input((1, 7, 6, 3)), 16, activation="RELU")
    for _ in range(pick(1, 2, 3)):
        wide = net.conv(x, pick(14, 24), pick(1, 3), activation=pick("RELU", "RELU6"), bias=pick(True, None))
        wide = net.depthwise(wide, padding="SAME", activation="RELU")
        gains = net.constant(net.rng.integers(-99, 99, wide.shape[3]), "int8", 0.02, 0)
        wide = pick(
            lambda y: y,
            lambda y: net.max_pool(y, 2, 1, "SAME", "RELU6"),
            lambda y, gains=gains: net.op("MUL", [y, gains]),
            lambda y: net.op("HARD_SWISH", [y]),
        )(wide)
        made = net.conv(wide, 16, pick(1, 3), activation=pick("NONE", "RELU"))
        x = pick(made, net.add(x, made))
    end = pick(
        lambda: net.reshape(net.conv(x, 16, 3, padding="VALID"), (1, -1)),
        lambda: net.op("MEAN", [x, [1, 2]], (1, 16)),
        lambda: net.op("MEAN", [net.reshape(x, (1, 21, 32)), [2]], (1, 21)),
    )()
    return net.dense(net.dense(end, 12, activation="RELU", per_channel=pick(True, False)), 3)


def withered(data, seed):
    """The model with channels dead in each way that training and the converter bring about."""
    model, rng = read_model(data), np.random.default_rng(seed)
    for operator in model.main.operators:
        if operator.kind not in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"):
            continue
        filters, bias = operator.inputs[1:]
        filters.data = filters.data.copy()
        by_output = np.moveaxis(filters.data, -1, 0) if operator.kind.startswith("DEPTH") else filters.data
        by_output[rng.random(len(by_output)) < 0.25] = 0
        filters.data[..., rng.random(filters.shape[-1]) < 0.25] = 0
        scales = filters.quantization.scales
        if len(scales) > 1:
            faint = np.where(rng.random(len(scales)) < 0.25, 1e-7, 1).astype(np.float32)
            filters.quantization = replace(filters.quantization, scales=scales * faint)
            if bias:
                bias.quantization = replace(bias.quantization, scales=bias.quantization.scales * faint)
                bias.data = (bias.data / faint.astype(float)).clip(1 - 2**31, 2**31 - 1).astype(np.int32)
    return write_model(model)


def withered_cases(make, count):
    return [withered(case.data, case.label) for case in seeded_cases(make, count)]


def channels_dropped(build):
    made = {x for layer in build.plan.pieces.program.layers if layer.operator for x in layer.operator.outputs}
    return sum(int((~x.part.kept).sum()) for x in made if x.part)


@pytest.mark.parametrize(("make", "fewest"), [(mobile_network, 300), (random_network, 10)])
def test_outputs_are_unchanged(make, fewest):
    assert sum(map(channels_dropped, assert_matches("unix", *withered_cases(make, 14)))) >= fewest


def test_verify_compares_the_channels_that_are_kept():
    for data in withered_cases(mobile_network, 4):
        build = compile_model(data, "unix")
        verdict = verify(build)
        assert verdict.ok and channels_dropped(build) and verdict.inner_tensors >= 6


def test_dead_channels_cost_no_arena_and_no_flash():
    def sizes(channels):
        net = Builder()
        weights = np.zeros((channels, 1, 1, 4), np.int8)
        weights[:8] = 9
        x = net.conv(net.input((1, 4, 4, 4)), channels, 1, weights=weights, activation="RELU")
        (build,) = assert_matches("unix", net.build(net.conv(net.max_pool(x), 2, 1)))
        return build.arena_bytes, len(build.constants.data)

    assert sizes(64) == sizes(8)
