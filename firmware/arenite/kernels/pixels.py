"""Camera lines to a model's input, for `arenite.image`. An output pixel is the mean of those that it covers."""

from ..native import GREY, RGB565_BE, RGB888
from .language import I32, U8, U16, quotient, unrolled

# The words that `setup` starts with. ROW is the output's next row, which goes AT bytes into `out`, and LINE
# how many of its lines are in the sums. Then come 256 stored values, one for each level; the first and the
# end column under each output pixel; the same for each row; and three sums for each pixel of a row.
ROW, END_ROW, AT, LINE, FORMAT, LINE_BYTES, ROWS, COLUMNS, CHANNELS, ELEMENT_BYTES, SETUP_WORDS = range(11)


def run(out: memoryview, setup: memoryview, source: memoryview, held: int) -> int:
    """Write the rows up to END_ROW and return -1, or return the number of a line that is needed first.

    `source` holds line number `held`, or, if that is negative, the whole frame.
    """
    words = I32(setup)
    columns = words + (SETUP_WORDS + 256)
    rows = columns + 2 * words[COLUMNS]
    sums = rows + 2 * words[ROWS]
    while words[ROW] < words[END_ROW]:
        line = rows[2 * words[ROW]] + words[LINE]
        if 0 <= held < line:
            return line
        pixels = U8(source) + (line * words[LINE_BYTES] if held < 0 else 0)
        for colours in (1, 3):
            if (words[FORMAT] == GREY) == (colours == 1):
                _add_line(sums, pixels, columns, words, colours)
        words[LINE] += 1
        if line + 1 == rows[2 * words[ROW] + 1]:
            words[AT] += _write_row(U8(out) + words[AT], sums, columns, words)
            words[ROW] += 1
            words[LINE] = 0
    return -1


def _add_line(sums: I32, pixels: U8, columns: I32, words: I32, colours: int) -> None:
    kind, is_first = words[FORMAT], words[LINE] == 0
    for _ in range(words[COLUMNS]):
        totals = [0 if is_first else sums[c] for c in unrolled(colours)]
        for column in range(columns[0], columns[1]):
            levels = [pixels[column]] if colours == 1 else _colour(pixels, column, kind)
            totals = [total + level for total, level in zip(totals, levels)]
        for c in unrolled(colours):
            sums[c] = totals[c]
        sums += 3
        columns += 2


def _colour(pixels: U8, column: int, kind: int) -> list:
    if kind == RGB888:
        red, green, blue = [pixels[3 * column + c] for c in unrolled(3)]
    else:
        high, low = pixels[2 * column + (kind - RGB565_BE)], pixels[2 * column + 1 - (kind - RGB565_BE)]
        # Repeating the top bits below makes full scale 255.
        red, green, blue = (high >> 3) * 33 >> 2, ((high & 7) << 3 | low >> 5) * 65 >> 4, (low & 31) * 33 >> 2
    return [red, green, blue]


def _write_row(out: U8, sums: I32, columns: I32, words: I32) -> int:
    """Returns its bytes."""
    levels, lines, is_grey = words + SETUP_WORDS, words[LINE], words[FORMAT] == GREY
    channels, size = words[CHANNELS], words[ELEMENT_BYTES]
    for _ in range(words[COLUMNS]):
        count = (columns[1] - columns[0]) * lines
        red, green, blue = [quotient(sums[0] + (count >> 1), count)] * 3
        if not is_grey:
            green, blue = [quotient(sums[c] + (count >> 1), count) for c in (1, 2)]
            if channels == 1:
                red = (77 * red + 150 * green + 29 * blue + 128) >> 8  # BT.601
        _store(out, levels[red], size)
        if channels == 3:
            _store(out + size, levels[green], size)
            _store(out + 2 * size, levels[blue], size)
        out += channels * size
        sums += 3
        columns += 2
    return words[COLUMNS] * channels * size


def _store(out: U8, stored: int, size: int) -> None:
    if size == 1:
        out[0] = stored
    elif size == 2:
        U16(out)[0] = stored
    else:
        I32(out)[0] = stored
