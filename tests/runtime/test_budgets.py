"""Heap and instructions of the frozen runtime on the emulated Cortex-M4, whose counts repeat exactly."""

import textwrap

import pytest

from arenite_host.compiler import compile_model
from runtime.scripts import built, check, edges
from support.builder import Builder
from support.matching import device_with

COUNTING = """
import gc, time
def cost(action, *arguments):
    start = time.ticks_cpu()
    action(*arguments)
    return time.ticks_diff(time.ticks_cpu(), start)
"""

NAMES = ["tiny", "auto", "cnn", "memo", "large"]


def large():
    net = Builder()
    return net.build(net.max_pool(net.input((1, 96, 96, 3)), 32))


@pytest.fixture(scope="module")
def numbers():
    """Those that a script prints."""
    sensors = edges(((1, 96, 96, 1), "int8"), ((1, 480), "int16"))
    builds = [built(name, "cortex-m4") for name in NAMES[:-1]]
    builds += [compile_model(large(), "cortex-m4", "large"), compile_model(sensors, "cortex-m4", "sensors")]
    with device_with(*builds, frozen=True) as board:
        yield lambda script: [int(word) for word in board.execute(COUNTING + textwrap.dedent(script)).split()]


@pytest.mark.parametrize("name", NAMES)
def test_runtime_and_model_take_3_kb_beside_the_arena(numbers, name):
    (heap_bytes,) = numbers(
        f"""
        def main():
            gc.collect()
            before = gc.mem_alloc()
            import arenite, {name} as model
            net = arenite.Interpreter(model)
            net.input(0).data[-1] = 1
            net.invoke()
            net.output(0).data
            gc.collect()
            print(gc.mem_alloc() - before - model.ARENA_BYTES)
        main()
        """
    )
    assert heap_bytes <= 3072


@pytest.mark.parametrize("name", NAMES)
def test_loading_is_quick(numbers, name):
    """MicroPython takes over 3 instructions a byte to allocate and clear a bytearray, which is measured apart."""
    script = f"import arenite, {name} as model\ngc.collect()\nprint(cost(%s))"
    (whole,) = numbers(script % "arenite.Interpreter, model")
    (clearing,) = numbers(script % "bytearray, model.ARENA_BYTES")
    assert whole - clearing <= 50_000
    assert whole <= 100_000 or name == "large"


def test_python_adds_little_to_an_inference(numbers):
    whole, compiled, reading, argmax = numbers(
        """
        import arenite, tiny
        net = arenite.Interpreter(tiny)
        arguments = net.arena.memory, net.state, memoryview(tiny.WEIGHTS), memoryview(tiny.code.STEPS), 0, 99
        for call in ((net.invoke,), (tiny.code.run,) + arguments, (lambda: net.output(0).data,)):
            print(min(cost(*call), cost(*call)))
        print(min(cost(net.output(0).argmax), cost(net.output(0).argmax)))
        """
    )
    assert whole - compiled <= 2300  # which varies by some hundreds with collisions in the attribute cache
    assert reading <= 4500 and argmax <= 7500


def test_sensor_data_is_converted_quickly(numbers):
    grey, colour, samples, reals = numbers(
        """
        import arenite, sensors
        from array import array
        from arenite import audio, image
        net = arenite.Interpreter(sensors)
        x, sound = net.input(0), net.input(1)
        frame = memoryview(bytearray(160 * 120 * 2))
        print(cost(image.Scaler(x, 96, 96, image.GREY).convert, frame[: 96 * 96]) // (96 * 96))
        print(cost(image.Scaler(x, 160, 120, image.RGB565_BE).convert, frame) // (120 * 120))
        window = audio.Window(480, 320, 32)
        def listen(chunk):
            window.push(chunk)
            while window.pull(sound):
                pass
        print(cost(listen, frame) // (len(frame) // 4))
        reals = array("f", range(480))
        print(min(cost(sound.set, reals), cost(sound.set, reals)) // 480)
        """
    )
    assert grey <= 50 and colour <= 80 and samples <= 70 and reals <= 120


@pytest.mark.parametrize("target", ["unix", "cortex-m4"])
def test_ten_thousand_inferences_with_churn_change_nothing(target):
    check(
        """
        import gc
        def main():
            arena = arenite.Arena(auto.ARENA_BYTES + memo.ARENA_BYTES)
            nets = arenite.Interpreter(tiny), arenite.Interpreter(auto, arena), arenite.Interpreter(memo, arena)
            inputs = [pattern(len(net.input(0).data), 0) for net in nets]
            expected = [infer(net) and infer(net) for net in nets]
            litter, free = [None] * 7, [0] * 10
            for turn in range(10_000):
                net = nets[turn % 3]
                net.input(0).data[:] = inputs[turn % 3]
                litter[turn % 7] = b"\\xff" * (turn % 13 * 40)
                if turn % 50 == 0:
                    gc.collect()
                net.invoke()
                assert net.output(0).data == expected[turn % 3]
                if turn % 1000 == 999:
                    litter[:] = [None] * 7
                    gc.collect()
                    free[turn // 1000] = gc.mem_free()
            # The collector takes any word that looks like an address for one, so a scrap of litter may linger.
            assert max(free[5:]) == max(free[:5]), free
        main()
        """,
        "tiny",
        "auto",
        "memo",
        target=target,
    )
