"""A report as one HTML page that needs nothing else. Names reach it only through `escape`."""

from collections import defaultdict
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from itertools import groupby
from math import floor, log2
from string import Template

from arenite_host.compiler import Build
from arenite_host.model.graph import Operator, Tensor
from arenite_host.text import cell_text, plain

from .report import Report
from .tables import Table, boards_table, edges_table, layers_table, memory_table, shape_text
from .timeline import Block, blocks_of, live_bytes, operators_by_time

# The map's plot within its picture.
_LEFT, _TOP, _WIDTH, _HEIGHT = 70, 28, 1010, 420
_STRIP_HEIGHT = 14
_GOLDEN_ANGLE = 137.508  # between hues, so that neighbours differ however many there are
_BAR_COLUMNS = ("MACs", "Live", "Weights", "Code")


def write_page(build: Build, report: Report) -> str:
    template = Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    memory = report.memory
    return template.substitute(
        model=_text(report.model),
        summary=f"On {report.target} it takes an arena of {memory.arena_bytes:,} bytes, against"
        f" {report.whole_tensors.arena_bytes:,} for whole tensors, and {memory.flash_bytes:,} bytes of flash.",
        map="\n".join(_Map(build).elements()),
        layers=_table(
            layers_table(report), [f"{x.operator} {x.kind}\nwrites {plain(x.tensor)}" for x in report.layers]
        ),
        tables="\n".join(_table(make(report)) for make in (memory_table, edges_table, boards_table)),
    )


def _text(value: object) -> str:
    return escape(cell_text(value))


def _table(table: Table, details: list[str] | None = None) -> str:
    """With `details` for each row, it is also a chart: figures get bars."""
    if not table.rows:
        return ""
    columns = list(zip(*table.rows, strict=True))
    numeric = [' class="number"' * any(isinstance(x, int | float) for x in column) for column in columns]

    def cell(column: int, value: object) -> str:
        if details and table.headings[column] in _BAR_COLUMNS and isinstance(value, int):
            share = 100 * value / (max(columns[column]) or 1)
            return f'<td class="number bar" style="--share:{share:.1f}%">{_text(value)}</td>'
        return f"<td{numeric[column]}>{_text(value)}</td>"

    head = "".join(f"<th{numeric[i]}>{heading}</th>" for i, heading in enumerate(table.headings))
    body = "\n".join(
        f"<tr{_hover(details[number]) if details else ''}>{''.join(cell(*pair) for pair in enumerate(row))}</tr>"
        for number, row in enumerate(table.rows)
    )
    return (
        f'<h2>{_text(table.title)}</h2><div class="scroll"><table><tr>{head}</tr>\n{body}</table></div>'
        f"<p>{_text(table.footnote)}</p>"
    )


def _hover(details: str) -> str:
    return f' data-details="{escape(details)}"'


def _colour(operator: Operator | None) -> str:
    return f"hsl({operator.index * _GOLDEN_ANGLE % 360:.0f} 58% 58%)" if operator else "var(--input)"


def _name(operator: Operator | None) -> str:
    return f"operator {operator.index} ({operator.kind})" if operator else "no operator"


