"""`inspect`: will it fit, and where does it go?"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from arenite_host.options import Options

from .parameters import TARGET_CHOICES, AsJson, ModelPath, load_model, target_option, with_build_options
from .terminal import note, print_json, print_table, progress, say


@with_build_options
def inspect_command(
    path: ModelPath,
    target: Annotated[str, target_option(f"One of {TARGET_CHOICES}.")] = "cortex-m4",
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page with the memory map.")
    ] = None,
    svg: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the memory map alone.")] = None,
    boards: Annotated[
        bool, typer.Option(help="Say which boards it fits, which compiles it for each chip.")
    ] = True,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Show what a model needs, and which boards it fits.

    Example:
      arenite inspect kws.tflite --html kws.html
    """
    from arenite_host.compiler import compile_model
    from arenite_host.inspection.memory_map import draw_map
    from arenite_host.inspection.page import write_page
    from arenite_host.inspection.report import inspect_build
    from arenite_host.inspection.tables import all_tables
    from arenite_host.output import require_distinct, write_file

    require_distinct(path, html, svg)
    model = load_model(path)
    with progress(f"Compiling {model.name}") as stage:
        build = compile_model(model, target, options=options)
        report = inspect_build(build, options, boards, stage)
    if html:
        write_file(html, write_page(report, draw_map(build)).encode())
        note(f"Wrote {html}.")
    if svg:
        write_file(svg, draw_map(build).encode())
        note(f"Wrote {svg}.")
    if as_json:
        fields = asdict(report)
        memory = fields.pop("memory")
        print_json({**fields, **memory})
        return
    say(report.model)
    for table in all_tables(report):
        say()
        say(table.title)
        print_table(table.headings, table.rows)
        if table.footnote:
            say(table.footnote)
