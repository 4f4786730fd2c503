"""The board's API, under real MicroPython."""

import sys
import textwrap
from types import ModuleType

import numpy as np
import pytest

import arenite
from arenite.weights import Mapped
from arenite_host.compiler import compile_model
from arenite_host.options import Options, Weights
from arenite_host.reference import run_reference
from support.builder import Builder
from support.matching import device_with

PRELUDE = """
import arenite, micropython
def raises(kind, action, *words):
    try:
        action()
    except kind as error:
        assert all(str(word) in str(error) for word in words), error
    else:
        raise AssertionError("nothing was raised")
def pattern(size, seed):
    return bytes((i * 37 + seed * 101 + i * i // 7) & 255 for i in range(size))
def infer(net, seed=0):
    net.input(0).data[:] = pattern(len(net.input(0).data), seed)
    net.invoke()
    return bytes(net.output(0).data)
"""


def convolutional():
    net = Builder(1)
    x = net.input((1, 10, 8, 3), scale=0.5, zero_point=-3, name="pixels '\"\\\n{é}")
    return net.build(net.dense(net.reshape(net.conv(net.conv(x, 8), 4), (1, -1)), 6))


def autoencoder():
    net = Builder(2)
    return net.build(net.dense(net.dense(net.input((1, 200)), 8), 200))


def stateful(seed=3):
    """Gives a function of its input and the one before."""
    net = Builder(seed)
    x = net.input((1, 24))
    net.call_once(
        lambda inner: inner.assign(inner.handle("last"), inner.constant(np.ones((1, 24), "int8"), scale=1))
    )
    y = net.dense(net.add(x, net.read(net.handle("last"), x)), 30)
    net.assign(net.handle("last"), x)
    return net.build(y)


MODELS = {"cnn": convolutional, "auto": autoencoder, "memo": stateful, "other": lambda: stateful(4)}


def check(script, *names, target="unix", options=None, more=(), **device):
    builds = [compile_model(MODELS[name](), target, name, options) for name in names]
    with device_with(*builds, *more, **device) as board:
        imports = f"import {', '.join(names)}\n" if names else ""
        return board.execute(PRELUDE + imports + textwrap.dedent(script))


def test_tensor_views():
    check(
        r"""
        net = arenite.Interpreter(cnn)
        x = net.input(0)
        assert (x.shape, x.dtype, x.scale, x.zero_point, len(x.data)) == ((1, 10, 8, 3), "int8", 0.5, -3, 240)
        assert x.name == "pixels '\"\\\n{\u00e9}", x.name
        assert net.output(0).shape == (1, 6)
        raises(IndexError, lambda: net.input(1), "1")
        raises(IndexError, lambda: net.output(-1))
        """,
        "cnn",
    )


@pytest.mark.parametrize("name", ["cnn", "memo"])
def test_exactly_arena_bytes(name):
    check(
        f"""
        size = {name}.ARENA_BYTES
        assert len(arenite.Interpreter({name}).arena.memory) == size
        assert infer(arenite.Interpreter({name}, arenite.Arena(size))) == infer(arenite.Interpreter({name}))
        small = arenite.Arena(size - 1)
        raises(arenite.ArenaFullError, lambda: arenite.Interpreter({name}, small), size, size - 1)
        assert small.free_bytes == size - 1
        """,
        name,
    )


@pytest.mark.parametrize("target", ["unix", "cortex-m4"])
@pytest.mark.parametrize(
    "options", [Options(), Options(weights=Weights.STREAM, window_bytes=256)], ids=["", "streamed"]
)
def test_invoke_allocates_nothing(target, options):
    check(
        """
        arena = arenite.Arena(cnn.ARENA_BYTES + memo.ARENA_BYTES)
        nets = arenite.Interpreter(cnn, arena), arenite.Interpreter(memo, arena), arenite.Interpreter(cnn)
        def loop(net, given):
            data = net.input(0).data
            for i in range(len(given)):
                data[i] = given[i]
            net.invoke()
            net.reset()
            return net.output(0).data
        for net in nets:
            given = pattern(len(net.input(0).data), 0)
            expected = bytes(loop(net, given))
            micropython.heap_lock()
            found = loop(net, given)
            micropython.heap_unlock()
            assert found == expected
        """,
        "cnn",
        "memo",
        target=target,
        options=options,
    )


