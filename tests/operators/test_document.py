"""docs/operators.md says what the code does, and the code has all that TFLM has."""

import re
from pathlib import Path

from operators.document import ALL_TYPES, PAGE, current


def test_the_page_is_current():
    page = PAGE.read_text()
    assert page.count("<!-- generated: ") == 3
    assert page == current(page), "run `make operators`"


def test_every_operator_is_named_in_a_test():
    tests = Path(__file__).parents[1]
    files = (*tests.glob("operators/test_*.py"), *tests.glob("support/*.py"))
    words = {word for path in files for word in re.findall(r"\w+", path.read_text())}
    assert sorted(ALL_TYPES.keys() - words) == []
