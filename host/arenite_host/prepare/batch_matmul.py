"""BATCH_MATMUL."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from arenite_host.model.graph import Operator

from .checks import operands, require, require_shape
from .convolution import dense
from .hybrid import with_input
from .lowering import Lowering, prepares
from .matrices import matrix_product
from .steps import Step
from .weighted import weighted


@prepares("BATCH_MATMUL", types="int8 int16 float32")
def batch_matmul(operator: Operator, context: Lowering) -> Iterator[Step]:
    a, b, out = operands(operator, 2)
    require(len(operator.inputs) == 2, "it needs 2 inputs")
    require(all(len(x.shape) >= 2 and x.size for x in (a, b)), "an operand is not a batch of matrices")
    by_depth = bool(operator.options.get("adj_x")), not operator.options.get("adj_y")
    left, right = (
        (*x.shape[:-2], *x.shape[:-3:-1]) if swapped else x.shape
        for x, swapped in zip((a, b), by_depth, strict=True)
    )
    require(left[-1] == right[-1], "its operands differ in depth")
    pairs = zip_longest(left[-3::-1], right[-3::-1], fillvalue=1)
    require(all(1 in pair or pair[0] == pair[1] for pair in pairs), "its batches do not broadcast")
    require_shape(out, (*np.broadcast_shapes(left[:-2], right[:-2]), left[-2], right[-2]))
    if b.data is None or by_depth[0] or b.size != right[-2] * right[-1]:
        return matrix_product(operator, (left, right), by_depth, context)
    matrix = b.data.reshape(b.shape[-2:])
    layer = weighted(operator, matrix.T if by_depth[1] else matrix)
    return with_input(layer, a, operator, lambda layer, x: dense(layer, x, out, context))
