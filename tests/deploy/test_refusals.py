"""What cannot be deployed gets its cause and its remedy, and nothing is written."""

import os
import pty
import re
import socket
import threading
from itertools import count
from types import SimpleNamespace

import pytest
import serial

from arenite_host import compile_model
from arenite_host.device import remote
from support.builder import Builder
from support.commands import SHAPES, arenite, assert_refused, report, saved
from support.deploying import answer_on, board_with, dense_model, files_on, posing_as, right_answer

# Keeps a little of every 8 KB.
FRAGMENTING = """
kept, gaps = [None] * 20, [None] * 20
try:
    for at in range(20):
        gaps[at], kept[at] = bytearray(8000), bytearray(600)
except MemoryError:
    pass
del gaps
"""
LITTLE_CODE_MEMORY = """
import sys
class esp32:
    HEAP_EXEC = 1
    def idf_heap_info(kind):
        return [(9000, 700, 600, 0), (9000, 500, 500, 0)]
sys.modules["esp32"] = esp32
"""


def wide_model(folder, size):
    net = Builder()
    return saved(folder, net.build(net.conv(net.input((1, size // 100, 100, 1)), 1, 1)), "wide.tflite")


@pytest.mark.parametrize(
    ("files", "choices", "cause"),
    [
        ({"boot.py": posing_as(version=(1, 23, 0, ""))}, {}, r"MicroPython 1\.23\.0.*1\.24 or newer\. Flash"),
        ({"boot.py": posing_as(_mpy=0)}, {}, r"cannot import \.mpy.*Flash"),
        (
            {"log": bytes(200_000)},
            {"disk_bytes": 256 << 10},
            r"too full.* [\d,]+ bytes.* [\d,]+ are free\. Delete",
        ),
        (
            {"boot.py": FRAGMENTING},
            {},
            r"fragmented.*blocks of up to 20,.*largest block has [\d,]+\. Have boot.py",
        ),
        ({}, {"heap_bytes": 32_000}, r"about [\d,]+ bytes of heap \(arena 20,.*has [\d,]+ free.*--feed-rows"),
        (
            {"boot.py": LITTLE_CODE_MEMORY},
            {"target": "esp32"},
            "machine code.*room for 600.*arenite firmware",
        ),
        ({"arenite.py": "x = 1"}, {}, "already has a module named arenite.*Delete or rename"),
    ],
    ids=["old", "no mpy", "full disk", "fragmented", "small heap", "code memory", "shadowed"],
)
def test_a_board_that_will_not_do(tmp_path, files, choices, cause):
    with board_with(tmp_path, files, **choices) as board:
        sizes = "import os; print(os.listdir(), os.statvfs('/'))"
        before = board.execute(sizes)
        assert_refused(cause, "deploy", wide_model(tmp_path, 20_000), "--port", board.port)
        assert board.execute(sizes) == before


@pytest.mark.parametrize(("target", "lacking"), [("cortex-m4", "image"), ("esp32", "audio, .*values")])
def test_a_runtime_that_cannot_serve_the_model(tmp_path, target, lacking):
    files = compile_model(dense_model(tmp_path, "earlier"), target).files
    with board_with(tmp_path, files) as board:
        cause = f"from /arenite.* no working arenite.{lacking} .*mpremote rm -r :/arenite"
        assert_refused(cause, "deploy", SHAPES, "--port", board.port)
        assert {path[1:] for path in files_on(board)} == {*files, "arenite"}


def test_a_refusal_leaves_the_old_model_working(tmp_path):
    old, new = dense_model(tmp_path, "net"), dense_model(tmp_path / "new", "net", 3000)
    with board_with(tmp_path, disk_bytes=256 << 10) as board:
        report("deploy", old, "--port", board.port)
        before = files_on(board)
        assert_refused("too full", "deploy", new, "--port", board.port)
        assert_refused(
            "weights [\\d,]+\\).*leave out --weights file",
            "deploy",
            new,
            "--port",
            board.port,
            "--weights",
            "file",
        )
        assert files_on(board) == before
        assert answer_on(board, "net") == right_answer(old)


@pytest.mark.parametrize(("found", "cause"), [([], "No board.*--port"), (["a", "b"], "a, b. Choose one")])
def test_no_board_or_several(monkeypatch, tmp_path, found, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(remote, "comports", lambda: [SimpleNamespace(device=x, vid=0xF055) for x in found])
    assert_refused(cause, "deploy", SHAPES)


def test_a_busy_port():
    ends = pty.openpty()
    with serial.Serial(os.ttyname(ends[1]), exclusive=True) as held:
        assert_refused("busy.*close any editor", "deploy", SHAPES, "--port", held.port)
    for end in ends:
        os.close(end)


def test_a_port_that_hangs_up():
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=lambda: server.accept()[0].close(), daemon=True).start()
        port = f"socket://127.0.0.1:{server.getsockname()[1]}"
        assert_refused("disconnected|cannot be opened", "deploy", SHAPES, "--port", port)


def test_one_name_for_two_models(tmp_path):
    assert_refused("one model", "deploy", SHAPES, SHAPES, "--name", "x", "--port", tmp_path / "port")


@pytest.mark.parametrize(("weights", "start"), [("file", 2048), ("stream", -1024)])
def test_what_is_only_just_accepted_runs(tmp_path, weights, start):
    """Or a model would be copied and then fail. The heap grows until deploying stops refusing."""
    arguments = ["deploy", dense_model(tmp_path, "net", 200), "--weights", weights, "--port"]
    with board_with(tmp_path) as board:
        estimate = report(*arguments, board.port)["models"][0]["heap_bytes"]
    for heap_bytes in count(estimate // 16 * 16 + start, 1024):
        with board_with(tmp_path, heap_bytes=heap_bytes) as board:
            result = arenite(*arguments, board.port)
        if not re.search("needs (about )?[\\d,]+ bytes", result.err):
            break
    assert result.status == 0 and estimate + start < heap_bytes < estimate + 12_000, result.err


def test_a_disk_that_fills_up_after_all(tmp_path):
    boasting = """
import os, sys
names = {name: getattr(os, name) for name in dir(os) if name[0] != "_"}
sys.modules["os"] = type("os", (), dict(names, statvfs=lambda path: (4096, 4096, 999, 999)))
"""
    with board_with(tmp_path, {"boot.py": boasting}, disk_bytes=48 << 10) as board:
        assert_refused("filled up.*Delete", "deploy", dense_model(tmp_path, "net"), "--port", board.port)
