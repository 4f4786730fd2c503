"""Offline plans: the offsets that TFLM takes from a model's `OfflineMemoryAllocation` metadata.

The entry is int32s: a version, the number of subgraphs, n, and then an offset for each of the n tensors.
"""

from pathlib import Path

import numpy as np

from arenite_host.errors import ModelError
from arenite_host.memory.check import PlacementError, check_placement
from arenite_host.memory.placement import place
from arenite_host.memory.problem import Buffer, Piece
from arenite_host.model.graph import Model
from arenite_host.model.metadata import with_metadata
from arenite_host.model.reader import read_model
from arenite_host.model.source import model_bytes, model_name
from arenite_host.model.tflm_head import ALIGNMENT, AT_RUN_TIME, NEVER, Demand, all_tensors, demand, head_size

METADATA_NAME = "OfflineMemoryAllocation"
_VERSION = 1
_HEADER_WORDS = 3
_WORD = np.dtype("<i4")


def with_plan(source: Path | bytes, name: str | None = None) -> bytes:
    """The `.tflite` file with a plan under which TFLM's head is no larger, and all else unchanged.

    A plan that it already has is kept if it is sound and cannot be bettered.
    """
    name = name or model_name(source)
    data = bytes(model_bytes(source, name))
    model = read_model(data, name)
    if any(operator.kind == "ethos-u" for subgraph in model.subgraphs for operator in subgraph.operators):
        raise ModelError(
            f"{name}: its Ethos-U commands depend on the plan that Vela gave it. Use it as it is."
        )
    needs = demand(model)
    present = trusted_plan(model)
    candidates = [present or [AT_RUN_TIME] * len(needs.tensors)]  # the first wins a tie
    if needs.complete:  # else no layout can be shown to be as good as the one that it has
        candidates += [[AT_RUN_TIME] * len(needs.tensors), _place(needs, needs.scratch)]
        if needs.scratch:  # TFLM may find a gap for it anyway
            candidates.append(_place(needs, []))
    offsets = min(candidates, key=lambda offsets: head_size(needs, offsets))
    if offsets == present:
        return data
    if max(offsets) > np.iinfo(_WORD).max:
        raise ModelError(
            f"{name}: its tensors need over 2 GiB at once, too much for TFLM. Use a smaller model."
        )
    _check(model, offsets)
    words = np.array([_VERSION, len(model.subgraphs), len(offsets), *offsets], _WORD)
    try:
        return with_metadata(data, METADATA_NAME, words.tobytes())
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from None


def read_plan(model: Model) -> list[int] | None:
    """The offsets in the model's plan, or None if it has none. A faulty plan raises ModelError."""
    entry = model.metadata.get(METADATA_NAME)
    if entry is None:
        return None
    words = np.frombuffer(entry, _WORD, len(entry) // _WORD.itemsize)
    count = len(all_tensors(model))
    try:
        if len(words) > _HEADER_WORDS and words[2] != count:
            raise PlacementError(f"it is for {words[2]} tensors, but the model has {count}")
        if len(words) < _HEADER_WORDS + count:
            raise PlacementError(f"its {len(entry)} bytes are too few for {count} tensors")
        offsets = words[_HEADER_WORDS : _HEADER_WORDS + count].tolist()
        _check(model, offsets)
    except PlacementError as error:
        cause = str(error).replace("buffer", "tensor")
        raise ModelError(
            f"{model.name}: its offline memory plan is faulty: {cause}. Replace it with `arenite plan`."
        ) from None
    return offsets


def trusted_plan(model: Model) -> list[int] | None:
    """As `read_plan`, but a faulty plan counts as none."""
    try:
        return read_plan(model)
    except ModelError:
        return None


def head_bytes(model: Model) -> int:
    """The head that TFLM's reference kernels need, with the model's plan if that is sound.

    It leaves out the scratch of custom operators that are not TFLM's own.
    """
    needs = demand(model)
    return head_size(needs, trusted_plan(model) or [AT_RUN_TIME] * len(needs.tensors))


def _place(needs: Demand, scratch: list[Piece]) -> list[int]:
    """Offsets for the tensors that are used, leaving gaps for that scratch, which a plan cannot name."""
    used = [index for index, piece in enumerate(needs.tensors) if piece.size and piece.first != NEVER]
    pieces = [needs.tensors[index] for index in used] + [p for p in scratch if p.first != NEVER]
    offsets = dict(zip(used, place([Buffer((piece,), ALIGNMENT) for piece in pieces]), strict=False))
    return [offsets.get(index, AT_RUN_TIME) for index in range(len(needs.tensors))]


def _check(model: Model, offsets: list[int]) -> None:
    spans = demand(model).tensors
    end = max(span.last for span in spans)
    buffers, starts = [], []
    for tensor, span, offset in zip(all_tensors(model), spans, offsets, strict=True):
        in_head = span.size > 0 or tensor.variable
        planned = offset != AT_RUN_TIME and in_head and span.first != NEVER
        # A variable with an offset moves to the head, where it must outlast every step.
        first, last = (0, end) if tensor.variable else (span.first, span.last)
        piece = Piece(0, tensor.nbytes if planned else 0, first, last)
        buffers.append(Buffer((piece,), tensor.dtype.itemsize or 1))
        starts.append(offset if planned else 0)
    check_placement(buffers, starts)
