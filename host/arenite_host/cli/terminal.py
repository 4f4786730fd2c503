"""What commands print. Results go to standard output, and all else to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from arenite_host.text import cell_text, plain


def say(line: object = "") -> None:
    print(plain(line))


def note(line: object) -> None:
    print(plain(line), file=sys.stderr)


def complain(message: str) -> None:
    for line in f"arenite: {message}".split("\n"):
        note(line)


def print_json(report: dict) -> None:
    print(json.dumps(report, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of numbers go to the right."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table

    rows = list(rows)
    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, heading in enumerate(headings):
        numeric = any(isinstance(row[column], int | float) for row in rows)
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold", no_wrap=numeric)
    for row in rows:
        table.add_row(*map(cell_text, row))
    # In a pipe, a row stays on one line.
    width = None if sys.stdout.isatty() else 10_000
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        print(line.rstrip())


@contextmanager
def progress(stage: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and nothing in a pipe. It gives a function that names the next stage."""
    if not sys.stderr.isatty():
        yield lambda stage: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(plain(stage))) as status:
        yield lambda stage: status.update(Text(plain(stage)))
