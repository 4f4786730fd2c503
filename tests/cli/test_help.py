import re
import shlex
import subprocess
import sys

import pytest
import typer

from arenite_host.cli import COMMANDS, app
from support.commands import arenite, assert_refused


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_that_parses(name):
    result = arenite(name, "--help")
    examples = re.findall(
        rf"^ +(?:\S+=\S+ )?arenite {name}\b(.*)", result.out.partition("Example:")[2], re.MULTILINE
    )
    assert result.status == 0 and examples
    for example in examples:
        typer.main.get_command(app).commands[name].make_context(name, shlex.split(example, comments=True))


def test_help_loads_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "arenite_host.cli", "run", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = set(re.findall(r"\| +(\w+)", log))
    assert "typer" in loaded
    assert not loaded & {"numpy", "llvmlite", "PIL", "rich", "mpremote", "esptool"}


def test_a_mistyped_command_or_option_is_bad_input():
    assert_refused("No such command", "complie")
    assert_refused("No such option", "inspect", "x.tflite", "--htlm")