def test_second_invoke_needs_a_new_input():
    check(
        """
        net = arenite.Interpreter(cnn)
        held = net.input(0).data
        first = infer(net)
        raises(arenite.StaleError, net.invoke, "input 0")
        held[:100] = pattern(100, 0)
        raises(arenite.StaleError, net.invoke, "input 0")
        assert net.output(0).data == first
        held[:] = pattern(240, 0)
        assert net.output(0).data == first  # a small output lies clear of the input
        net.invoke()
        assert net.output(0).data == first
        """,
        "cnn",
    )


def test_small_input_is_kept():
    net = Builder()
    tiny = compile_model(net.build(net.dense(net.dense(net.input((1, 3)), 16), 2)), "unix", "tiny")
    script = "import tiny\nnet = arenite.Interpreter(tiny)\nfirst = infer(net)\nnet.invoke()\nassert net.output(0).data == first"
    check(script, more=[tiny])


def test_output_that_shares_the_inputs_bytes():
    check(
        """
        assert auto.ARENA_BYTES < 300
        net = arenite.Interpreter(auto)
        first = infer(net)
        net.input(0).data[:] = net.output(0).data
        raises(arenite.StaleError, lambda: net.output(0).data, "output 0")
        net.invoke()
        alone = arenite.Interpreter(auto)
        alone.input(0).data[:] = first
        alone.invoke()
        assert net.output(0).data == alone.output(0).data
        """,
        "auto",
    )


def test_models_share_a_head_and_keep_their_state():
    check(
        """
        models = memo, cnn, other
        alone = [arenite.Interpreter(model) for model in models]
        tails = sum(model.ARENA_BYTES - model.HEAD_BYTES for model in models)
        arena = arenite.Arena(max(model.HEAD_BYTES for model in models) + tails)
        together = [arenite.Interpreter(model, arena) for model in models]
        for turn, which in enumerate((0, 1, 0, 2, 2, 1, 0, 2)):
            assert infer(together[which], turn) == infer(alone[which], turn)

        usage = arena.usage()
        assert (usage["free"], usage["tail"], usage["head"]) == (0, tails, cnn.HEAD_BYTES)
        assert usage["owners"]["memo"] == {"head": memo.HEAD_BYTES, "tail": tails // 2}
        raises(arenite.ArenaFullError, lambda: arenite.Interpreter(memo, arena), tails // 2, "0 free")
        assert infer(together[0], 9) == infer(alone[0], 9)
        """,
        "memo",
        "cnn",
        "other",
    )


def test_what_another_model_overwrote_raises():
    check(
        """
        arena = arenite.Arena(1000 + cnn.ARENA_BYTES)
        a, b = arenite.Interpreter(memo, arena), arenite.Interpreter(cnn, arena)
        infer(a)
        infer(b)
        raises(arenite.StaleError, lambda: a.output(0).data, "memo", "output 0")
        a.input(0).data[:] = pattern(24, 0)
        infer(b)
        raises(arenite.StaleError, a.invoke, "memo", "input 0")
        assert len(infer(a)) == 30
        """,
        "memo",
        "cnn",
    )


def test_state_resets_saves_and_restores():
    check(
        """
        net = arenite.Interpreter(memo)
        first = infer(net, 1)
        saved = net.save_state()
        second = infer(net, 1)
        assert first != second
        net.reset()
        assert infer(net, 1) == first

        woken = arenite.Interpreter(memo)
        woken.restore_state(saved)
        for bad, word in ((saved[:-1], "cut"), (saved[:-1] + b"?", "damaged"), (b"", "not a saved"), (b"ARS\\x09" + saved[4:], "9")):
            raises(arenite.ModelError, lambda: woken.restore_state(bad), word)
        assert infer(woken, 1) == second
        raises(arenite.ModelError, lambda: arenite.Interpreter(other).restore_state(saved), "another model")
        """,
        "memo",
        "other",
    )


def test_loading_checks_format_target_and_build():
    check(
        """
        import wrong
        raises(arenite.ModelError, lambda: arenite.Interpreter(wrong), "cortex-m4", "--target unix")
        raises(arenite.ModelError, lambda: arenite.Interpreter(micropython), "not a compiled model")
        cnn.BUILD += 1
        raises(arenite.ModelError, lambda: arenite.Interpreter(cnn), "different builds")
        cnn.FORMAT = 99
        raises(arenite.ModelError, lambda: arenite.Interpreter(cnn), "format 99")
        """,
        "cnn",
        more=[compile_model(autoencoder(), "cortex-m4", "wrong")],
    )


