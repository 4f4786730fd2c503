"""Loading and running a model, under real MicroPython."""

import pytest

from arenite_host.compiler import compile_model
from arenite_host.options import Options, Weights
from runtime.scripts import autoencoder, check, convolutional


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
        bad_states = saved[:-1], saved[:-1] + b"?", b"", b"ARS\\x09" + saved[4:]
        for bad, word in zip(bad_states, ("cut", "damaged", "not a saved", "format 9")):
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
