"""I2S chunks into sliding windows, against numpy."""

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from runtime.scripts import check, edges

LENGTH = 20
STORED = {
    "int16": lambda samples: samples,
    "int8": lambda samples: samples >> 8,
    "float32": lambda samples: samples / 32768,
}


def build(target):
    return compile_model(edges(*(((1, LENGTH), dtype) for dtype in (*STORED, "uint8"))), target, "m")


@pytest.mark.parametrize("target", ["unix", "portable", "cortex-m4", "cortex-m0", "esp32", "esp32c3"])
def test_chunks_of_any_size_give_numpys_windows(target):
    rng = np.random.default_rng(0)
    cases, files, expected = [], {}, []
    for number in range(24):
        bits, channels = (16, 32)[number % 2], int(rng.integers(1, 4))
        hop, channel, gain_bits = (int(rng.choice(x)) for x in ([7, 19, 20, 33], channels, [0, 0, 3, 16]))
        frames = rng.integers(-(1 << bits - 1), 1 << bits - 1, (70, channels)) >> rng.integers(
            0, bits, (70, 1)
        )
        files[f"s{number}"] = frames.astype(f"<i{bits // 8}").tobytes()
        cases.append((hop, bits, channels, channel, gain_bits))
        samples = np.clip(frames[:, channel] << gain_bits >> bits - 16, -32768, 32767)
        dtype, stored = list(STORED.items())[number % 3]
        windows = np.lib.stride_tricks.sliding_window_view(samples, LENGTH)[::hop]
        expected += [stored(window).astype(dtype).tobytes().hex() for window in windows]
    printed = check(
        f"""
        import random
        from arenite.audio import Window
        random.seed(0)
        net, chunk = arenite.Interpreter(m), memoryview(bytearray(301))[1:]
        for number, case in enumerate({cases}):
            window, x = Window({LENGTH}, *case), net.input(number % 3)
            with open("s%d" % number, "rb") as file:
                while nbytes := file.readinto(chunk, random.choice((1, 2, 3, 5, 16, 41, 300))):
                    window.push(chunk, nbytes)
                    while window.pull(x):
                        print(bytes(x.data).hex())
        """,
        more=[build(target)],
        files=files,
        heap_bytes=400_000,
    )
    assert printed.split() == expected


@pytest.mark.parametrize("target", ["unix", "cortex-m4"])
def test_double_buffering_allocates_nothing(target):
    check(
        """
        from arenite.audio import Window
        window, x = Window(20, 10), arenite.Interpreter(m).input(0)
        chunks = [bytearray(pattern(50, seed)) for seed in (0, 1)]
        def listen():
            windows = 0
            for chunk in chunks:
                window.push(chunk)
                while window.pull(x):
                    windows += 1
            return windows
        windows = listen()
        assert windows == 4
        micropython.heap_lock()
        windows = listen()
        micropython.heap_unlock()
        assert windows == 5 and x.data == chunks[1][10:]
        """,
        more=[build(target)],
    )


def test_bad_arguments_raise_and_a_reset_forgets():
    check(
        """
        from array import array
        from arenite.audio import Window
        for bad in ((0, 1), (1, 0), (1, 1, 24), (1, 1, 16, 2, 2), (1, 1, 16, 1, -1), (1, 1, 16, 1, 0, 17)):
            raises(ValueError, lambda: Window(*bad))
        net, window = arenite.Interpreter(m), Window(20, 10)
        x = net.input(0)
        raises(ValueError, lambda: Window(21, 10).pull(x), "21", "20")
        raises(ValueError, lambda: window.pull(net.input(3)), "uint8")
        raises(ValueError, lambda: window.push(bytes(4), 5), "4", "5")
        raises(TypeError, lambda: window.push(array("h", range(4))), "wider")
        window.push(pattern(61, 0))
        assert window.pull(x)
        raises(RuntimeError, lambda: window.push(bytes(4)), "pull()")
        window.reset()
        window.push(pattern(40, 1))
        assert window.pull(x) and x.data == pattern(40, 1) and not window.pull(x)
        """,
        more=[build("unix")],
    )
