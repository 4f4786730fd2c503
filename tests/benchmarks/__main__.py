"""Measures the tables of docs/performance.md, prints them and writes them there. Arguments choose among them."""

import os
import re
import sys
from pathlib import Path

from . import counts, packing, times

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"

# Each yields its heading, then its rows.
TABLES = {
    table.__name__: table
    for table in (
        *(counts.core, counts.whole_cost, counts.plans, counts.all_models, counts.espressif, counts.targets),
        *(times.unix, times.commands, packing.packing),
    )
}


def cell(value):
    match value:
        case float():
            return f"{value:.2f}x"
        case int():
            return f"{value:,}"
    return value or ""


def markdown(rows):
    lines = [f"| {' | '.join(map(cell, row))} |\n" for row in rows]
    return "".join([lines[0], "|---|" + "--:|" * (len(rows[0]) - 1) + "\n", *lines[1:]])


def main(names):
    shared = Path(os.environ.get("ARENITE_SHARED", ""))
    if not (shared / "baselines.json").is_file():
        sys.exit("Set ARENITE_SHARED to the folder of public models. docs/performance.md describes it.")
    if unknown := set(names) - set(TABLES):
        sys.exit(f"There is no table {unknown.pop()}. Choose among {' '.join(TABLES)}.")
    for name in names or TABLES:
        table = markdown(list(TABLES[name](shared)))
        print(f"{name}\n\n{table}", flush=True)
        marked = re.compile(rf"(<!-- {name} -->\n\n)(\|.*\n)*")
        PAGE.write_text(marked.sub(rf"\g<1>{table}", PAGE.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
