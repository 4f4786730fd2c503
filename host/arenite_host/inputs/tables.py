"""CSV and labels files, as programs, people and spreadsheets save them."""

import csv
import io
import re
from math import prod
from pathlib import Path

import numpy as np

from arenite_host.model.graph import Tensor

from .scaling import InputError, describe, squeezed

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
# What is meant as a number, and so is no heading: #DIV/0! and #N/A are a spreadsheet's failures to give one.
_MEANT_AS_NUMBER = re.compile(r"[-+\N{MINUS SIGN}(]?[.,]?\d|#[A-Z]+[/!?]|(?i:-?(nan|inf)$)")
_NUMBERED_LABEL = re.compile(r"(\d{1,9})(?:\.0*)?[ :]+(.+)", re.DOTALL)
_CLASS_NUMBER = re.compile(r"(\d{1,9})(?:\.0+)?")
_LABEL_HEADINGS = {"label", "labels", "class", "classes", "name", "class_name", "display_name", "category"}

Row = tuple[int, list[str]]  # its line, and its cells


def read_csv(path: Path, tensor: Tensor) -> np.ndarray:
    """A sample in each row of the result. Lines above the first numbers are headings."""
    # Only headings can hold other than ASCII, so what becomes of that does not matter.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("it is UTF-16, or no text at all. Save it as CSV, in UTF-8.")
    delimiter, rows = _rows(text, "\t;,| ")
    start = next((i for i, (_, cells) in enumerate(rows) if any(map(_MEANT_AS_NUMBER.match, cells))), None)
    if start is None:
        raise InputError("it holds no numbers. Save the values as CSV, in UTF-8.")
    rows = rows[start:]
    # A spreadsheet pads every row to the widest, and may start further right.
    used = [
        i for i in range(max(len(cells) for _, cells in rows)) if any(c[i : i + 1] > [""] for _, c in rows)
    ]
    # Where semicolons part the cells, a comma is the decimal mark, and then a point may group thousands.
    mark = "," if delimiter == ";" and any("," in cell for _, cells in rows for cell in cells) else "."
    table = np.array(
        [[_number(cells, i, line, mark) for i in range(used[0], used[-1] + 1)] for line, cells in rows]
    )
    shape, width = squeezed(tensor.shape), table.shape[1]
    if start == 0 and width > 2 and len(rows) > 1 and rows[0][1] == list(map(str, range(width))):
        raise InputError(
            f"line {rows[0][0]} counts from 0 to {width - 1}, as pandas heads its columns."
            " Delete it if it is a heading, or else put a heading above it."
        )
    fits = width in [prod(shape[axis:]) for axis in range(len(shape) + 1)]
    if fits and len(shape) > 1 and table.size % tensor.size:
        window = tensor.size // width
        raise InputError(
            f"it has {len(table):,} rows, and the input, {describe(tensor)}, takes {window:,} at a time."
            f" Cut or fill it to a multiple of {window:,} rows."
        )
    if table.size % tensor.size or not (fits or (len(shape) == 1 and table.size == tensor.size)):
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
    if len(rows) == 1 < classes:
        rows = [[cell] for cell in rows[0]]
    headings, body = rows[:-classes], rows[-classes:]
    heading = headings[-1] if headings else []
    columns = [i for i, cell in enumerate(heading) if cell.lower() in _LABEL_HEADINGS]
    numbers, rest = _class_numbers(rows, classes)
    if len(body) < classes or (headings and not numbers and not (columns and len(headings) == 1)):
        raise InputError(
            f"it has {len(rows):,} labels, and the model has {classes:,} classes. Give one label in each line."
        )
    labels = [", ".join(cells) for cells in rest]
    for column in columns if len(heading) > 1 else ():
        # Of "name,class" above "cat,0", only one heads the labels.
        if all(column < len(cells) and not _CLASS_NUMBER.fullmatch(cells[column]) for cells in body):
            labels = [cells[column] for cells in body]
    return [label for _, label in sorted(zip(numbers or range(classes), labels, strict=True))]


def _class_numbers(rows: list[list[str]], classes: int) -> tuple[list[int], list[list[str]]]:
    """If the last rows are numbered, from 0 or from 1, and no others are: those numbers, and the other cells."""
    split = [
        [*match.groups(), *cells[1:]] if (match := _NUMBERED_LABEL.fullmatch(cells[0])) else cells
        for cells in rows
    ]
    for column in (0, -1):
        matches = [len(cells) > 1 and _CLASS_NUMBER.fullmatch(cells[column]) for cells in split]
        numbers = [int(match[1]) for match in matches if match]
        counted = sorted(numbers) in (list(range(classes)), list(range(1, classes + 1)))
        if counted and all(matches[-classes:]):
            return numbers, [cells[:-1] if column else cells[1:] for cells in split[-classes:]]
    return [], rows[-classes:]


def _rows(text: str, delimiters: str) -> tuple[str, list[Row]]:
    """The rows that are not empty, split at the first of the delimiters that the last line has."""
    lines = ["" if line.startswith(("# ", "sep=")) else line for line in io.StringIO(text)]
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


def _number(cells: list[str], column: int, line: int, mark: str) -> float:
    cell = cells[column] if column < len(cells) else ""
    plain = cell.replace("\N{MINUS SIGN}", "-")
    grouped = re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", plain) and mark not in plain
    plain = plain.replace(",", ".")
    if grouped or not _NUMBER.fullmatch(plain):
        found = f"has {cell[:40]!r}" if cell else "is empty"
        raise InputError(
            f"line {line}, column {column + 1} {found}. Write a plain number there, such as -1234{mark}5."
        )
    return float(plain)
