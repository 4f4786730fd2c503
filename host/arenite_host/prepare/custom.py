"""Checks for custom operators, whose options follow no schema."""

import math
from typing import Any

from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require, signature, unsupported_types

_LARGEST_INT = 2**31 - 1


def typed_operands(operator: Operator, inputs: str, outputs: str) -> list[Tensor]:
    """The inputs and then the outputs, which have the listed types and are not empty."""
    tensors = operands(operator, len(inputs.split()), len(outputs.split()))
    if signature(*tensors) != f"{inputs} {outputs}":
        raise unsupported_types(*tensors)
    require(all(tensor.size for tensor in tensors), "one of its tensors is empty")
    return tensors


def whole_option(
    operator: Operator, name: str, low: int = 0, high: int = _LARGEST_INT, default: int | None = None
) -> int:
    value: Any = operator.options.get(name, default)
    require(
        isinstance(value, int) and low <= value <= high, f"its {name} is no whole number from {low} to {high}"
    )
    return int(value)


def real_option(operator: Operator, name: str) -> float:
    value = operator.options.get(name, math.nan)
    require(isinstance(value, int | float) and abs(value) < 1e38, f"its {name} is no finite number")
    return float(value)
