"""`run`, `verify` and `bench`, which put a model under MicroPython."""

import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arenite_host.options import Options

from . import reports
from .parameters import TARGET_CHOICES, AsJson, ModelPath, load_model, target_option, with_build_options
from .terminal import note, print_json, progress

if TYPE_CHECKING:
    from arenite_host.compiler import Build
    from arenite_host.inputs.files import Invocation

EXIT_DIFFERENT = 1

_INPUTS_HELP = "Images, WAV, .npy, CSV or raw files, or folders. For several inputs, one for each."
Target = Annotated[
    str | None, target_option(f"One of {TARGET_CHOICES}. A chip is emulated, unless on --port.")
]
Port = Annotated[
    str | None,
    typer.Option("--port", "-p", metavar="PORT", help="A real board's serial port, or socket://HOST:PORT."),
]
Scale = Annotated[
    str | None,
    typer.Option(
        "--scale",
        metavar="HOW",
        help="The range that pixels or sound go to (0..1, -1..1, 0..255 or any other), or imagenet."
        " For numbers: real, or stored if they are quantised already.",
    ),
]
Frontend = Annotated[
    Path | None, typer.Option(metavar="MODEL", help="A model that turns windows of a WAV into features.")
]
Rate = Annotated[
    int | None,
    typer.Option(metavar="HZ", min=1, max=10**6, help="Resample sound. A front end gets 16000 by default."),
]
Hop = Annotated[float, typer.Option(metavar="MS", min=1, max=10**5, help="Between a front end's windows.")]


@with_build_options
def run_command(
    path: ModelPath,
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT", help=_INPUTS_HELP)],
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The classes' names, one a line.")
    ] = None,
    scale: Scale = None,
    frontend: Frontend = None,
    rate: Rate = None,
    hop: Hop = 20,
    keep_state: Annotated[
        bool, typer.Option("--keep-state", help="Carry the model's state from each sample to the next.")
    ] = False,
    target: Target = None,
    port: Port = None,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Run a model on input files, under MicroPython.

    Example:
      arenite run shapes.tflite drawings/ --labels labels.txt
    """
    from arenite_host.execution.predictions import prediction
    from arenite_host.execution.running import run
    from arenite_host.inputs.files import load_labels

    build = _compile(path, target, port, options)
    names = load_labels(build, labels) if labels else None
    given = _load(build, inputs, scale, frontend, rate, hop)
    with progress("Starting MicroPython") as stage:
        outputs = run(build, [x.values for x in given], port=port, keep_state=keep_state, progress=stage)
    results = [
        {"input": x.name, "scaling": x.how, **prediction(build, own, names)}
        for x, own in zip(given, outputs, strict=True)
    ]
    if as_json:
        print_json({**_heading(build), "results": results})
    else:
        reports.show_predictions(results)


@with_build_options
def verify_command(
    path: ModelPath,
    inputs: Annotated[list[Path] | None, typer.Argument(metavar="INPUT", help=_INPUTS_HELP)] = None,
    noise: Annotated[int, typer.Option(metavar="N", min=0, max=1000, help="How many random inputs.")] = 3,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Of the random inputs.")] = 0,
    scale: Scale = None,
    frontend: Frontend = None,
    rate: Rate = None,
    hop: Hop = 20,
    target: Target = None,
    port: Port = None,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Compare every layer with TFLM. Exit 1 on a difference.

    Example:
      arenite verify kws.tflite --target cortex-m4
    """
    from arenite_host.execution.session import describe_place
    from arenite_host.execution.verifying import verify

    build = _compile(path, target, port, options)
    given = _load(build, inputs, scale, frontend, rate, hop) if inputs else []
    with progress("Verifying") as stage:
        verdict = verify(build, [x.values for x in given], noise=noise, seed=seed, port=port, progress=stage)
    if as_json:
        print_json({**_heading(build), "ok": verdict.ok, **asdict(verdict)})
    else:
        names = [f"noise {n + 1}" for n in range(noise)] + [x.name for x in given]
        reports.show_verdict(verdict, f"{build.model.name} on {describe_place(build, port)}", names)
    if not verdict.ok:
        raise typer.Exit(EXIT_DIFFERENT)


@with_build_options
def bench_command(
    path: ModelPath,
    layers: Annotated[bool, typer.Option("--layers", help="Also measure each layer.")] = False,
    frozen: Annotated[bool, typer.Option("--frozen", help="Freeze it into the emulated firmware.")] = False,
    cycles: Annotated[bool, typer.Option(help="Estimate cycles on cortex-m4, which takes longest.")] = True,
    target: Target = None,
    port: Port = None,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Measure a model's speed and memory.

    Example:
      arenite bench kws.tflite --target cortex-m4 --layers
    """
    from arenite_host.execution.measuring import bench
    from arenite_host.execution.session import describe_place

    build = _compile(path, target, port, options)
    with progress("Measuring") as stage:
        measured = bench(build, port=port, frozen=frozen, layers=layers, cycles=cycles, progress=stage)
    if as_json:
        print_json({**_heading(build), "frozen": frozen, **asdict(measured)})
    else:
        reports.show_measurement(measured, f"{build.model.name} on {describe_place(build, port)}", frozen)


def _compile(path: Path, target: str | None, port: str | None, options: Options) -> "Build":
    from arenite_host.compiler import compile_model
    from arenite_host.execution.session import choose_target

    model = load_model(path)
    with progress(f"Compiling {model.name}"):
        return compile_model(model, choose_target(target, port), options=options)


def _heading(build: "Build") -> dict:
    return {"model": build.model.name, "target": build.target.name}


def _load(
    build: "Build", paths: list[Path], scale: str | None, frontend: Path | None, rate: int | None, hop: float
) -> "list[Invocation]":
    from arenite_host.inputs.audio import Audio
    from arenite_host.inputs.files import load_inputs

    audio = Audio(_compile(frontend, None, None, Options()) if frontend else None, rate, hop)
    invocations = load_inputs(
        build, paths, scale, audio, _ask if sys.stdin.isatty() and sys.stderr.isatty() else None, note
    )
    for index, how in dict.fromkeys(pair for x in invocations for pair in enumerate(x.how)):
        note(
            f"Input {index} ({build.input_names[index]}): {how}."
            if len(invocations[0].how) > 1
            else f"Input: {how}."
        )
    return invocations


def _ask(question: str, answers: Mapping[str, str]) -> str:
    from rich.console import Console
    from rich.prompt import Prompt

    note(f"About this input: {question} (--scale answers this ahead of time.)")
    for answer, meaning in answers.items():
        note(f"  {answer:10}{meaning}")
    return Prompt.ask("Scale", choices=list(answers), console=Console(stderr=True))
