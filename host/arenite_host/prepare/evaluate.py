"""Runs an operator with constant inputs on the host, through its own steps and kernels."""

from typing import Any

import numpy as np

from arenite.kernels.language import I32
from arenite.kernels.rows import Rows
from arenite_host.model.graph import Model, Operator, Subgraph, Tensor
from arenite_host.options import Options
from arenite_host.targets import find_target

from .lowering import OPERATORS, Lowering
from .steps import Region, RowList, Varying
from .types import pointer_type

# Their work grows faster than their size, and plain Python takes microseconds for each term.
_LAYERS_WITH_WEIGHTS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL")
_SLOW = (*_LAYERS_WITH_WEIGHTS, "AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D", "TOPK_V2")


def evaluate(operator: Operator) -> list[np.ndarray] | None:
    """Its outputs, or None if it cannot run, stops with a fault, keeps state or is too much work."""
    if operator.kind in _SLOW or operator.kind not in OPERATORS:
        return None
    alone = Model("", [Subgraph((), operator.outputs, [operator])])
    context = Lowering(alone, find_target("portable"), Options())
    context.lower([operator])
    steps = [step for layer in context.layers for step in layer.steps]
    if context.problems or any(region.tensor.variable for step in steps for region in step.regions):
        return None
    memory: dict[Tensor, memoryview] = {}

    def bytes_of(tensor: Tensor) -> memoryview:
        home, offset = context.home(tensor)
        if home not in memory:
            memory[home] = memoryview(bytearray(home.nbytes) if home.data is None else home.data.tobytes())
        return memory[home][offset : offset + tensor.nbytes]

    def argument(value: Any) -> Any:
        if isinstance(value, Region):
            return pointer_type(value.tensor.dtype)(bytes_of(value.tensor), value.start)
        if isinstance(value, RowList):
            offsets = np.array([row.start if row else -1 for row in value.rows], "<i4")
            base = pointer_type(value.tensor.dtype)(bytes_of(value.tensor))
            return Rows(base, I32(memoryview(offsets.tobytes())), argument(value.border))
        if isinstance(value, Varying):
            return value.value
        return tuple(map(argument, value)) if type(value) is tuple else value

    for step in steps:
        if step.kernel is None or step.kernel(*argument(step.arguments)):
            return None
    return [np.frombuffer(bytes_of(out), out.dtype).reshape(out.shape) for out in operator.outputs]
