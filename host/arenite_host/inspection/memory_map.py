"""A plan as an SVG picture, which stands alone or in the page. Names reach it only through `escape`."""

from collections import defaultdict
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from itertools import groupby
from math import floor, log2

from arenite_host.compiler import Build
from arenite_host.model.graph import Operator, Tensor
from arenite_host.text import plain

from .tables import shape_text
from .timeline import Block, blocks_of, live_bytes, operators_by_time

# The plot within the picture.
_LEFT, _TOP, _WIDTH, _HEIGHT = 70, 28, 1010, 420
_STRIP_HEIGHT = 14
_KEY_TOP, _KEY_ROW_HEIGHT, _KEY_COLUMNS = _TOP + _HEIGHT + 54, 20, 5
_MOST_KEYED_OPERATORS = 38  # beyond that, colours are too alike to look up
_GOLDEN_ANGLE = 137.508  # between hues, so that neighbours differ however many there are


def draw_map(build: Build) -> str:
    return "\n".join(_Map(build).elements()) + "\n"


def hover(details: str) -> str:
    """The attribute whose text the page shows at the pointer."""
    return f' data-details="{escape(details)}"'


def colour(operator_index: int) -> str:
    return f"hsl({(205 + operator_index * _GOLDEN_ANGLE) % 360:.0f} 55% 62%)"


def _name(operator: Operator | None) -> str:
    return f"operator {operator.index} ({plain(operator.kind)})" if operator else "no operator"


class _Map:
    """The arena's offsets go up, and time goes right."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self._operators = operators_by_time(build.plan)
        self._blocks: dict[Tensor, list[Block]] = defaultdict(list)
        for block in blocks_of(build.plan):
            self._blocks[block.tensor].append(block)
        self._makers = {x: self._operators[min(b.first for b in own)] for x, own in self._blocks.items()}

    def elements(self) -> Iterator[str]:
        key = self._key()
        height = _KEY_TOP + _KEY_ROW_HEIGHT * -(-len(key) // _KEY_COLUMNS)
        yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_LEFT + _WIDTH + 10} {height}" role="img"'
        yield ' aria-label="The offsets in the arena against time">'
        yield f"<style>{files(__package__).joinpath('memory_map.css').read_text(encoding='utf-8')}</style>"
        yield '<rect width="100%" height="100%" fill="var(--paper)"/>'
        yield from self._axes()
        for tensor, blocks in self._blocks.items():
            yield from self._tensor(tensor, blocks)
        yield from self._sections()
        yield from self._strip()
        yield from self._peak()
        yield from key
        yield "</svg>"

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
        maker = self._makers[tensor]
        fill = "var(--input)" if maker is None else colour(maker.index)
        fill = "var(--scratch)" if maker and tensor.name == "scratch" else fill
        about = f"{plain(tensor.name)}\n{tensor.dtype} {shape_text(tensor.shape)}, {tensor.nbytes:,} bytes\n"
        about += f"written by {_name(maker)}" if maker else "an input"
        yield f'<g class="tensor" fill="{fill}"{hover(about)}>'
        for block in blocks:
            part = f"{block.size:,} bytes at {block.offset:,}, "
            kept = block.first == len(self._operators) - 1 and not maker
            part += "kept free for the next input" if kept else f"steps {block.first} to {block.last}"
            yield self._rectangle(block.first, block.last, block.offset, block.size, hover(part))
        yield "</g>"

    def _sections(self) -> Iterator[str]:
        plan, window = self._build.plan, self._build.constants.extra_bytes
        for kind, offset, size, title in (
            ("window", plan.head_bytes, window, "added for streamed weights"),
            ("persistent", plan.head_bytes + window, plan.state_bytes, "persistent section"),
        ):
            if size:
                attributes = f' class="{kind}"' + hover(f"{title}\n{size:,} bytes at {offset:,}")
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
                    f' height="{_STRIP_HEIGHT}" fill="{colour(operator.index)}"{hover(_name(operator))}/>'
                )

    def _peak(self) -> Iterator[str]:
        live = live_bytes(self._build.plan)
        time = int(live.argmax())
        x, operator = self._x(time + 0.5), self._operators[time]
        anchor = "start" if x < _LEFT + _WIDTH / 2 else "end"
        label = f"peak: {live[time]:,} bytes live" + (f", at {_name(operator)}" if operator else "")
        yield f'<path class="peak" d="M{x:.1f} {_TOP - 6}v{_HEIGHT + 6}"/>'
        yield f'<text class="mark" id="peak" x="{x:.1f}" y="{_TOP - 12}" text-anchor="{anchor}">{escape(label)}</text>'

    def _key(self) -> list[str]:
        operators = sorted({(x.index, plain(x.kind)) for x in self._makers.values() if x})
        entries = [("var(--input)", "input"), ("var(--scratch)", "scratch")]
        if len(operators) <= _MOST_KEYED_OPERATORS:
            entries += [(colour(index), f"{index} {kind[:20]}") for index, kind in operators]
        key = []
        for number, (fill, text) in enumerate(entries):
            row, column = divmod(number, _KEY_COLUMNS)
            x, y = _LEFT + column * _WIDTH // _KEY_COLUMNS, _KEY_TOP + row * _KEY_ROW_HEIGHT
            key.append(
                f'<rect x="{x}" y="{y}" width="12" height="12" fill="{fill}"/>'
                f'<text x="{x + 18}" y="{y + 11}">{escape(text)}</text>'
            )
        return key
