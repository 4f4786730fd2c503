"""Packs the compact records of a model's inputs and outputs."""

import struct

from arenite.records import DETAILS, FED, OVERWRITTEN, RECORD, RECORD_BYTES, TYPES
from arenite_host.memory.plan import MemoryPlan
from arenite_host.prepare.steps import reads

_TYPE_NUMBERS = {name: number for number, (name, _) in enumerate(TYPES)}
_LONGEST_NAME = 100  # characters; converters join the names of all the layers that they fuse


def pack_records(plan: MemoryPlan) -> bytes:
    pieces, program = plan.pieces, plan.pieces.program
    flags = [
        OVERWRITTEN if x in pieces.overwritten else 0 if x in pieces.kept else FED for x in program.inputs
    ]
    flags += [0] * len(program.outputs)
    records, details = b"", b""
    for tensor, own_flags in zip((*program.inputs, *program.outputs), flags, strict=True):
        place = 0 if own_flags & FED else plan.offset(reads(tensor)), tensor.nbytes
        details_at = len(flags) * RECORD_BYTES + len(details)
        rank, name = len(tensor.shape), tensor.name[:_LONGEST_NAME].encode(errors="replace")
        records += struct.pack(RECORD, *place, details_at, _TYPE_NUMBERS[tensor.dtype.name], rank, own_flags)
        details += struct.pack(DETAILS, tensor.scale, tensor.zero_point, len(name))
        details += struct.pack(f"<{rank}I", *tensor.shape) + name
    return records + details
