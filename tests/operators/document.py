"""Writes the tables of docs/operators.md from the code. `make operators` runs it."""

import re
from pathlib import Path

import arenite_host.prepare  # noqa: F401 - which registers the operators
from arenite_host.execution import expecting
from arenite_host.model import limits
from arenite_host.prepare.lowering import OPERATOR_TYPES
from arenite_host.prepare.missing import FOLDED_OPERATORS
from arenite_host.simplify.volumes import REWRITTEN_OPERATORS
from support import matching, products

PAGE = Path(__file__).parents[2] / "docs/operators.md"

ALL_TYPES = OPERATOR_TYPES | REWRITTEN_OPERATORS | dict.fromkeys(FOLDED_OPERATORS, "worked out on the host")


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def operators():
    """Builtins in the order of the alphabet, then custom operators."""
    kinds = sorted(ALL_TYPES, key=lambda kind: (not kind.isupper(), kind))
    return table(("Operator", "Types"), [(f"`{kind}`", ALL_TYPES[kind]) for kind in kinds])


def tolerances():
    rows = [
        ("Integers, where TFLM runs the operator", "0", "0"),
        (
            "Floats",
            matching.FLOAT_TOLERANCE,
            f"{expecting.FLOAT_TOLERANCE:g}, and {expecting.FLOAT_GROWTH:g} more for each later operator",
        ),
        ("Hybrid layers, against LiteRT", products.HYBRID_TOLERANCE, expecting.ROUNDING_TOLERANCE),
    ]
    return table(
        ("Results", "One operator, in the tests", "A whole model, in `arenite verify`"),
        [tuple(map(str, row)) for row in rows],
    )


def model_limits():
    rows = [
        (limit.subject, f"{limit.most:,} {limit.unit}")
        for limit in vars(limits).values()
        if isinstance(limit, limits.Limit)
    ]
    return table(("Of", "At most"), rows)


def current(page):
    """Each table follows a comment that names its function."""
    tables = {function.__name__: function() for function in (operators, tolerances, model_limits)}
    return re.sub(r"(<!-- generated: (\w+) -->\n)(\|.*\n)*", lambda found: found[1] + tables[found[2]], page)


if __name__ == "__main__":
    PAGE.write_text(current(PAGE.read_text()))
