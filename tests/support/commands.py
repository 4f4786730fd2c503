"""The `arenite` command, as a user would run it."""

import io
import json
import os
import pty
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

from arenite_host.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
SHAPES = EXAMPLES / "shapes.tflite"
PROGRAM = [sys.executable, "-m", "arenite_host.cli"]


@dataclass
class Result:
    status: int
    out: str
    err: str


def arenite(*arguments):
    """In this process, which is quicker. An exception that would be a traceback fails the test."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main(list(map(str, arguments)))
        except SystemExit as end:
            status = end.code
    out.seek(0)
    return Result(status, out.read(), err.getvalue())


def report(*arguments):
    """What a command that succeeds gives for --json."""
    result = arenite(*arguments, "--json")
    assert result.status == 0, result.out + result.err
    return json.loads(result.out)


def assert_refused(cause, *arguments):
    result = arenite(*arguments)
    assert (result.status, result.out) == (2, "")
    assert re.search(cause, result.err, re.DOTALL), result.err


def on_terminal(*arguments, typed=""):
    """With standard input and standard error on a terminal."""
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*PROGRAM, *map(str, arguments)],
        stdin=terminal,
        stderr=terminal,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "TERM": "xterm"},
    ) as process:
        os.close(terminal)
        os.write(screen, typed.encode())
        shown = b""
        with suppress(OSError):  # which is how Linux ends a terminal's output
            while piece := os.read(screen, 4096):
                shown += piece
        os.close(screen)
        out = process.stdout.read()
    return Result(process.returncode, out, shown.decode())


def saved(folder, data, name="model.tflite"):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder / name