class _Map:
    """The arena's offsets go up, and time goes right."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self._operators = operators_by_time(build.plan)

    def elements(self) -> Iterator[str]:
        yield from self._axes()
        by_tensor: dict[Tensor, list[Block]] = defaultdict(list)
        for block in blocks_of(self._build.plan):
            by_tensor[block.tensor].append(block)
        for tensor, blocks in by_tensor.items():
            yield from self._tensor(tensor, blocks)
        yield from self._sections()
        yield from self._strip()
        yield from self._peak()

    def _x(self, time: float) -> float:
        return _LEFT + _WIDTH * time / len(self._operators)

    def _y(self, offset: int) -> float:
        return _TOP + _HEIGHT * (1 - offset / max(self._build.arena_bytes, 1))

    def _rectangle(self, first: int, last: int, offset: int, size: int, attributes: str) -> str:
        left, top = self._x(first), self._y(offset + size)
        width, height = self._x(last + 1) - left, self._y(offset) - top
        return f'<rect x="{left:.2f}" y="{top:.2f}" width="{width:.2f}" height="{height:.2f}"{attributes}/>'

    def _axes(self) -> Iterator[str]:
        size, bottom = self._build.arena_bytes, _TOP + _HEIGHT
        for offset in range(0, size + 1, 2 ** floor(log2(max(size / 5, 4)))):
            y = self._y(offset)
            yield f'<path class="grid" d="M{_LEFT} {y:.1f}h{_WIDTH}"/>'
            yield f'<text x="{_LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{offset:,}</text>'
        yield f'<text x="{_LEFT - 6}" y="{_TOP - 14}" text-anchor="end">offset</text>'
        yield f'<text x="{_LEFT - 6}" y="{bottom + _STRIP_HEIGHT + 4}" text-anchor="end">running</text>'
        steps = len(self._build.plan.order)
        yield f'<text x="{_LEFT + _WIDTH}" y="{bottom + 40}" text-anchor="end">time: {steps:,} steps →</text>'

    def _tensor(self, tensor: Tensor, blocks: list[Block]) -> Iterator[str]:
        """It has the colour of the operator that writes it. Scratch is grey."""
        maker = self._operators[min(block.first for block in blocks)]
        is_scratch = tensor.name == "scratch"
        about = f"{plain(tensor.name)}\n{tensor.dtype} {shape_text(tensor.shape)}, {tensor.nbytes:,} bytes\n"
        about += f"written by {_name(maker)}" if maker else "an input"
        yield f'<g class="tensor" fill="{"var(--scratch)" if is_scratch else _colour(maker)}"{_hover(about)}>'
        for block in blocks:
            part = f"{block.size:,} bytes at {block.offset:,}, steps {block.first} to {block.last}"
            yield self._rectangle(block.first, block.last, block.offset, block.size, _hover(part))
        yield "</g>"

    def _sections(self) -> Iterator[str]:
        plan, window = self._build.plan, self._build.constants.extra_bytes
        for kind, offset, size, title in (
            ("window", plan.head_bytes, window, "window for streamed weights"),
            ("persistent", plan.head_bytes + window, plan.state_bytes, "persistent section"),
        ):
            if size:
                attributes = f' class="{kind}"' + _hover(f"{title}\n{size:,} bytes at {offset:,}")
                yield self._rectangle(0, len(self._operators) - 1, offset, size, attributes)
                y = self._y(offset + size) + 14
                yield f'<text class="mark" x="{_LEFT + 6}" y="{y:.1f}">{title}: {size:,} bytes</text>'
        if not plan.state_bytes:
            yield f'<text x="{_LEFT}" y="{_TOP + _HEIGHT + 40}">The persistent section is empty.</text>'

    def _strip(self) -> Iterator[str]:
        """Which operator runs at each time."""
        time = 0
        for operator, steps in groupby(self._operators):
            left, time = self._x(time), time + len(list(steps))
            if operator:
                yield (
                    f'<rect x="{left:.2f}" y="{_TOP + _HEIGHT + 7}" width="{self._x(time) - left:.2f}"'
                    f' height="{_STRIP_HEIGHT}" fill="{_colour(operator)}"{_hover(_name(operator))}/>'
                )

    def _peak(self) -> Iterator[str]:
        live = live_bytes(self._build.plan)
        time = int(live.argmax())
        x, operator = self._x(time + 0.5), self._operators[time]
        anchor = "start" if x < _LEFT + _WIDTH / 2 else "end"
        label = f"peak: {live[time]:,} bytes live" + (f", at {_name(operator)}" if operator else "")
        yield f'<path class="peak" d="M{x:.1f} {_TOP - 6}v{_HEIGHT + 6}"/>'
        yield f'<text class="mark" id="peak" x="{x:.1f}" y="{_TOP - 12}" text-anchor="{anchor}">{_text(label)}</text>'
