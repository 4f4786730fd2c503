"""Many seeded variants of an operator in one model, since compiling takes longer than running."""

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.errors import ModelError
from arenite_host.reference import TFLM
from support.builder import Builder
from support.matching import seeded_cases

ROWS = (1, 9, 7, 20)  # large enough to be cut into rows


def variants(make, dtypes, repeats=3, reference=TFLM, **fields):
    """A model with `make(net, pick, dtype)` for each of the types, some times over."""

    def model(net, pick):
        made = [make(net, pick, dtype) for dtype in dtypes.split() * repeats]
        if reference != TFLM:  # an operator that TFLM lacks
            made.append(net.op("TILE", [net.input((1,), "int32"), [2]], (2,)))
        return [x for outputs in made for x in (outputs if isinstance(outputs, tuple) else [outputs])]

    (case,) = seeded_cases(model, 1, reference=reference, **fields)
    case.label = make.__name__
    return case


def some_shape(pick, ranks=(1, 2, 3, 4), lengths=(1, 2, 3, 4, 5, 8)):
    return pick(ROWS, *[tuple(pick(*lengths) for _ in range(pick(*ranks)))] * 3)


def source(net, pick, shape, dtype, like=None):
    """A new input, which may pass through a layer that makes it by rows."""
    x = (
        net.input(shape, dtype)
        if like is None
        else net.input(shape, dtype, like.scale or None, like.zero_point)
    )
    can_pool = len(shape) == 4 and x.size and dtype in ("int8", "int16", "float32")
    return net.max_pool(x, (2, 1), 1, "SAME") if can_pool and pick(True, True, False) else x


def shape_after(function, *tensors):
    return np.shape(function(*(np.empty(x.shape, bool) for x in tensors)))


def assert_refused(make, message):
    net = Builder()
    outputs = make(net)
    with pytest.raises(ModelError, match=message):
        compile_model(net.build(*(outputs if isinstance(outputs, tuple) else [outputs])), "portable", "m")
