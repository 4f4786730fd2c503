"""Packs the compact records of a model's inputs and outputs."""

import struct

from arenite.layout import STAMP
from arenite.records import DETAILS, FED, OVERWRITTEN, RECORD, RECORD_BYTES, TYPES
from arenite_host.memory.plan import MemoryPlan
from arenite_host.model.graph import Tensor
from arenite_host.prepare.steps import reads

_TYPE_NUMBERS = {name: number for number, (name, _) in enumerate(TYPES)}
_LONGEST_NAME = 100  # characters; converters join the names of all the layers that they fuse


def pack_records(plan: MemoryPlan, names: list[str]) -> bytes:
    """`names` are the inputs' and then the outputs'."""
    pieces, program = plan.pieces, plan.pieces.program
    flags = [
        OVERWRITTEN if x in pieces.overwritten else 0 if x in pieces.kept else FED for x in program.inputs
    ]
    flags += [0] * len(program.outputs)
    records, details = b"", b""
    for tensor, text, own_flags in zip((*program.inputs, *program.outputs), names, flags, strict=True):
        place = 0 if own_flags & FED else plan.offset(reads(tensor)), tensor.nbytes
        details_at = len(flags) * RECORD_BYTES + len(details)
        rank, name = len(tensor.shape), text[:_LONGEST_NAME].encode(errors="replace")
        stamp_at = 0 if tensor in program.inputs else _stamp_over(tensor, plan)
        type_number = _TYPE_NUMBERS[tensor.dtype.name]
        records += struct.pack(RECORD, *place, details_at, type_number, rank, own_flags, stamp_at)
        details += struct.pack(DETAILS, tensor.scale, tensor.zero_point, len(name))
        details += struct.pack(f"<{rank}I", *tensor.shape) + name
    return records + details


def _stamp_over(output: Tensor, plan: MemoryPlan) -> int:
    """Where the stamp is of the input that the output lies under, or 0. A plan allows only one such input."""
    start = plan.offset(reads(output))
    for x in plan.pieces.overwritten:
        at = plan.offset(reads(x))
        if max(at, start) < min(at + x.nbytes, start + output.nbytes):
            return at + x.nbytes - len(STAMP)
    return 0
