"""IF, WHILE, CALL_ONCE and resource variables, against TFLM."""

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.execution.expecting import FLOAT_TOLERANCE
from arenite_host.options import Options, Weights
from support.builder import Builder
from support.graphs import counter_loop, random_control_flow
from support.matching import TARGETS, Case, assert_matches, run_builds, seeded_cases


@pytest.mark.parametrize("target", TARGETS)
def test_nested_control_flow(target):
    assert_matches(
        target,
        *seeded_cases(random_control_flow, 25 if target == "unix" else 6, tolerance=FLOAT_TOLERANCE),
        invocations=4,
    )


def test_control_flow_with_streamed_weights():
    options = Options(weights=Weights.STREAM, window_bytes=256)
    assert_matches(
        "unix",
        *seeded_cases(random_control_flow, 8, options=options, tolerance=FLOAT_TOLERANCE),
        invocations=4,
    )


@pytest.mark.parametrize("turns", [0, 1, 4])
def test_loop_that_swaps_its_state(turns):
    net = Builder()
    a = net.input((1, 40))
    b = net.input_like(a)
    results = counter_loop(
        net, turns, [a, b], lambda inner, first, second: [second, inner.reshape(first, (1, 40))]
    )
    data, given = net.build(*results), net.noise()
    # TFLM copies a body's results one after another, so only the swap itself can say what is right.
    found = run_builds([compile_model(data, "unix")], [given])[0][0]
    expected = given[0][::-1] if turns % 2 else given[0]
    np.testing.assert_array_equal(found, [x.ravel() for x in expected])


@pytest.mark.parametrize("target", TARGETS)
def test_variable_set_once_and_updated(target):
    net = Builder()
    x = net.input((1, 8), "float32")
    net.call_once(
        lambda inner: inner.assign(inner.handle("sum"), inner.constant(np.full((1, 8), 3, "float32")))
    )
    handle = net.handle("sum")
    total = net.add(net.read(handle, x), x)
    net.assign(handle, total)
    assert_matches(target, Case(net.build(total)), invocations=5)


@pytest.mark.parametrize("target", TARGETS)
def test_int8_layers_in_nested_control_flow_are_bit_exact(target):
    def nested(net, pick):
        def layers(inner, y):
            return inner.conv(inner.depthwise(y), 4, pick(1, 3), scale=y.scale, zero_point=y.zero_point)

        def turn(inner, y):
            corners = [inner.op("SLICE", [y, [0, 0, 0, c], [1] * 4], (1,) * 4) for c in (0, 1)]
            return inner.if_(inner.op("GREATER", corners, dtype="bool"), [y], layers, layers)

        return counter_loop(net, pick(2, 3), [net.input((1, 5, 4, 4))], turn)

    assert_matches(target, *seeded_cases(nested, 3), invocations=4)
