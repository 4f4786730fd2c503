"""`compile` and `plan`, which write files."""

from pathlib import Path
from typing import Annotated

import typer

from arenite_host.options import Options

from .parameters import (
    TARGET_CHOICES,
    AsJson,
    ModelPath,
    ModuleName,
    load_model,
    target_option,
    with_build_options,
)
from .terminal import print_json, progress, say


@with_build_options
def compile_command(
    path: ModelPath,
    target: Annotated[str, target_option(f"One of {TARGET_CHOICES}.")],
    folder: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where the files go.")],
    name: ModuleName = None,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Compile a model into the files that a board imports.

    Example:
      arenite compile kws.tflite --target cortex-m4 -o build
    """
    from arenite_host.compiler import compile_model

    model = load_model(path)
    with progress(f"Compiling {model.name}"):
        build = compile_model(model, target, name, options)
        build.write(folder)
    if as_json:
        sizes = {key: getattr(build, key) for key in ("arena_bytes", "code_bytes", "flash_bytes")}
        print_json({"name": build.name, "target": target, **sizes, "files": sorted(build.files)})
        return
    say(f"Compiled {model.name} for {target} into {folder}.")
    say(f"Arena {build.arena_bytes:,} bytes, code {build.code_bytes:,}, all files {build.flash_bytes:,}.")
    say(f"Copy the folder's contents to the board, then: import arenite, {build.name}")


def plan_command(
    path: ModelPath,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The .tflite file to write.")
    ],
    as_json: AsJson = False,
) -> None:
    """Give a model an offline memory plan that TFLM honours.

    Example:
      arenite plan kws.tflite -o kws_planned.tflite
    """
    from arenite_host.model.offline import head_bytes, with_plan
    from arenite_host.model.reader import read_model
    from arenite_host.output import require_distinct, write_file

    require_distinct(path, output)
    model = load_model(path)
    with progress(f"Planning {model.name}"):
        planned = with_plan(path)
        before, after = head_bytes(model), head_bytes(read_model(planned))
        write_file(output, planned)
    if as_json:
        print_json({"file": str(output), "head_bytes_before": before, "head_bytes": after})
    else:
        say(f"Wrote {output}. The head of TFLM's arena takes {after:,} bytes, and took {before:,}.")
