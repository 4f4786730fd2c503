"""Boards to deploy to, and models whose answers are known."""

import ast
from contextlib import contextmanager

import numpy as np

from arenite_host.device import start_emulator
from arenite_host.model.reader import read_model
from arenite_host.reference import run_reference
from support.builder import Builder
from support.devices import require

# Gives a model's output for an input that is 3 in every byte.
ANSWER = """
def answer(name):
    import arenite
    net = arenite.Interpreter(__import__(name))
    data = net.input().data
    for at in range(len(data)):
        data[at] = 3
    net.invoke()
    return bytes(net.output().data)
"""
_FILES = """
import os, binascii
def walk(folder):
    for entry in os.ilistdir(folder):
        path = folder.rstrip("/") + "/" + entry[0]
        print((path, None if entry[1] == 0x4000 else binascii.crc32(open(path, "rb").read())), ",")
        if entry[1] == 0x4000:
            walk(path)
walk("/")
"""


def dense_model(folder, name, units=16, seed=0):
    """A file with about 64 bytes of weights for each of `units`."""
    net = Builder(seed)
    path = folder / f"{name}.tflite"
    folder.mkdir(exist_ok=True)
    path.write_bytes(net.build(net.dense(net.dense(net.input((1, 48)), units), 8)))
    return path


def right_answer(path):
    x = read_model(path).main.inputs[0]
    return run_reference(path.read_bytes(), [[np.full(x.shape, 3, x.dtype)]]).outputs[0][0].tobytes()


def answer_on(board, name):
    return ast.literal_eval(board.execute(f"{ANSWER}print(answer({name!r}))"))


def files_on(board):
    """The checksum of each, by path."""
    return dict(ast.literal_eval(f"[{board.execute(_FILES)}]"))


@contextmanager
def board_with(folder, files=None, target="cortex-m4", **choices):
    """An emulated board whose disk has `files`, by path."""
    require(target)
    disk = folder / "disk"
    disk.mkdir(exist_ok=True)
    for name, content in (files or {}).items():
        (disk / name).parent.mkdir(parents=True, exist_ok=True)
        (disk / name).write_bytes(content.encode() if isinstance(content, str) else content)
    with start_emulator(target, files=disk, **choices) as board:
        yield board


def posing_as(**facts):
    """A boot.py after which `sys.implementation` has these attributes."""
    return f"""
import sys
class posing:
    path, modules = sys.path, sys.modules
    class implementation:
        version, _mpy, _machine = sys.implementation.version, sys.implementation._mpy, "Board with a chip"
for name, value in {facts!r}.items():
    setattr(posing.implementation, name, value)
sys.modules["sys"] = posing
"""
