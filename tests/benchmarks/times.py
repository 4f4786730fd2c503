"""What depends on the machine: the unix port beside tflite-micro, and the commands."""

import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from statistics import median

from tflite_micro.python.tflite_micro.runtime import Interpreter

from arenite_host import bench, compile_model
from arenite_host.execution.expecting import seeded_noise
from support.builder import Builder
from support.public_models import CORE_MODELS, model_names, model_path

_TFLM_RUNS = 30


def unix(shared):
    yield ["Model", "Microseconds", "tflite-micro", "Ratio"]
    for name in CORE_MODELS:
        build = compile_model(model_path(shared, name), "unix")
        peer = Interpreter.from_file(str(model_path(shared, name)))
        peer.set_input(seeded_noise(build, 1)[0][0], 0)
        theirs = round(1e6 * median(timeit.repeat(peer.invoke, number=1, repeat=_TFLM_RUNS)))
        ours = bench(build).microseconds
        yield [name, ours, theirs, theirs / ours]


def deep_network():
    """200 layers of inverted residual blocks, on 224 x 224 pixels."""
    net = Builder()
    x = net.conv(net.input((1, 224, 224, 3)), 16, stride=2, activation="RELU6")
    for channels in (16, 24, 32, 64, 96):
        x = net.conv(x, channels, stride=2 if channels > 16 else 1, activation="RELU6")
        for _ in range(9):
            wide = net.depthwise(net.conv(x, 2 * channels, 1, activation="RELU6"), activation="RELU6")
            x = net.add(x, net.conv(wide, channels, 1))
    for _ in range(11):
        x = net.conv(x, 96, 1, activation="RELU6")
    return net.build(net.softmax(net.dense(net.average_pool(x, 7), 10)))


def _timed(*arguments):
    """Seconds, and the peak of resident megabytes. A child's starts from its parent's."""
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("arenite"), *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss >> 10


def commands(shared):
    with tempfile.TemporaryDirectory() as scratch:

        def compiling(path):
            return _timed("compile", path, "--target", "cortex-m4", "-o", scratch)

        deep = Path(scratch, "deep.tflite")
        deep.write_bytes(deep_network())
        compiles = {name: compiling(model_path(shared, name)) for name in model_names(shared)}
        slowest_core, slowest = (max(names, key=compiles.get) for names in (CORE_MODELS, compiles))
        vww = model_path(shared, "vww_96_int8")
        costs = {
            "`--help`": min(_timed("--help") for _ in range(3)),
            f"`compile`, the slowest core model ({slowest_core})": compiles[slowest_core],
            f"`compile`, the slowest of all ({slowest})": compiles[slowest],
            "`compile`, 200 layers on 224 x 224 pixels": compiling(deep),
            "`inspect` vww_96_int8": _timed("inspect", vww),
            "`verify` vww_96_int8": _timed("verify", vww),
        }
    own_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    yield ["Command", "Seconds", "Peak MB"]
    for command, (seconds, megabytes) in costs.items():
        yield [command, f"{seconds:.2f}", megabytes if megabytes > own_megabytes else None]
