"""Small models, and scripts that use them under real MicroPython."""

import textwrap
from functools import cache

import numpy as np

from arenite_host.compiler import compile_model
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


def tiny():
    """Its input is too small for a stamp."""
    net = Builder(5)
    return net.build(net.dense(net.dense(net.input((1, 3)), 16), 2))


def edges(*inputs):
    """A model that has those inputs, each as `Builder.input`'s arguments, and gives them back flat."""
    net = Builder()
    return net.build(*(net.reshape(net.input(*given), (1, -1)) for given in inputs))


MODELS = {
    "cnn": convolutional,
    "auto": autoencoder,
    "memo": stateful,
    "other": lambda: stateful(4),
    "tiny": tiny,
}

# The unix port gives every model a guard, and the Cortex-M4 only those that need one.
GUARDED_OR_NOT = ["unix", "cortex-m4"]


@cache
def built(name, target, options=None):
    return compile_model(MODELS[name](), target, name, options)


def check(script, *names, target="unix", options=None, more=(), **device):
    """What the script prints, given the `MODELS` with those names, and `more` builds, all imported."""
    builds = [*(built(name, target, options) for name in names), *more]
    with device_with(*builds, **device) as board:
        imports = f"import {', '.join(build.name for build in builds)}\n"
        return board.execute(PRELUDE + imports + textwrap.dedent(script))
