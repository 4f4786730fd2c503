"""Moves padding and dilation that other operators spell out into the convolutions themselves."""

from dataclasses import replace
from typing import Any

import numpy as np

from arenite_host.model.graph import Operator, Subgraph, Tensor

from .graphs import RESHAPES, producers, same_quantization

_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")


def _constants(operator: Operator, *shapes: tuple[int, ...]) -> list[Any] | None:
    """The values of the inputs after the first, if those are exactly constants of these shapes."""
    rest = operator.inputs[1:]
    found = [
        tensor and tensor.data is not None and tensor.dtype.kind == "i" and tensor.shape for tensor in rest
    ]
    if found != list(shapes) or operator.inputs[0] is None or len(operator.outputs) != 1:
        return None
    return [tensor.data.astype(np.int64) for tensor in rest]  # type: ignore[union-attr]


def _is_valid_convolution(operator: Operator | None) -> bool:
    if operator is None or operator.kind not in _CONVOLUTIONS or len(operator.outputs) != 1:
        return False
    return operator.options["padding"] == "VALID" and bool(operator.inputs) and operator.inputs[0] is not None


def fold_pads(subgraph: Subgraph) -> Subgraph:
    """A convolution pads with its input's zero point, as PAD does."""
    made_by = producers(subgraph)

    def folded(operator: Operator) -> Operator:
        pad = made_by.get(operator.inputs[0]) if _is_valid_convolution(operator) else None
        if pad is None or pad.kind != "PAD" or not (values := _constants(pad, (4, 2))):
            return operator
        amounts, source = values[0], pad.inputs[0]
        assert source
        plain = same_quantization(source, pad.outputs[0]) and not source.variable
        if not plain or amounts[[0, 3]].any() or amounts.min() < 0 or amounts.max() >= 1 << 16:
            return operator
        options = operator.options | {"padding": amounts[1:3].tolist()}
        return replace(operator, inputs=(source, *operator.inputs[1:]), options=options)

    return replace(subgraph, operators=[folded(operator) for operator in subgraph.operators])


def merge_dilations(subgraph: Subgraph) -> Subgraph:
    """TensorFlow writes a dilated convolution as SPACE_TO_BATCH_ND, a plain one, and BATCH_TO_SPACE_ND."""
    made_by = producers(subgraph)
    operators = []
    for operator in subgraph.operators:
        merged = _dilated(operator, made_by) if operator.kind == "BATCH_TO_SPACE_ND" else None
        operators += merged or [operator]
    return replace(subgraph, operators=operators)


def _dilated(to_space: Operator, made_by: dict[Tensor | None, Operator]) -> list[Operator] | None:
    def before(operator: Operator) -> Operator | None:
        """Conv1D goes through an axis of length one and back."""
        earlier = made_by.get(operator.inputs[0]) if operator.inputs else None
        return before(earlier) if earlier and earlier.kind in RESHAPES else earlier

    convolution = before(to_space)
    to_batch = before(convolution) if convolution and _is_valid_convolution(convolution) else None
    if not convolution or not to_batch or to_batch.kind != "SPACE_TO_BATCH_ND" or not to_batch.outputs:
        return None
    axes = len(to_batch.outputs[0].shape) - 2
    spreading, gathering = (_constants(operator, (axes,), (axes, 2)) for operator in (to_batch, to_space))
    options = convolution.options
    plain = [
        options[name] for name in ("stride_h", "stride_w", "dilation_h_factor", "dilation_w_factor")
    ] == [1] * 4
    if (
        axes not in (1, 2)
        or not plain
        or not spreading
        or not gathering
        or (spreading[0] != gathering[0]).any()
    ):
        return None
    source, spread, result, out = (
        to_batch.inputs[0],
        convolution.inputs[0],
        convolution.outputs[0],
        to_space.outputs[0],
    )
    assert source and spread and to_space.inputs[0]

    def as_image(shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape if axes == 2 else (*shape[:1], 1, *shape[1:])

    padding = spreading[1] - gathering[1]
    same_shapes = (as_image(to_batch.outputs[0].shape), as_image(to_space.inputs[0].shape)) == (
        spread.shape,
        result.shape,
    )
    same_values = same_quantization(source, spread) and same_quantization(result, out) and not source.variable
    if not same_shapes or not same_values or padding.min() < 0 or padding.max() >= 1 << 16:
        return None
    height, width = ([1, *spreading[0].tolist()])[-2:]
    options = options | {
        "dilation_h_factor": height,
        "dilation_w_factor": width,
        "padding": [[0, 0], *padding.tolist()][-2:],
    }
    image, made = (
        replace(source, shape=as_image(source.shape), data=None),
        replace(out, shape=as_image(out.shape)),
    )
    return [
        Operator("RESHAPE", (source,), (image,), index=to_batch.index),
        replace(convolution, inputs=(image, *convolution.inputs[1:]), outputs=(made,), options=options),
        Operator("RESHAPE", (made,), (out,), index=to_space.index),
    ]
