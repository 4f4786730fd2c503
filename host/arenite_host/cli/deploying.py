"""`deploy`, which puts models on a board that runs stock firmware."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arenite_host.options import Options
from arenite_host.text import plain

from .parameters import AsJson, ModuleName, load_model, target_option, with_build_options
from .running import EXIT_DIFFERENT
from .terminal import note, print_json, say

if TYPE_CHECKING:
    from arenite_host.compiler import Build
    from arenite_host.deploy.deploying import Deployed, Deployment, Progress

ModelPaths = Annotated[
    list[Path], typer.Argument(metavar="MODEL...", help=".tflite files, or C arrays of them.")
]

# Of values in the lines to paste: a list takes heap, and a screen holds few.
_MOST_SET, _MOST_PRINTED = 1024, 64
_WEIGHTS = {"heap": "held on the heap", "stream": "streamed from the disk", "romfs": "in ROMFS"}


@with_build_options
def deploy_command(
    paths: ModelPaths,
    port: Annotated[
        str | None,
        typer.Option(
            "--port",
            "-p",
            metavar="PORT",
            help="A serial port, or socket://HOST:PORT. By default, the one on USB.",
        ),
    ] = None,
    name: ModuleName = None,
    target: Annotated[str | None, target_option("By default, the board's fastest.")] = None,
    romfs: Annotated[bool, typer.Option(help="Keep the weights in ROMFS, if the board has it.")] = True,
    check: Annotated[bool, typer.Option(help="Run each model once on the board, against TFLM.")] = True,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Compile models for a board, copy them to it, and check them there.

    Weights that do not fit the heap are streamed, unless --weights file forbids that.

    Example:
      arenite deploy kws.tflite --port /dev/ttyACM0
    """
    from arenite_host.deploy import deploy

    models = [load_model(path) for path in paths]
    with _progress_bar() as progress:
        done = deploy(
            models,
            port,
            name=name,
            target=target,
            options=options,
            use_romfs=romfs,
            run_check=check,
            progress=progress,
        )
    for line in done.notes:
        note(line)
    if as_json:
        print_json(_as_json(done))
    else:
        _show(done)
    if not done.ok:
        raise typer.Exit(EXIT_DIFFERENT)


def usage_lines(builds: Sequence["Build"]) -> list[str]:
    """A program that runs each model once, as it stands."""
    lines = [f"import arenite, {', '.join(build.name for build in builds)}"]
    for build in builds:
        net = "net" if len(builds) == 1 and build.name != "net" else f"{build.name}_net"
        program = build.plan.pieces.program
        lines.append(f"{net} = arenite.Interpreter({build.name})")
        for index, x in list(enumerate(program.inputs))[bool(program.fed_row_bytes) :]:
            about = f"{build.input_names[index][:40]!a} {list(x.shape)}"
            if x.size <= _MOST_SET:
                zero = 0.0 if x.scale or x.dtype.kind == "f" else 0
                lines.append(f"{net}.input({index}).set([{zero}] * {x.size})  # real values for {about}")
            else:
                lines.append(
                    f"# set() takes real values and arenite.image takes frames. This is raw {x.dtype}:"
                )
                lines.append(f"{net}_input{index} = {net}.input({index}).data  # {about}")
        if program.fed_row_bytes:
            lines.append(f"{net}.feed(lambda row: None)  # fill each row, of {program.fed_row_bytes:,} bytes")
        else:
            lines.append(f"{net}.invoke()")
        for index, x in enumerate(program.outputs):
            read = "values" if x.size <= _MOST_PRINTED else "argmax"
            about = f"{build.output_names[index][:40]!a} {list(x.shape)}"
            lines.append(f"print({net}.output({index}).{read}())  # {about}")
    return lines


def _show(done: "Deployment") -> None:
    board, identity = done.board, done.board.identity
    say(
        f"{identity.machine} on {done.port}: MicroPython {identity.release}, target {done.models[0].build.target.name}."
    )
    say(f"It had {board.heap_bytes:,} bytes of heap and {board.disk_bytes:,} of disk free.")
    say(f"Copied {done.copied_bytes:,} bytes, and skipped {done.unchanged_files} unchanged files.")
    for model in done.models:
        build = model.build
        say(
            f"{build.name}: arena {build.arena_bytes:,} bytes, about {model.heap_bytes:,} of heap in all,"
            f" weights {_WEIGHTS[model.weights]}. {_verdict(model, identity.is_emulated)}"
        )
    if done.ok:
        say()
        say("On the board:" if done.together else "On the board, whose heap holds one of them at a time:")
        builds = [model.build for model in done.models]
        for group in [builds] if done.together else [[build] for build in builds]:
            say()
            for line in usage_lines(group):
                say(line)


def _verdict(model: "Deployed", is_emulated: bool) -> str:
    if not (check := model.check):
        return "Not checked."
    if not check.ok:
        return (
            f"Its output differs from {check.reference}'s, so it has been disabled."
            " `arenite verify --port` finds the layer, and --target portable may avoid it."
        )
    match = f"gave {check.reference}'s bytes" if check.exact else f"is within tolerance of {check.reference}"
    return f"One inference {match}" + ("." if is_emulated else f", in {check.microseconds / 1000:,.1f} ms.")


def _as_json(done: "Deployment") -> dict:
    board = done.board
    models = [
        {
            "model": model.build.model.name,
            "name": model.build.name,
            "weights": model.weights,
            "arena_bytes": model.build.arena_bytes,
            "code_bytes": model.build.code_bytes,
            "heap_bytes": model.heap_bytes,
            "check": model.check and asdict(model.check),
        }
        for model in done.models
    ]
    return {
        "ok": done.ok,
        "port": done.port,
        "machine": board.identity.machine,
        "micropython": board.identity.release,
        "target": done.models[0].build.target.name,
        "free_heap_bytes": board.heap_bytes,
        "free_disk_bytes": board.disk_bytes,
        "folder": board.library or "/",
        "copied_bytes": done.copied_bytes,
        "unchanged_files": done.unchanged_files,
        "together": done.together,
        "models": models,
        "notes": done.notes,
    }


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    """On a terminal only. It sweeps to and fro during a stage that has no total."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    ) as bar:

        def show(stage: str, done: int = 0, total: int = 0) -> None:
            if [task.description for task in bar.tasks] != [plain(stage)]:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(plain(stage), total=total or None)
            bar.update(bar.task_ids[0], completed=done)

        yield show
