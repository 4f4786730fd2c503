"""Scans along one axis. `shape` is the elements before it, along it and after it."""

from .finish import scale_exactly
from .language import Pointer, int32, int64

CUMSUM_LIFT = 19  # bits that TFLM gives each int8 term


def find_extreme(out: Pointer, x: Pointer, shape: tuple, largest: bool) -> None:
    """The index of the first largest or smallest element. Any number beats a NaN."""
    outer, length, inner = shape
    for _ in range(outer):
        for c in range(inner):
            best, where = x[c], 0
            for i in range(1, length):
                value = x[i * inner + c]
                if (value > best if largest else value < best) or (best != best and value == value):
                    best, where = value, i
            out[c] = where
        x += length * inner
        out += inner


def running_sums(
    out: Pointer,
    x: Pointer,
    shape: tuple,
    exclusive: bool,
    reverse: bool,
    zero: int,
    scaling: "tuple | None",
) -> None:
    """TFLM starts from minus the zero point, as if a stored 0 came before the first element."""
    outer, length, inner = shape
    for block in range(outer):
        for c in range(inner):
            total = int64(0) if x.size == 8 else 0 - zero
            for i in range(length):
                at = (block * length + (length - 1 - i if reverse else i)) * inner + c
                before, total = total, total + (x[at] - zero)
                result = before if exclusive else total
                out[at] = result if scaling is None else scale_exactly(int32(result << CUMSUM_LIFT), *scaling)


def find_largest(values: Pointer, places: Pointer, x: Pointer, vectors: int, length: int, count: int) -> None:
    """The `count` largest of each vector, in falling order, by insertion. Of equals, the first comes first."""
    for _ in range(vectors):
        for i in range(length):
            at = min(i, count)
            while at > 0 and x[i] > values[at - 1]:
                if at < count:
                    values[at], places[at] = values[at - 1], places[at - 1]
                at -= 1
            if at < count:
                values[at], places[at] = x[i], i
        x += length
        values += count
        places += count
