"""Steps for a product whose weights or bias are computed, and so cannot be packed ahead."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from arenite.kernels.matrices import Product, Side, multiply_matrices
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require, unsupported_types
from .lowering import MOST_BANDS, Lowering
from .rescaling import Sums
from .steps import Step, call, constant, reads, writes
from .weighted import Weighted, biases_of, checked_bias, rescaling_of, weighted

_TILE = 2, 3  # rows and columns. Rows cost more, since they lose their zero point as they are loaded


def matrix_product(
    operator: Operator, shapes: tuple[tuple, tuple], by_depth: tuple[bool, bool], context: Lowering
) -> Iterator[Step]:
    """Each operand has the shape (*batches, vectors, depth), or is stored `by_depth`, with those two swapped."""
    a, b, out = operands(operator, 2)
    (*a_batches, rows, depth), (*b_batches, columns, _) = shapes
    bias = checked_bias(operator, columns)
    late_bias = reads(bias) if bias and bias.data is None else None
    layer = _arithmetic(operator, columns, depth, bias if late_bias else None)
    records = constant(layer.records)

    def side(x: Tensor, vectors: int, swapped: bool) -> Side:
        pitch, stride = (1, vectors) if swapped else (depth, 1)
        return Side(pitch, stride, x.zero_point if a.dtype.kind != "f" else 0)

    most_rows, most_columns = _TILE if rows > 1 else (1, context.target.tiling.vector_channels)
    tiles = _split(columns, max(most_columns * 4 // layer.sums.itemsize, 1))
    shape = Product(side(a, rows, by_depth[0]), side(b, columns, by_depth[1]), depth, columns, tiles)
    height = rows if by_depth[0] else most_rows * -(-out.size // (columns * most_rows * MOST_BANDS))
    matrices = np.broadcast_arrays(*(np.arange(prod(own)).reshape(own) for own in (a_batches, b_batches)))
    for batch, (i, j) in enumerate(zip(matrices[0].flat, matrices[1].flat, strict=True)):
        for top in range(0, rows, height):
            count = min(height, rows - top)
            band = writes(out, (batch * rows + top) * columns, count * columns)
            sides = (
                reads(a, (i * rows + top) * depth, count * depth),
                reads(b, j * columns * depth, columns * depth),
            )
            row_tiles = _split(count, most_rows)
            yield call(multiply_matrices, band, *sides, records, late_bias, row_tiles, shape, layer.finish)


def _split(total: int, most: int) -> tuple:
    return tuple(part for part in ((total // most, most), (1, total % most)) if all(part))


def _arithmetic(operator: Operator, columns: int, depth: int, late_bias: Tensor | None) -> Weighted:
    a, b, _ = operands(operator, 2)
    if late_bias:
        operator = replace(
            operator, inputs=(a, b), options={**operator.options, "quantized_bias_type": late_bias.dtype}
        )
    unknown = np.zeros((columns, 1), b.dtype)
    if a.dtype.kind == "f":
        if late_bias and b.dtype != a.dtype:  # it would be scaled with the weights
            raise unsupported_types(a, b, late_bias)
        return weighted(operator, unknown)
    rescaling = rescaling_of(operator, columns)
    require(b.dtype.itemsize == 1 or not (a.zero_point or b.zero_point), "an int16 operand has a zero point")
    reach = 2**62 if late_bias else depth * _farthest(a) * _farthest(b)
    sums = Sums(biases_of(operator, columns).tolist(), [-reach] * columns, [reach] * columns)
    return Weighted(unknown, *rescaling.finish(sums), 0)


def _farthest(x: Tensor) -> int:
    bounds = np.iinfo(x.dtype)
    return max(x.zero_point - bounds.min, bounds.max - x.zero_point)
