"""Products of two matrices that are read where they lie, for weights that the host cannot pack."""

from collections import namedtuple

from .finish import Finish, finish_tile, start_tile
from .language import I32, Const, Pointer, pinned, shared, unrolled

# A matrix's vectors are `pitch` apart and their terms `stride`. `zero` is its zero point.
Side = namedtuple("Side", ("pitch", "stride", "zero"))

# Vectors of `depth` terms. The right one's, which give the output's `columns`, go in `tiles` of (repeats, size).
Product = namedtuple("Product", ("left", "right", "depth", "columns", "tiles"))

_RUN = 4


def add_terms(sums: list, a: Pointer, b: Pointer, rows: int, shape: Product, count: int) -> list:
    """Add `count` terms to each sum. A primitive: a target may replace it."""
    left, right = shape.left, shape.right
    for k in unrolled(count):
        inputs = [a[r * left.pitch + k * left.stride] for r in unrolled(rows)]
        if left.zero:
            inputs = [x - left.zero for x in inputs]
        ahead = []
        for c in unrolled(len(sums) // rows):
            weight = b[c * right.pitch + k * right.stride]
            ahead += [pinned(sums[c * rows + r] + inputs[r] * weight) for r in unrolled(rows)]
        sums = ahead
    return sums


def _add_stretch(sums: list, a: Pointer, b: Pointer, rows: int, shape: Product, count: int) -> list:
    for k in unrolled(0, count, _RUN):
        sums = add_terms(
            sums, a + k * shape.left.stride, b + k * shape.right.stride, rows, shape, min(count - k, _RUN)
        )
    return sums


def _add_products(sums: list, a: Pointer, b: Pointer, rows: int, shape: Product) -> list:
    """Add the whole depth to each sum, but for the right zero point."""
    for _ in range(shape.depth // (2 * _RUN)):
        sums = _add_stretch(sums, a, b, rows, shape, 2 * _RUN)
        a = pinned(a + 2 * _RUN * shape.left.stride)
        b = pinned(b + 2 * _RUN * shape.right.stride)
    return _add_stretch(sums, a, b, rows, shape, shape.depth % (2 * _RUN))


def _zero_point_share(a: Pointer, shape: Product) -> int:
    """What the right zero point adds to every sum of a row."""
    total, stride = -shape.depth * shape.left.zero, shape.left.stride
    for _ in range(shape.depth // _RUN):
        total += sum([a[k * stride] for k in unrolled(_RUN)])
        a = pinned(a + _RUN * stride)
    return (total + sum([a[k * stride] for k in unrolled(shape.depth % _RUN)])) * shape.right.zero


def _write_tile(
    out: Pointer,
    a: Pointer,
    b: Pointer,
    records: I32,
    bias: "Pointer | None",
    shares: list,
    size: tuple,
    shape: Product,
    finish: Finish,
) -> None:
    rows, columns = size
    sums = start_tile(finish, records, rows, columns)
    if shares:
        sums = [total - shares[i % rows] for i, total in enumerate(sums)]
    if bias is not None:
        sums = [total + bias[i // rows] for i, total in enumerate(sums)]
    finish_tile(out, shape.columns, _add_products(sums, a, b, rows, shape), finish, records, columns)


@shared
def multiply_rows(
    out: Pointer,
    a: Pointer,
    b: Pointer,
    records: I32,
    bias: "Pointer | None",
    rows: Const,
    shape: Product,
    finish: Finish,
) -> None:
    shares = [
        _zero_point_share(a + r * shape.left.pitch, shape) for r in unrolled(rows if shape.right.zero else 0)
    ]
    for repeats, columns in shape.tiles:
        for _ in range(repeats):
            _write_tile(out, a, b, records, bias, shares, (rows, columns), shape, finish)
            if bias is not None:
                bias += columns
            out += columns
            b += columns * shape.right.pitch
            records += columns * finish.words


def multiply_matrices(
    out: Pointer,
    a: Pointer,
    b: Pointer,
    records: I32,
    bias: "Pointer | None",
    tiles: tuple,
    shape: Product,
    finish: Finish,
) -> None:
    """Write a band of rows, in `tiles` of (repeats, rows). `bias` is one that is computed, and not in the records."""
    for repeats, rows in tiles:
        for _ in range(repeats):
            multiply_rows(out, a, b, records, bias, rows, shape, finish)
            out += rows * shape.columns
            a += rows * shape.left.pitch
