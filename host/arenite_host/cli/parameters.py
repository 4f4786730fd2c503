"""The arguments and options that several commands share."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arenite_host.errors import AreniteError, ModelError
from arenite_host.options import Options, Weights
from arenite_host.targets import TARGET_NAMES, target_name

from .terminal import note

if TYPE_CHECKING:
    from arenite_host.model.graph import Model

TARGET_CHOICES = ", ".join(TARGET_NAMES)
_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20}


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?(?:([KM])I?)?B?", str(text).upper(), re.ASCII)
    size = int(float(match[1]) * _UNITS[match[2] or ""]) if match else 0
    if not size:
        raise typer.BadParameter(f"{text!r} is not a size. Give bytes above zero, as in 40000, 40K or 40KB.")
    return size


def _parse_shape(text: str) -> tuple[str, tuple[int, ...]]:
    match = re.fullmatch(r"(.*)=([1-9]\d{0,9}(?:[,x] ?[1-9]\d{0,9})*)", text, re.ASCII | re.DOTALL)
    if not match:
        raise AreniteError(
            f"--shape {text} is not an input's name and lengths. Write it as in input=1,49,10."
        )
    return match[1], tuple(map(int, re.split("[,x]", match[2])))


def size_option(name: str, help: str) -> Any:
    return typer.Option(name, parser=parse_size, metavar="SIZE", help=help, show_default=False)


def target_option(help: str) -> Any:
    return typer.Option("--target", "-t", parser=target_name, metavar="TARGET", help=help)


ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A .tflite file, or a C array of one.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
ModuleName = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="The module's name. By default, the file's.")
]


def _build_options(
    ram: Annotated[
        int | None, size_option("--ram", "The most that the arena may take, as in 40000 or 40K (K is 1,024).")
    ] = None,
    feed_rows: Annotated[
        bool,
        typer.Option("--feed-rows", help="Take the first input row by row, so it is never whole in RAM."),
    ] = False,
    whole_tensors: Annotated[
        bool, typer.Option("--whole-tensors", help="Plan whole tensors, as TFLM does, in place of rows.")
    ] = False,
    weights: Annotated[
        Weights, typer.Option(help="Keep the weights in the module, in a file, or stream them from a file.")
    ] = Weights.MODULE,
    int8_edges: Annotated[
        bool, typer.Option("--int8-edges", help="Give a quantised model int8 inputs and outputs, not floats.")
    ] = False,
    shape: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=1,49,10", help="Fix the shape of an input. Repeat it for several."),
    ] = None,
) -> Options:
    return Options(
        ram=ram,
        rows=not whole_tensors,
        feed_rows=feed_rows,
        weights=weights,
        int8_edges=int8_edges,
        shapes=tuple(map(_parse_shape, shape or ())),
    )


def with_build_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the build options. It gets them as one value, in its keyword parameter `options`."""
    shared = inspect.signature(_build_options).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        options = _build_options(**{name: given.pop(name) for name in shared})
        command(**given, options=options)

    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {p.name: p.annotation for p in parameters}
    return gathering


def load_model(path: Path) -> "Model":
    """Read the model that a command was given, and warn of a faulty offline plan in it."""
    from arenite_host.model.offline import read_plan
    from arenite_host.model.reader import read_model

    model = read_model(path)
    try:
        read_plan(model)
    except ModelError as fault:
        note(f"warning: {fault} Arenite does not use it.")
    return model
