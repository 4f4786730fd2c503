"""A report as one HTML page that needs nothing else. Names reach it only through `escape`."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template

from arenite_host.text import cell_text, plain

from .layers import LayerFacts
from .memory_map import colour, hover
from .report import Report
from .tables import Table, boards_table, edges_table, layers_table, memory_table

_BAR_COLUMNS = ("MACs", "Live", "Weights", "Code")


def write_page(report: Report, memory_map: str) -> str:
    template = Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    memory = report.memory
    return template.substitute(
        model=_text(report.model),
        summary=f"On {report.target} it takes an arena of {memory.arena_bytes:,} bytes, against"
        f" {report.whole_tensors.arena_bytes:,} for whole tensors, and {memory.flash_bytes:,} bytes of flash.",
        map=memory_map,
        layers=_table(layers_table(report), report.layers),
        tables="\n".join(_table(make(report)) for make in (memory_table, edges_table, boards_table)),
    )


def _text(value: object) -> str:
    return escape(cell_text(value))


def _table(table: Table, layers: Sequence[LayerFacts] = ()) -> str:
    """With a layer for each row, it is also a chart: figures get bars."""
    if not table.rows:
        return ""
    columns = list(zip(*table.rows, strict=True))
    numeric = [' class="number"' * any(isinstance(x, int | float) for x in column) for column in columns]

    def cell(column: int, value: object) -> str:
        content = _text(value)
        if layers and isinstance(value, int):
            if table.headings[column] in _BAR_COLUMNS:
                share = 100 * value / (max(columns[column]) or 1)
                return f'<td class="number bar" style="--share:{share:.1f}%">{content}</td>'
            content += f'<span class="swatch" style="background:{colour(value)}"></span>'
        return f"<td{numeric[column]}>{content}</td>"

    details = [hover(f"{x.operator} {plain(x.kind)}\nwrites {plain(x.tensor)}") for x in layers]
    head = "".join(f"<th{numeric[i]}>{heading}</th>" for i, heading in enumerate(table.headings))
    body = "\n".join(
        f"<tr{details[number] if layers else ''}>{''.join(cell(*pair) for pair in enumerate(row))}</tr>"
        for number, row in enumerate(table.rows)
    )
    return (
        f'<h2>{_text(table.title)}</h2><div class="scroll"><table><tr>{head}</tr>\n{body}</table></div>'
        f"<p>{_text(table.footnote)}</p>"
    )
