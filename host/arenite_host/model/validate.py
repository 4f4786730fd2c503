"""What must hold for any graph, whatever its operators compute."""

from math import prod

import numpy as np

from arenite_host.errors import ModelError
from arenite_host.model import limits
from arenite_host.model.graph import Model, Operator, Subgraph, Tensor


def damaged(cause: str) -> ModelError:
    return ModelError(f"{cause}. The file is damaged: copy, download or convert it again.")


def validate(model: Model) -> None:
    if not model.subgraphs or not model.main.outputs:
        raise damaged("it has no outputs")
    for number, subgraph in enumerate(model.subgraphs):
        place = f" of subgraph {number}" if number else ""
        _check_order(subgraph, place)
        operands = (tensor for op in subgraph.operators for tensor in (*op.inputs, *op.outputs))
        used = {*subgraph.inputs, *operands, *subgraph.outputs}
        for index, tensor in enumerate(subgraph.tensors):
            holder = f"tensor {index}{place} ({tensor.name[:80]!r})"
            _check_shape(tensor, holder)
            if tensor in used:
                _check_quantization(tensor, holder)
        for operator in subgraph.operators:
            _check_call(model, operator, f"operator {operator.index}{place} ({operator.kind})")
    extents: dict[int, tuple[int, int]] = {}
    for number in range(len(model.subgraphs)):
        _measure_calls(model, number, (), extents)


def _check_order(subgraph: Subgraph, place: str) -> None:
    """Each tensor gets its value once, before it is read."""
    ready = {tensor for tensor in subgraph.tensors if tensor.data is not None or tensor.variable}

    def write(tensor: Tensor, writer: str) -> None:
        if tensor in ready and not tensor.variable:
            raise damaged(f"{writer} writes {tensor.name[:80]!r}, which already has a value")
        ready.add(tensor)

    def read(tensor: Tensor | None, reader: str) -> None:
        if tensor is not None and tensor not in ready:
            raise damaged(f"{reader} reads {tensor.name[:80]!r} before anything writes it")

    for tensor in subgraph.inputs:
        write(tensor, f"an input{place}")
    for operator in subgraph.operators:
        label = f"operator {operator.index}{place} ({operator.kind})"
        for operand in operator.inputs:
            read(operand, label)
        for tensor in operator.outputs:
            write(tensor, label)
    for tensor in subgraph.outputs:
        read(tensor, f"an output{place}")


def _check_shape(tensor: Tensor, holder: str) -> None:
    if min(tensor.shape, default=0) < 0:
        raise damaged(f"{holder} has the shape {tensor.shape}")
    limits.DIMENSION.check(max(tensor.shape, default=0), holder)
    # Loops over the other axes of an empty tensor take time all the same.
    limits.TENSOR_BYTES.check(prod(n or 1 for n in tensor.shape) * (tensor.dtype.itemsize or 1), holder)


def _check_quantization(tensor: Tensor, holder: str) -> None:
    if tensor.quantization is None or tensor.dtype.kind not in "iu":
        return
    scales, zero_points = tensor.quantization.scales, tensor.quantization.zero_points
    axis = tensor.quantization.axis
    if len(scales) > 1 and not (0 <= axis < len(tensor.shape) and tensor.shape[axis] == len(scales)):
        raise damaged(f"{holder} has {len(scales)} scales along axis {axis} of the shape {tensor.shape}")
    # Nothing divides by the scale of a dead channel's weights or of a bias, and it can underflow to 0.
    may_be_zero = tensor.data is not None or tensor.dtype.itemsize > 2
    sound = np.isfinite(scales) & (scales >= 0 if may_be_zero else scales > 0)
    if not sound.all():
        raise damaged(f"{holder} has the scale {scales[~sound][0]}, which is not a finite positive number")
    bounds = np.iinfo(tensor.dtype)
    outside = (zero_points < bounds.min) | (zero_points > bounds.max)
    if outside.any():
        raise damaged(f"{holder} has the zero point {zero_points[outside][0]}, outside {tensor.dtype}")


def _check_call(model: Model, operator: Operator, label: str) -> None:
    if not operator.callees:
        return
    inputs, outputs = len(operator.inputs), len(operator.outputs)
    if None in operator.inputs or (operator.kind == "WHILE" and inputs != outputs):
        raise damaged(f"{label} lacks an input or an output")
    signatures = {
        "IF": [(inputs - 1, outputs)] * 2,
        "WHILE": [(inputs, 1), (inputs, outputs)],
        "CALL_ONCE": [(0, 0)],
    }
    for number, signature in zip(operator.callees, signatures[operator.kind], strict=True):
        if not 0 <= number < len(model.subgraphs):
            raise damaged(f"{label} calls subgraph {number}, but there are {len(model.subgraphs)}")
        callee = model.subgraphs[number]
        if (len(callee.inputs), len(callee.outputs)) != signature:
            raise damaged(
                f"{label} needs {signature[0]} inputs and {signature[1]} outputs of subgraph {number}, "
                f"which has {len(callee.inputs)} and {len(callee.outputs)}"
            )


def _measure_calls(
    model: Model, number: int, callers: tuple[int, ...], extents: dict[int, tuple[int, int]]
) -> tuple[int, int]:
    """How deep a subgraph's calls nest, and how many operators it has with all of them written out."""
    if number in callers:
        raise ModelError(f"subgraph {number} calls itself. Write the recursion as a loop.")
    limits.NESTING.check(len(callers))
    if number not in extents:
        operators = model.subgraphs[number].operators
        calls = [
            _measure_calls(model, callee, (*callers, number), extents)
            for operator in operators
            for callee in operator.callees
        ]
        depth = max((depth + 1 for depth, _ in calls), default=0)
        count = len(operators) + sum(count for _, count in calls)
        limits.NESTING.check(depth)
        limits.OPERATORS.check(count, "with its calls written out, it")
        extents[number] = depth, count
    return extents[number]
