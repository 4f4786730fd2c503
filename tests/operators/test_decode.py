"""Compressed weights, against TFLM's DECODE. They are unpacked on the host, so one target is enough."""

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.errors import ModelError
from arenite_host.reference import noise
from support.builder import Builder
from support.matching import assert_matches

LOOK_UP, HUFFMAN, PRUNE = range(3)
TYPES = ["bool", "int8", "int16", "int32", "int64", "float32"]


def ancillary(method, table, *parameters):
    header = bytes([method, 1, 0, 0, 1, *parameters]).ljust(16, b"\0")
    return np.frombuffer(header + table.tobytes(), np.uint8)


def random_bits(net, count):
    return net.rng.integers(0, 256, -(-count // 32) * 4, np.uint8)


def random_table(net, count, dtype):
    return noise(net.tensor((count,), dtype), net.rng)


def outputs_to_decode(net):
    """Each type, and each axis that may have scales."""
    plain = [net.tensor((3, 7), dtype) for dtype in TYPES]
    scaled = [(0.5, -3, 0), ([0.5] * 3, [1, -2, 3], 0), ([0.5] * 5, [5, 4, 3, 2, 1], 2)]
    return plain + [net.tensor((3, 9, 5), "int8", *quantization) for quantization in scaled]


def test_look_up_tables():
    net, inputs = Builder(), []
    outputs = outputs_to_decode(net)
    for out, width in zip(outputs, (1, 2, 3, 5, 6, 7, 4, 3, 2), strict=True):
        table = random_table(net, 5 * 2**width, out.dtype)
        inputs += [random_bits(net, out.size * width), ancillary(LOOK_UP, table, width, 2**width)]
    assert_matches("unix", net.build(*net.emit("TFLM_DECODE", inputs, outputs)))


def test_pruning():
    net, inputs = Builder(), []
    outputs = outputs_to_decode(net)
    for out in outputs:
        inputs += [random_bits(net, out.size), ancillary(PRUNE, random_table(net, out.size, out.dtype))]
    assert_matches("unix", net.build(*net.emit("TFLM_DECODE", inputs, outputs)))


@pytest.mark.parametrize(("dtype", "entry"), [("int8", "uint16"), ("int8", "uint32"), ("int16", "uint32")])
def test_huffman_codes(dtype, entry):
    net = Builder()
    shift = np.iinfo(entry).bits - 5
    symbols = iter(net.rng.integers(0, 2 ** np.iinfo(dtype).bits, 7).tolist())
    a, b, c, d, e, f, g = [(16 + bits) << shift | next(symbols) for bits in (1, 2, 1, 2, 1, 2, 2)]
    # 0, 10, then after 11 a second table, and after 1111 a third.
    table = np.array([a, a, b, 1 << shift | 1, c, c, d, 1 << shift | 1, e, e, f, g], entry)
    inputs = [random_bits(net, 6 * 200), ancillary(HUFFMAN, table, 0x10 | (entry == "uint32"))]
    assert_matches("unix", net.build(*net.emit("TFLM_DECODE", inputs, [net.tensor((200,), dtype)])))


def compressed_dense(stream_bytes=64, table_size=16, method=LOOK_UP):
    net = Builder()
    x, weights = net.input((1, 16)), net.tensor((8, 16), "int8", 0.01)
    table = ancillary(method, random_table(net, table_size, "int8"), 4, 16)
    net.emit("TFLM_DECODE", [random_bits(net, 8 * stream_bytes), table], [weights])
    return net.build(net.op("FULLY_CONNECTED", [x, weights, None], (1, 8), scale=0.1))


def test_decoded_weights_are_constants_to_the_layers_that_use_them():
    (build,) = assert_matches("unix", compressed_dense())
    assert build.arena_bytes < 8 * 16


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"stream_bytes": 8}, "cut short"),
        ({"stream_bytes": 60}, "does not fit its table"),
        ({"table_size": 3}, "does not fit its table"),
        ({"method": PRUNE}, "does not fit its table"),
        ({"method": HUFFMAN, "table_size": 1}, "does not fit its table"),
        ({"method": 127}, "unknown kind of compression"),
    ],
)
def test_bad_data_is_refused(fault, message):
    with pytest.raises(ModelError, match=f"TFLM_DECODE.*{message}"):
        compile_model(compressed_dense(**fault), "unix", "m")
