"""A damaged matrix product is refused with a message, or else stays inside its memory."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.errors import ModelError
from arenite_host.model.graph import Quantization
from arenite_host.reference import noise
from support.builder import Builder
from support.matching import run_builds
from support.products import any_batch_matmul, any_lstm, any_svdf, any_transpose_conv, make_hybrid


def hybrid_dense(net, pick, dtype):
    y = net.dense(net.input((pick(1, 3), 5), "float32"), 3)
    make_hybrid(net, [1])
    return y


def computed_dense(net, pick, dtype):
    x = net.input((2, 5), dtype)
    return net.op("FULLY_CONNECTED", [x, net.input((3, 5), dtype)], (2, 3))


def damage(net, pick):
    operator = net.graph.operators[-1]
    tensor = pick(*filter(None, (*operator.inputs, *operator.outputs)))
    match pick("shape", "shape", "type", "scale", "option", "input"):
        case "shape":
            shape = list(tensor.shape)
            shape[pick(*range(len(shape)))] = pick(0, 1, 2, 9)
            tensor.shape = tuple(pick(shape, shape, shape[1:], [1, *shape]))
        case "type":
            tensor.dtype = np.dtype(pick("int8", "uint8", "int16", "int32", "int64", "float32", "bool"))
        case "scale":
            scales = np.float32([pick(1e-38, 1e-9, 300, 1e38)])
            tensor.quantization = pick(None, Quantization(scales, np.array([pick(0, 100)])))
        case "option":
            for name, value in operator.options.items():
                if not isinstance(value, str) and pick(True, False):
                    operator.options[name] = type(value)(pick(0, -1, 1, 7, 2**30))
        case "input":
            inputs = list(operator.inputs)
            inputs[pick(*range(len(inputs)))] = pick(None, tensor if tensor in inputs else None)
            net.graph.operators[-1] = replace(operator, inputs=tuple(inputs))
    if tensor.data is not None:
        tensor.data = np.resize(tensor.data, tensor.shape).astype(tensor.dtype)


@pytest.mark.parametrize(
    "make", [any_lstm, any_svdf, any_transpose_conv, any_batch_matmul, hybrid_dense, computed_dense]
)
def test_damaged_operators(make, count=50):
    builds = []
    for seed in range(count):
        net = Builder(seed)

        def pick(*choices, rng=net.rng):
            return choices[rng.integers(len(choices))]

        y = make(net, pick, pick("int8", "int16", "float32"))
        damage(net, pick)
        with suppress(ModelError):
            builds.append(compile_model(net.build(y), "portable", f"m{seed}"))
    assert 0 < len(builds) < count
    rng = np.random.default_rng(0)
    run_builds(builds, [[[noise(x, rng) for x in build.model.main.inputs]] for build in builds])
