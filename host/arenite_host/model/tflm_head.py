"""What TFLM puts in the head of its arena, for how long, and where it puts what a plan leaves open.

Scratch sizes are those of TFLM's reference kernels on a 64-bit host.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arenite.layout import align_up
from arenite_host.memory.problem import Piece
from arenite_host.model.graph import Model, Operator, Tensor
from arenite_host.model.schema import OPAQUE, OPERATOR_CODES

ALIGNMENT = 16
AT_RUN_TIME = -1  # as an offset: TFLM chooses
NEVER = -1  # as a step: TFLM finds room even for tensors that nothing uses

_INT_BYTES, _POINTER_BYTES = 4, 8

# TFLM works out their output's shape while loading, and it may exceed one that the file leaves open.
_RESIZING_KINDS = {
    "BATCH_MATMUL",
    "DEPTH_TO_SPACE",
    "EMBEDDING_LOOKUP",
    "GATHER",
    "GATHER_ND",
    "L2_POOL_2D",
    "SPACE_TO_DEPTH",
}


@dataclass(frozen=True)
class Demand:
    """Sizes are rounded up as TFLM rounds them."""

    tensors: list[Piece]  # one for every tensor of every subgraph, empty if it lives elsewhere
    scratch: list[Piece]  # in the order in which kernels ask for it
    complete: bool  # False if an unknown operator, type or shape may need more


def all_tensors(model: Model) -> list[Tensor]:
    return [tensor for subgraph in model.subgraphs for tensor in subgraph.tensors]


def demand(model: Model) -> Demand:
    spans = _lifetimes(model)

    def piece(owner: Tensor | Operator, size: int) -> Piece:
        return Piece(0, align_up(size, ALIGNMENT), *spans.get(owner, (NEVER, NEVER)))

    tensors = all_tensors(model)
    requests = {op: _scratch_bytes(op) for subgraph in model.subgraphs for op in subgraph.operators}
    resized = [t for op in requests if op.kind in _RESIZING_KINDS for t in op.outputs]
    sizes_known = all(t.dtype != OPAQUE for t in tensors) and not any(t.dynamic_axes for t in resized)
    # VAR_HANDLE points its output at the kernel's own data.
    handles = {tensor for op in requests if op.kind == "VAR_HANDLE" for tensor in op.outputs}
    return Demand(
        [
            piece(t, t.nbytes if t.data is None and not t.variable and t not in handles else 0)
            for t in tensors
        ],
        [piece(op, size) for op, sizes in requests.items() for size in sizes or ()],
        sizes_known and None not in requests.values(),
    )


def head_size(needs: Demand, offsets: Sequence[int]) -> int:
    """The head once TFLM has put the scratch, and each tensor without an offset, in the lowest gap."""
    pieces = needs.tensors + needs.scratch
    size, first, last = np.array([(p.size, p.first, p.last) for p in pieces], np.int64).reshape(-1, 3).T
    start = np.array([*offsets] + [AT_RUN_TIME] * len(needs.scratch), np.int64)
    placed = (start != AT_RUN_TIME) & (size > 0)
    # The largest go first, and among equals the last.
    for index in np.argsort(size, kind="stable")[::-1]:
        if size[index] and not placed[index]:
            rivals = np.flatnonzero(placed & (first <= last[index]) & (last >= first[index]))
            rivals = rivals[np.argsort(start[rivals])]
            floors = np.maximum.accumulate(np.append(0, start[rivals] + size[rivals]))
            fits = np.append(start[rivals] - floors[:-1] >= size[index], True)
            start[index], placed[index] = floors[fits.argmax()], True
    return int((start + size)[placed].max(initial=0))


def _lifetimes(model: Model) -> dict[Tensor | Operator, tuple[int, int]]:
    """The first and last step of each tensor and operator, with callees on their caller's timeline."""
    spans: dict[Tensor | Operator, tuple[int, int]] = {}
    step = 0

    def touch(*owners: Tensor | Operator | None) -> None:
        for owner in owners:
            if owner is not None:
                spans[owner] = spans.get(owner, (step, step))[0], step

    def walk(number: int) -> None:
        nonlocal step
        subgraph = model.subgraphs[number]
        touch(*subgraph.inputs)
        for operator in subgraph.operators:
            step += 1
            touch(operator, *operator.outputs)
            for callee in operator.callees:
                step += 1
                walk(callee)
            touch(operator, *operator.inputs, *operator.outputs)
        touch(*subgraph.outputs)

    walk(0)
    return spans


def _scratch_bytes(operator: Operator) -> list[int] | None:
    """The buffers that the operator's kernel asks for, or None if that cannot be told."""
    try:
        sizes = _requests(operator.kind, operator.inputs, operator.outputs, operator.options)
    except (LookupError, AttributeError, TypeError, ZeroDivisionError):
        return None  # its operands or options are not those of its kind
    sound = sizes is not None and all(isinstance(size, int) and 0 <= size < 1 << 31 for size in sizes)
    return sizes if sound else None


def _requests(kind: str, inputs: Sequence, outputs: Sequence[Tensor], options: dict) -> list[int] | None:
    match kind:
        case "CONV_2D" | "DEPTHWISE_CONV_2D" | "FULLY_CONNECTED":
            return [inputs[1].size] if inputs[1].stored_as == "INT4" else []
        case "TRANSPOSE_CONV" if outputs[0].dtype.kind == "i":
            bias = inputs[3] if len(inputs) > 3 else None
            widened = [8 * bias.size] if bias and bias.dtype == np.int16 else []
            return [*widened, 4 * outputs[0].nbytes]  # sums of int32 for int8, of int64 for int16
        case "MEAN" | "SUM" | "REDUCE_MAX" | "REDUCE_MIN" | "REDUCE_ALL":
            sums = [4 * outputs[0].size] if kind in ("MEAN", "SUM") and inputs[0].dtype.itemsize <= 2 else []
            return [*sums, _INT_BYTES * len(inputs[0].shape), _INT_BYTES * inputs[1].size]
        case "ADD_N":
            return [_POINTER_BYTES * len(inputs)]
        case "MIRROR_PAD":
            return [_INT_BYTES * len(inputs[0].shape)] * 2
        case "SVDF":
            filters = 4 * inputs[0].shape[0] * inputs[1].shape[0]
            return [filters, filters // options["rank"]] if inputs[0].dtype == np.int8 else [filters]
        case "UNIDIRECTIONAL_SEQUENCE_LSTM":
            return [inputs[19].nbytes] * 4  # a gate is as large as the cell state
        case "SignalRfft":
            return [inputs[0].dtype.itemsize * int(options["fft_length"])]
        case "TFLite_Detection_PostProcess":
            boxes, kept = inputs[0].shape[1], int(options["max_detections"])
            classes = max(int(options["num_classes"]), kept)
            words = [4, inputs[1].shape[2], 1, 1, kept, kept, 1, kept, classes, min(boxes, kept)]
            return [boxes, *(4 * count * boxes for count in words)]
    known = kind in OPERATOR_CODES or kind.startswith("Signal") or kind == "CIRCULAR_BUFFER"
    return [] if known else None
