"""A model as plain values, free of the file format."""

from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np

_CALLEE_ROLES = {"IF": ("then", "else"), "WHILE": ("cond", "body"), "CALL_ONCE": ("init",)}


@dataclass(frozen=True, eq=False)
class Quantization:
    """real = scale * (stored - zero_point), with one pair a tensor or one for each index along `axis`."""

    scales: np.ndarray  # float32
    zero_points: np.ndarray  # int64, as many as there are scales
    axis: int = 0


@dataclass(frozen=True, eq=False)
class Part:
    """Those channels of a tensor in the file that are worth computing."""

    whole: "Tensor"
    kept: np.ndarray  # a bool for each index along the last axis


@dataclass(eq=False)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype  # int4 constants are unpacked to int8; resource handles are int32
    quantization: Quantization | None = None
    data: np.ndarray | None = None  # a constant's value, in `shape` and `dtype`
    variable: bool = False  # keeps its value between invocations
    dynamic_axes: tuple[int, ...] = ()  # those that the file's shape signature leaves open
    stored_as: str | None = None  # the file's type where `dtype` does not tell it: "INT4", "RESOURCE", ...
    part: Part | None = None

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def scale(self) -> float:
        """The first scale, or 0 when not quantised, as TFLM has it."""
        return float(self.quantization.scales[0]) if self.quantization else 0.0

    @property
    def zero_point(self) -> int:
        return int(self.quantization.zero_points[0]) if self.quantization else 0


@dataclass(eq=False)
class Operator:
    kind: str  # the builtin's name, as in "CONV_2D", or a custom operator's code
    inputs: tuple[Tensor | None, ...]  # None stands for an optional input that is left out
    outputs: tuple[Tensor, ...]
    options: dict[str, Any] = field(default_factory=dict)  # by the schema's field names; enums by name
    index: int = 0  # its place in the file's subgraph, for messages
    intermediates: tuple[Tensor, ...] = ()
    subgraph: int = 0  # which one that is, for reports. Simplifying fills it in

    @property
    def callees(self) -> tuple[int, ...]:
        """The indices of the subgraphs that it runs, in the order in which TFLM plans them."""
        return tuple(self.options[f"{role}_subgraph_index"] for role in _CALLEE_ROLES.get(self.kind, ()))


@dataclass(eq=False)
class Subgraph:
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    operators: list[Operator]  # in an order in which they can run
    tensors: tuple[Tensor, ...] = ()  # as the file lists them

    def with_tensors(self, others: dict[Tensor, Tensor]) -> "Subgraph":
        """A copy in which those stand for their keys."""

        def own(tensors: tuple) -> tuple:
            return tuple(others.get(tensor, tensor) for tensor in tensors)

        operators = [replace(op, inputs=own(op.inputs), outputs=own(op.outputs)) for op in self.operators]
        return Subgraph(own(self.inputs), own(self.outputs), operators, own(self.tensors))


@dataclass(eq=False)
class Model:
    name: str  # the file's name, for messages
    subgraphs: list[Subgraph]
    metadata: dict[str, bytes] = field(default_factory=dict)
    file: memoryview | None = None  # what it was read from, for the reference to read for itself

    @property
    def main(self) -> Subgraph:
        return self.subgraphs[0]
