"""A deploy that is cut off leaves the old model, the new one or a clear error, and the next one repairs it."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest

import arenite
from arenite_host import compiler
from arenite_host.deploy import deploy
from arenite_host.device import DeviceError
from arenite_host.emit.mpy import compile_module
from arenite_host.model.reader import read_model
from support.commands import assert_refused, report
from support.deploying import ANSWER, answer_on, board_with, dense_model, right_answer

# Before each change to its storage, the board notes what a program would get if the power failed now.
# The file `fuse` is -1 for that, or says at which change to stop in earnest.
WATCHING = f"""{ANSWER}
import builtins, gc, os, sys, vfs
plain_open, plain_ioctl = open, vfs.rom_ioctl
fuse = int(open("fuse").read())
changes = 0

def outcome():
    for name in list(sys.modules):
        if name.startswith(("arenite", "net")):
            del sys.modules[name]
    try:
        found = answer("net")
        from arenite import arena, layout
        return found.hex() if hasattr(arena, "OLD") == hasattr(layout, "OLD") else "a mixed runtime"
    except (ImportError, ValueError) as error:
        return str(error)[-15:]

def after_a_reset():
    try:
        vfs.mount(vfs.VfsRom(plain_ioctl(2, 0)), "/rom")
    except (OSError, TypeError):
        return outcome()
    found = outcome()
    vfs.umount("/rom")
    return found

def watched(function, is_change=lambda *arguments: True):
    def call(*arguments):
        global changes
        if fuse and is_change(*arguments):
            changes += 1
            if changes == fuse:
                raise OSError("cut")
            if fuse < 0:
                gc.collect()
                with plain_open("outcomes", "a") as file:
                    print(after_a_reset(), file=file)
        return function(*arguments)
    return call

def stand_in(module, **own):
    names = dict((name, getattr(module, name)) for name in dir(module) if name[0] != "_")
    sys.modules[module.__name__] = type("module", (), dict(names, **own))

stand_in(os, rename=watched(os.rename), remove=watched(os.remove), mkdir=watched(os.mkdir))
stand_in(vfs, rom_ioctl=watched(vfs.rom_ioctl, lambda request, *rest: request in (3, 4, 5)))
builtins.open = watched(open, lambda path, mode="r": mode[0] != "r")
"""
FILL_DISK = """
with plain_open("log", "wb") as file:
    while os.statvfs("/")[3] > 5:
        file.write(bytes(2048))
"""


def arm(board, fuse):
    board.execute(f"file = plain_open('fuse', 'w'); file.write('{fuse}'); file.close()")


@cache
def older_runtime():
    sources = {x: Path(arenite.__file__).with_name(f"{x}.py").read_text() for x in ("arena", "layout")}
    return {
        f"arenite/{x}.mpy": compile_module(f"{text}OLD = 1", f"arenite/{x}.py") for x, text in sources.items()
    }


@pytest.mark.parametrize("kind", ["with a new runtime", "on a full disk", "in ROMFS"])
def test_a_cut_before_each_change(tmp_path, monkeypatch, kind):
    paths = [
        dense_model(tmp_path / str(seed), "net", 260 if kind == "on a full disk" else 70, seed)
        for seed in (0, 1)
    ]
    old, new = map(read_model, paths)
    answers = [right_answer(path).hex() for path in paths]
    assert answers[0] != answers[1]
    runtime_files = compiler.runtime_files
    choices = {"rom_bytes": 32 << 10} if kind == "in ROMFS" else {"disk_bytes": 256 << 10}
    with board_with(tmp_path, {"boot.py": WATCHING, "fuse": "0"}, heap_bytes=200_000, **choices) as board:
        with monkeypatch.context() as patch:
            if kind == "with a new runtime":
                patch.setattr(
                    compiler, "runtime_files", lambda *x, **y: runtime_files(*x, **y) | older_runtime()
                )
            deploy([old], board.port, run_check=False)
        if kind == "on a full disk":
            board.execute(FILL_DISK)
        arm(board, -1)
        deploy([new], board.port, run_check=False)
        arm(board, 0)
        outcomes = board.execute(
            "print(open('outcomes').read() + outcome()); os.remove('outcomes')"
        ).splitlines()

        # Now in earnest, with some files in place.
        arm(board, min(len(outcomes) - 1, 9))
        with pytest.raises(DeviceError, match="cut"):
            deploy([old], board.port, run_check=False)
        arm(board, 0)
        deploy([old], board.port, run_check=False)
        assert answer_on(board, "net").hex() == answers[0]

    assert (outcomes[0], outcomes[-1]) == tuple(answers)
    refusals = [outcome for outcome in outcomes if outcome not in answers]
    assert refusals and all(x.endswith(("Run it again", "Copy them again", "to the board")) for x in refusals)
    # With room for both, the old model lasts until every new file has arrived.
    assert (outcomes[2] == answers[0]) == (kind != "on a full disk")


@contextmanager
def cable(port, most_bytes):
    """A port that leads to the board, and breaks after it has carried so much there."""

    def carry():
        left = most_bytes
        with (
            server.accept()[0] as host,
            socket.create_connection(("127.0.0.1", port)) as board,
            suppress(OSError),
        ):
            for end in (host, board):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while left:
                ready = select.select([host, board], [], [])[0][0]
                if not (data := ready.recv(left if ready is host else 4096)):
                    return
                (board if ready is host else host).sendall(data)
                left -= len(data) if ready is host else 0

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=carry, daemon=True)
        thread.start()
        yield f"socket://127.0.0.1:{server.getsockname()[1]}"
        thread.join()


def test_a_cable_that_breaks_in_the_middle_of_a_file(tmp_path):
    old, new = (dense_model(tmp_path / str(seed), "net", 400, seed) for seed in (0, 1))
    with board_with(tmp_path) as board:
        number = int(board.port.rpartition(":")[2])
        for path in (old, new):
            with cable(number, 25_000) as port:
                assert_refused("disconnected.*again", "deploy", path, "--port", port)
            if path is new:
                assert answer_on(board, "net") == right_answer(old)
            assert report("deploy", path, "--port", board.port)["ok"]
        assert board.execute("import os; print(os.listdir('lib/.arenite'))") == "['files-1.txt']\n"
