"""CONV_3D as a sum of ordinary convolutions: one for each plane of its filter, with the frames as a batch."""

from dataclasses import replace

import numpy as np

from arenite_host.model.graph import Operator, Subgraph, Tensor

REWRITTEN_OPERATORS = {"CONV_3D": "float32"}

_MOST_PLANES = 32


def split_volumes(subgraph: Subgraph) -> Subgraph:
    parts = (
        (operator.kind == "CONV_3D" and _by_planes(operator)) or [operator] for operator in subgraph.operators
    )
    return replace(subgraph, operators=[operator for own in parts for operator in own])


def _by_planes(operator: Operator) -> list[Operator] | None:
    """None for what no converter makes. The operators that it gives check the rest."""
    x, filters, bias = (*operator.inputs, None, None, None)[:3]
    if not x or not filters or filters.data is None or len(operator.outputs) != 1:
        return None
    (out,) = operator.outputs
    options = dict(operator.options)
    stride, dilation = options.pop("stride_d"), options.pop("dilation_d_factor")
    if any(len(t.shape) != 5 or not t.size or t.dtype != np.float32 for t in (x, filters, out)):
        return None
    planes, frames = filters.shape[0], out.shape[1]
    reach = (frames - 1) * stride + (planes - 1) * dilation + 1
    if (
        min(stride, dilation) < 1
        or planes > _MOST_PLANES
        or reach > x.shape[1] + (planes - 1) * dilation
        or reach >= 1 << 16
    ):
        return None
    made: list[Operator] = []

    def emit(kind: str, inputs: list, shape: tuple[int, ...], **settings: object) -> Tensor:
        operands = (_constant(np.array(t, np.int32)) if isinstance(t, list) else t for t in inputs)
        result = Tensor(out.name, shape, out.dtype)
        made.append(Operator(kind, tuple(operands), (result,), settings, operator.index))
        return result

    if options["padding"] == "SAME" and (extra := reach - x.shape[1]) > 0:
        margins = [[0, 0], [extra // 2, extra - extra // 2], *[[0, 0]] * 3]
        x = emit("PAD", [x, margins], (x.shape[0], reach, *x.shape[2:]))
    images, results = ((t.shape[0] * frames, *t.shape[2:]) for t in (x, out))
    masks = dict.fromkeys(("ellipsis_mask", "new_axis_mask", "shrink_axis_mask", "offset"), 0)
    masks |= {"begin_mask": 1, "end_mask": 1}
    total = None
    for plane in range(planes):
        first, last = plane * dilation, plane == planes - 1
        bounds = [0, first], [0, first + (frames - 1) * stride + 1], [1, stride]
        chosen = emit("STRIDED_SLICE", [x, *bounds], (x.shape[0], frames, *x.shape[2:]), **masks)
        inputs = [emit("RESHAPE", [chosen], images), _constant(filters.data[plane].transpose(3, 0, 1, 2))]
        activation = {"fused_activation_function": options["fused_activation_function"] if last else "NONE"}
        own = options | (activation if planes == 1 else {"fused_activation_function": "NONE"})
        term = emit("CONV_2D", [*inputs, bias if last else None], results, **own)
        total = emit("ADD", [total, term], results, **activation) if total else term
    return [*made, Operator("RESHAPE", (total,), (out,), index=operator.index)]


def _constant(value: np.ndarray) -> Tensor:
    return Tensor("constant", value.shape, value.dtype, data=value)
