"""Where weights come from, and their checks."""

import sys
from types import ModuleType

import numpy as np
import pytest

import arenite
from arenite.weights import Mapped
from arenite_host.compiler import compile_model
from arenite_host.options import Options, Weights
from arenite_host.reference import run_reference
from runtime.scripts import check, convolutional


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
