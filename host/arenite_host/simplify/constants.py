"""Works out on the host all that does not depend on the model's input."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from arenite_host.model.graph import Operator, Subgraph, Tensor
from arenite_host.prepare.decode import DECODE, decoded
from arenite_host.prepare.evaluate import evaluate
from arenite_host.prepare.lowering import Unsupported

from .graphs import touches_state

# Kernels run as plain Python here, so larger results are left to the board.
_MOST_EVALUATED_ELEMENTS = 1 << 16
# So is all that follows this much work, in elements that numpy handles. One in Python counts for many.
_MOST_WORK = 1 << 28
_PYTHON_WORK = 256


def real_values(x: Any) -> np.ndarray:
    if not x.quantization:  # float16
        return x.data
    shape = [-1 if axis == x.quantization.axis else 1 for axis in range(len(x.shape))]
    zero_points, scales = (
        v.reshape(shape) if v.size > 1 else v[0] for v in (x.quantization.zero_points, x.quantization.scales)
    )
    return (x.data - zero_points) * scales.astype(float)


def _range(start: Any, stop: Any, step: Any) -> np.ndarray:
    if not 0 <= (stop.data.item() - start.data.item()) / step.data.item() <= _MOST_EVALUATED_ELEMENTS:
        raise ValueError("the range is too long")
    return np.arange(start.data.item(), stop.data.item(), step.data.item())


_OF_SHAPES: dict[str, Callable[..., Any]] = {"SHAPE": lambda x: x.shape, "RANK": lambda x: len(x.shape)}

# Those that boards lack, and those that converters apply to whole weight tensors.
_OF_CONSTANTS: dict[str, Callable[..., Any]] = {
    "BROADCAST_ARGS": lambda a, b: np.broadcast_shapes(tuple(a.data), tuple(b.data)),
    "RANGE": _range,
    "DEQUANTIZE": real_values,
    "TRANSPOSE": lambda x, order: x.data.transpose(order.data),
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), lambda x, *shape: x.data),
}


def fold_constants(subgraph: Subgraph) -> Subgraph:
    known: dict[Any, Tensor] = {}
    operators, work = [], 0
    for operator in subgraph.operators:
        operator = replace(operator, inputs=tuple(known.get(tensor, tensor) for tensor in operator.inputs))
        values = None if touches_state(operator) or work > _MOST_WORK else _values(operator)
        if values is None:
            operators.append(operator)
        else:
            elements = sum(
                x.size for x in (*operator.inputs, *operator.outputs) if x and operator.kind not in _OF_SHAPES
            )
            work += elements * (1 if operator.kind in _OF_CONSTANTS else _PYTHON_WORK)
            known |= {
                out: replace(out, data=np.asarray(value))
                for out, value in zip(operator.outputs, values, strict=True)
            }
    return replace(subgraph, operators=operators, outputs=tuple(known.get(x, x) for x in subgraph.outputs))


def _values(operator: Operator) -> list[np.ndarray] | None:
    """None leaves the operator to be prepared, which also reports whatever is wrong with it."""
    inputs = list(filter(None, operator.inputs))
    formula = _OF_SHAPES.get(operator.kind)
    if formula is None and (not inputs or any(tensor.data is None for tensor in inputs)):
        return None
    if formula := formula or _OF_CONSTANTS.get(operator.kind):
        try:
            (out,) = operator.outputs
            return [np.array(formula(*inputs)).astype(out.dtype).reshape(out.shape)]
        except (ValueError, TypeError, ArithmeticError):
            return None
    if operator.kind == DECODE:
        try:
            return decoded(operator)
        except Unsupported:
            return None
    if max(tensor.size for tensor in (*inputs, *operator.outputs)) > _MOST_EVALUATED_ELEMENTS:
        return None
    return evaluate(operator)