def test_feeding_rows():
    check(
        """
        import io, fed
        expected = infer(arenite.Interpreter(cnn))
        net = arenite.Interpreter(fed)
        assert fed.ROW_BYTES == 24
        raises(ValueError, net.invoke, "feed()")
        raises(ValueError, lambda: net.input(0).data, "feed()")
        raises(ValueError, lambda: net.feed(io.BytesIO(pattern(239, 0)).readinto), "24", "23")
        raises(arenite.StaleError, lambda: net.output(0).data)
        read = io.BytesIO(pattern(240, 0)).readinto
        micropython.heap_lock()
        net.feed(read)
        micropython.heap_unlock()
        assert net.output(0).data == expected
        """,
        "cnn",
        more=[compile_model(convolutional(), "unix", "fed", Options(feed_rows=True))],
    )


@pytest.mark.parametrize("target", ["unix", "cortex-m4", "cortex-m0", "esp32c3"])
def test_weight_sources(target):
    check(
        """
        from arenite.weights import Buffer, FileCopy, Mapped, Stream
        with open("cnn.bin", "rb") as file:
            weights = file.read()
        expected = infer(arenite.Interpreter(cnn))
        def load(source):
            return arenite.Interpreter(cnn, weights=source)
        for offset in range(4):
            padded = bytes(offset) + weights + b"more"
            with open("padded", "wb") as file:
                file.write(padded)
            assert infer(load(Buffer(padded, offset, len(weights)))) == expected
            assert infer(load(FileCopy("padded", offset, len(weights)))) == expected
        raises(arenite.ModelError, lambda: load(FileCopy("padded")), len(weights), len(padded))
        raises(arenite.ModelError, lambda: load(Buffer(weights[:-4])), len(weights) - 4)
        raises(arenite.ModelError, lambda: load(Buffer(weights[1:] + b"?")), "damaged")
        raises(arenite.ModelError, lambda: load(FileCopy("absent")), "absent")
        raises(arenite.ModelError, lambda: load(Mapped("cnn.bin")), "ROMFS")
        raises(arenite.ModelError, lambda: load(Stream("cnn.bin")), "--weights stream")
        """,
        "cnn",
        target=target,
        options=Options(weights=Weights.FILE),
    )


def test_streamed_file_is_checked_before_use():
    check(
        """
        with open("cnn.bin", "r+b") as file:
            file.seek(cnn.WEIGHTS_BYTES - 9)
            file.write(b"flip")
        arena = arenite.Arena(cnn.ARENA_BYTES)
        raises(arenite.ModelError, lambda: arenite.Interpreter(cnn, arena), "cnn.bin", "damaged")
        assert arena.free_bytes == cnn.ARENA_BYTES
        """,
        "cnn",
        options=Options(weights=Weights.STREAM, window_bytes=256),
    )


def test_arena_sections():
    check(
        """
        arena = arenite.Arena(100)
        arena.reserve_head(10, "a")[0] = 1
        arena.allocate_persistent(5, "a", 16)[0] = 2
        arena.allocate_temp(8, 16)[0] = 3
        assert (arena.memory[0], arena.memory[80], arena.memory[16], arena.free_bytes) == (1, 2, 3, 56)
        raises(RuntimeError, lambda: arena.reserve_head(12, "b"), "release_temp")
        raises(arenite.ArenaFullError, lambda: arena.allocate_persistent(60, "b"), "60", "56")
        raises(arenite.ArenaFullError, lambda: arena.allocate_temp(57), "57", "56")
        assert arena.usage()["temp"] == 14
        arena.release_temp()
        assert len(arena.reserve_head(80, "b")) == 80
        raises(arenite.ArenaFullError, lambda: arena.reserve_head(81, "b"))
        raises(MemoryError, lambda: arenite.Arena(1 << 29), "no free block", 1 << 29)
        """,
        "cnn",
    )


def test_runs_under_cpython_with_mapped_weights(tmp_path):
    build = compile_model(convolutional(), "portable", "stepped", Options(weights=Weights.FILE))
    (tmp_path / "weights").write_bytes(b"header" + build.files["stepped.bin"])
    with pytest.MonkeyPatch.context() as patch:
        for name, source in reversed(build.modules.sources.items()):
            patch.setitem(sys.modules, name, ModuleType(name))
            exec(source, vars(sys.modules[name]))
        net = arenite.Interpreter(sys.modules["stepped"], weights=Mapped(str(tmp_path / "weights"), offset=6))
    x = np.random.default_rng(0).integers(-128, 128, (1, 10, 8, 3), np.int8)
    net.input(0).data[:] = x.tobytes()
    net.invoke()
    assert net.output(0).data == run_reference(convolutional(), [[x]]).outputs[0][0].tobytes()
