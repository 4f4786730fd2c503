"""CSV and labels files, as programs, people and spreadsheets save them."""

import csv
import io
import re
from math import prod
from pathlib import Path

import numpy as np

from arenite_host.model.graph import Tensor

from .scaling import InputError, describe, squeezed

_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.ASCII | re.IGNORECASE)
_STARTS_AS_NUMBER = re.compile(r"[-+\N{MINUS SIGN}(]?[.,]?\d")
_NUMBERED_LABEL = re.compile(r"(\d+)[ :]+(.+)")
_LABEL_HEADINGS = {"label", "labels", "class", "classes", "name", "class_name", "category"}

Row = tuple[int, list[str]]  # its line, and its cells


def read_csv(path: Path, tensor: Tensor) -> np.ndarray:
    """A sample in each row of the result. Lines above the first numbers are headings."""
    # Only headings can hold other than ASCII, so what becomes of that does not matter.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    delimiter, rows = _rows(text, "\t;,| ")
    start = next((i for i, (_, cells) in enumerate(rows) if any(map(_STARTS_AS_NUMBER.match, cells))), None)
    if start is None:
        raise InputError("it holds no numbers. Save the values as CSV, in UTF-8.")
    rows = rows[start:]
    # A spreadsheet pads every row to the widest, and may start further right.
    used = [
        i for i in range(max(len(cells) for _, cells in rows)) if any(c[i : i + 1] > [""] for _, c in rows)
    ]
    table = np.array(
        [[_number(cells, i, line, delimiter) for i in range(used[0], used[-1] + 1)] for line, cells in rows]
    )
    shape, width = squeezed(tensor.shape), table.shape[1]
    fits = width in [prod(shape[axis:]) for axis in range(len(shape) + 1)]
    if table.size % tensor.size or not (fits or (len(shape) == 1 and tensor.size % width == 0)):
        raise InputError(
            f"it has {len(table):,} rows of {width:,} numbers, and the input, {describe(tensor)}, takes"
            f" {tensor.size:,}. Give a sample in each row, or in rows along its last axis, with no other columns."
        )
    return table.reshape(-1, tensor.size)


def read_labels(path: Path, classes: int) -> list[str]:
    """One in each line, perhaps after its number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it as UTF-8.") from None
    rows = [[cell for cell in cells if cell] for _, cells in _rows(text, "\t;,")[1]]
    if len(rows) == classes + 1 and rows[0][-1].lower() in _LABEL_HEADINGS:
        rows = rows[1:]
    if len(rows) == 1 < classes:
        rows = [[cell] for cell in rows[0]]
    if len(rows) != classes:
        raise InputError(
            f"it has {len(rows):,} labels, and the model has {classes:,} classes. Give one label in each line."
        )
    numbered = [
        _NUMBERED_LABEL.fullmatch(" ".join([cells[0], ", ".join(cells[1:])]).strip()) for cells in rows
    ]
    by_number = {int(match[1]): match[2] for match in numbered if match}
    if sorted(by_number) == list(range(classes)):
        return [by_number[number] for number in range(classes)]
    return [", ".join(cells) for cells in rows]


def _rows(text: str, delimiters: str) -> tuple[str, list[Row]]:
    """The rows that are not empty, split at the first of the delimiters that the last line has."""
    lines = ["" if line.startswith(("#", "sep=")) else line for line in io.StringIO(text)]
    last = next((line for line in reversed(lines) if line.strip()), "")
    unquoted = re.sub(r'"[^"]*"', "x", last).strip(" \n")
    delimiter = next((mark for mark in delimiters if mark in unquoted), delimiters[0])
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    try:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"it is not a table of text ({error}). Save it as CSV, in UTF-8.") from None
    return delimiter, [(line, cells) for line, cells in rows if any(cells)]


def _number(cells: list[str], column: int, line: int, delimiter: str) -> float:
    cell = cells[column] if column < len(cells) else ""
    plain = cell.replace("\N{MINUS SIGN}", "-")
    # Where semicolons part the cells, a comma is the decimal mark. Elsewhere 1,234 could be either.
    if delimiter == ";" or not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", plain):
        plain = plain.replace(",", ".")
    if not _NUMBER.fullmatch(plain):
        found = f"has {cell[:40]!r}" if cell else "is empty"
        raise InputError(
            f"line {line}, column {column + 1} {found}. Write a plain number there, such as -1234.5."
        )
    return float(plain)
