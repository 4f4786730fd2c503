"""Checks of an operator's tensors. Native code checks nothing, so these stand before every kernel."""

from collections.abc import Sequence

import numpy as np

from arenite_host.model.graph import Operator, Tensor

from .lowering import Unsupported


def require(condition: object, fault: str) -> None:
    """For what no converter produces."""
    if not condition:
        raise Unsupported(f"is malformed: {fault}. Convert the model again.")


def operands(operator: Operator, count: int, outputs: int = 1) -> list[Tensor]:
    """The first `count` inputs, which must be there, and then the outputs."""
    present = [tensor for tensor in operator.inputs[:count] if tensor is not None]
    require(len(present) == count, f"it needs {count} inputs")
    require(len(operator.outputs) == outputs, f"it needs {outputs} outputs")
    return [*present, *operator.outputs]


def optional(operator: Operator, index: int) -> Tensor | None:
    return operator.inputs[index] if index < len(operator.inputs) else None


def value_of(tensor: Tensor, role: str) -> np.ndarray:
    if tensor.data is None:
        raise Unsupported(
            f"computes its {role} at run time. Export the model with fixed shapes and frozen weights."
        )
    return tensor.data


def require_shape(tensor: Tensor, shape: Sequence[int], role: str = "output") -> None:
    require(tensor.shape == tuple(shape), f"its {role} has the shape {list(tensor.shape)}, not {list(shape)}")


def require_quantized(*tensors: Tensor) -> None:
    for tensor in tensors:
        require(tensor.scale > 0, f"{tensor.name!r} has no scale")
        bounds = np.iinfo(tensor.dtype)
        require(
            bounds.min <= tensor.zero_point <= bounds.max, f"{tensor.name!r} has a zero point out of range"
        )


def signature(*tensors: Tensor) -> str:
    """Their types, as in "int8 int8 float32"."""
    return " ".join(tensor.dtype.name for tensor in tensors)


def unsupported_types(*tensors: Tensor) -> Unsupported:
    return Unsupported(
        f"does not run on the types {signature(*tensors)}. Convert the model to float32 or to full int8."
    )
