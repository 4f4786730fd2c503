"""Camera rows to a model's input, for `arenite.image`. An output pixel is the mean of those that it covers."""

from ..native import GREY, RGB565_BE, RGB565_LE, RGB888, WRITE_ROW
from .language import I32, U8, U16, quotient, unrolled

# The words that `setup` starts with. Then come 256 stored values, one for each level, and then the first
# and the end column under each output pixel.
SETUP_WORDS = 4
_FORMAT, _WIDTH, _CHANNELS, _ELEMENT_BYTES = 0, 1, 2, 3


def run(pixels: memoryview, sums: memoryview, setup: memoryview, job: int, at: int, lines: int) -> int:
    """Add the row that starts `at` bytes into `pixels` to the sums, or write there the mean of `lines` rows.

    The first of the lines, number 0, starts the sums afresh.
    """
    words = I32(setup)
    levels, columns = words + SETUP_WORDS, words + (SETUP_WORDS + 256)
    if job == WRITE_ROW:
        _write_row(U8(pixels) + at, I32(sums), words, levels, columns, lines)
        return 0
    for kind in unrolled(4):
        if words[_FORMAT] == kind:
            _add_row(I32(sums), U8(pixels) + at, columns, words[_WIDTH], kind, lines)
    return 0


def _add_row(sums: I32, row: U8, columns: I32, width: int, kind: int, line: int) -> None:
    colours = 1 if kind == GREY else 3
    for x in range(width):
        totals = [sums[3 * x + c] if line else 0 for c in unrolled(colours)]
        for column in range(columns[2 * x], columns[2 * x + 1]):
            totals = [total + level for total, level in zip(totals, _levels(row, column, kind))]
        for c in unrolled(3):
            sums[3 * x + c] = totals[c % colours]


def _levels(row: U8, column: int, kind: int) -> list:
    if kind == GREY:
        return [row[column]]
    if kind == RGB888:
        return [row[3 * column + c] for c in unrolled(3)]
    high, low = row[2 * column + (kind == RGB565_LE)], row[2 * column + (kind == RGB565_BE)]
    # Repeating the top bits below makes full scale 255.
    return [(high >> 3) * 33 >> 2, ((high & 7) << 3 | low >> 5) * 65 >> 4, (low & 31) * 33 >> 2]


def _write_row(out: U8, sums: I32, words: I32, levels: I32, columns: I32, lines: int) -> None:
    channels, size = words[_CHANNELS], words[_ELEMENT_BYTES]
    for x in range(words[_WIDTH]):
        count = (columns[2 * x + 1] - columns[2 * x]) * lines
        red, green, blue = [quotient(sums[3 * x + c] + (count >> 1), count) for c in unrolled(3)]
        if channels == 1:
            _store(out, levels[(77 * red + 150 * green + 29 * blue + 128) >> 8], size)  # BT.601
        else:
            for c, level in enumerate((red, green, blue)):
                _store(out + c * size, levels[level], size)
        out += channels * size


def _store(out: U8, stored: int, size: int) -> None:
    if size == 1:
        out[0] = stored
    elif size == 2:
        U16(out)[0] = stored
    else:
        I32(out)[0] = stored
