"""The `arenite` command. Commands import what is slow to load only when they run, so that --help is quick."""

import _thread
import sys
import threading
from collections.abc import Callable

import typer

from arenite_host.errors import AreniteError

from . import building, deploying, emulating, freezing, inspecting, running
from .terminal import complain

EXIT_BAD_INPUT = 2

COMMANDS: dict[str, Callable[..., None]] = {
    "compile": building.compile_command,
    "run": running.run_command,
    "verify": running.verify_command,
    "bench": running.bench_command,
    "inspect": inspecting.inspect_command,
    "plan": building.plan_command,
    "deploy": deploying.deploy_command,
    "firmware": freezing.firmware_command,
    "flash": freezing.flash_command,
    "emulate": emulating.emulate_command,
}

app = typer.Typer(
    help="Run .tflite models on MicroPython boards.\n\n\b\nExample:\n  arenite run shapes.tflite drawing.png",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name, _command in COMMANDS.items():
    # The parser refills a help text's paragraphs, except those that start with \b.
    _help = (_command.__doc__ or "").replace("Example:", "\b\n    Example:")
    app.command(_name, help=_help)(_command)


def _keep_interrupt(ignored: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a `__del__`. It is sent again, once this hook is out of its way."""
    if ignored.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(ignored)


def main(arguments: list[str] | None = None) -> None:
    # A label or a name that the terminal's encoding lacks is spelled out.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    hook, sys.unraisablehook = sys.unraisablehook, _keep_interrupt
    try:
        app(arguments, prog_name="arenite")
    except AreniteError as error:
        complain(str(error))
        raise SystemExit(EXIT_BAD_INPUT) from None
    finally:
        sys.unraisablehook = hook
