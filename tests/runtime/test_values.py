"""Real values in and out, against numpy."""

import ast

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from runtime.scripts import check, edges

QUANTISED = [("int8", 0.037, -11), ("uint8", 0.5, 131), ("int16", 1 / 700, 0)]
INPUTS = [
    *QUANTISED,
    ("float32", None, None),
    ("int32", None, None),
    ("bool", None, None),
    ("int64", None, None),
]
COUNT = 60


def build(target):
    return compile_model(edges(*(((1, COUNT // 3, 3), *given) for given in INPUTS)), target, "m")


def quantised(reals, dtype, scale, zero_point):
    """As the QUANTIZE operator: divided in float32, with halves rounded away from zero."""
    ratio = (reals / np.float32(scale)).astype(float)
    whole = np.sign(ratio) * np.floor(np.abs(ratio) + 0.5) + zero_point
    return np.clip(whole, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


@pytest.mark.parametrize("target", ["unix", "portable", "cortex-m4", "cortex-m0", "esp32", "esp32c3"])
def test_values_equal_numpys(target):
    rng = np.random.default_rng(0)
    special = [0.25, -0.25, 0.75, -0.75, 0.24999999, 0, 1e30, -1e30, np.inf, -np.inf, -np.inf, 1e-30]
    reals = np.concatenate([rng.normal(0, 3, COUNT - len(special)), special]).astype(np.float32)
    printed = check(
        """
        from array import array
        reals = array("f", open("reals", "rb").read())
        net = arenite.Interpreter(m)
        for i in range(m.INPUTS):
            net.input(i).set(reals if i < 4 else [0] * len(reals))
        net.invoke()
        for i in range(4):
            y = net.output(i)
            print((bytes(y.data), bytes(y.values()), y.argmax(), [index for index, _ in y.top(99)]))
        """,
        more=[build(target)],
        files={"reals": reals.tobytes()},
    )
    for line, (dtype, scale, zero_point) in zip(printed.splitlines(), INPUTS[:4], strict=True):
        stored = quantised(reals, dtype, scale, zero_point) if scale else reals
        values = (stored.astype(np.float32) - np.float32(zero_point)) * np.float32(scale) if scale else reals
        order = np.argsort(-values, kind="stable").tolist()
        assert ast.literal_eval(line) == (stored.tobytes(), values.tobytes(), order[0], order), dtype


@pytest.mark.parametrize("target", ["unix", "portable", "cortex-m4"])
def test_what_is_taken_and_what_is_refused(target):
    check(
        r"""
        from array import array
        from arenite.values import read_labels
        net = arenite.Interpreter(m)
        int8, uint8, int16, float32, int32, boolean, int64 = [net.input(i) for i in range(7)]
        raises(arenite.StaleError, net.output(0).argmax, "not finished")

        flat = [i % 5 for i in range(60)]
        nested = [[flat[i : i + 3] for i in range(0, 60, 3)]]
        rows = [array("f", row) for row in nested[0]]
        for given in (flat, tuple(flat), nested, rows, array("B", flat), array("h", flat), array("f", flat)):
            for x in (uint8, float32):
                x.set([9] * 60)
                x.set(given)
                assert list(x.values()) == flat

        # Pixels are not an int8 input's bytes. As real values they saturate, and never wrap.
        for pixels in (bytes(60), bytearray(60), memoryview(bytes(60)), "0" * 60):
            raises(TypeError, lambda: int8.set(pixels), "signed")
        int8.set(array("B", [200] * 60))
        assert int8.data == b"\x7f" * 60

        for x in (int8, float32, int32):
            x.set(flat)
            before = bytes(x.data)
            raises(ValueError, lambda: x.set(flat[1:]), "60", "59", "(1, 20, 3)")
            raises(ValueError, lambda: x.set(1.0), "60")
            raises(ValueError, lambda: x.set([flat[i::3] for i in range(3)]), "swapped", "(1, 20, 3)")
            raises(ValueError, lambda: x.set([flat[:2], flat[:4]] + nested[0][2:]), "differ in length")
            raises(TypeError, lambda: x.set(flat[1:] + [None]))
            assert x.data == before
        raises(TypeError, lambda: net.output(0).set(flat), "inputs")
        raises(TypeError, lambda: arenite.Interpreter(m, 9000), "Arena(size)")
        raises(IndexError, lambda: net.input(7), "no input 7")
        int8.data = pattern(60, 1)
        assert int8.data == pattern(60, 1)
        raises(ValueError, lambda: int8.set(flat[1:] + [float("nan")]), "59", "not a number")
        raises((ValueError, OverflowError), lambda: int32.set([1 << 31] * 60))
        raises((ValueError, TypeError), lambda: int32.set([0.5] * 60))

        int64.set([(1 << 40) + value for value in flat])
        boolean.set([value == 2 for value in flat])
        float32.set([float("nan")] + flat[1:])
        net.invoke()
        assert net.output(6).top(2) == [(4, (1 << 40) + 4), (9, (1 << 40) + 4)]
        assert [net.output(i).argmax() for i in (3, 4, 5)] == [4, 4, 2]

        with open("labels", "wb") as file:
            file.write(b"\xef\xbb\xbf" + "".join("n\u00e9 %d\r\n" % i for i in range(60)).encode())
        labels = read_labels("labels")
        assert labels[0] == "n\u00e9 0" and net.output(1).top(1, labels) == [("n\u00e9 4", 4.0)]
        raises(ValueError, lambda: net.output(1).top(1, labels[1:]), "60", "59")
        """,
        more=[build(target)],
    )


def test_a_used_input_has_no_values_and_argmax_allocates_nothing():
    check(
        """
        net = arenite.Interpreter(cnn)
        stored = infer(net)
        def best():
            return net.output(0).argmax()
        found = best()
        micropython.heap_lock()
        found = best()
        micropython.heap_unlock()
        assert stored[found] ^ 128 == max(byte ^ 128 for byte in stored)
        raises(arenite.StaleError, net.input(0).values, "input 0")
        """,
        "cnn",
        target="cortex-m4",
    )
