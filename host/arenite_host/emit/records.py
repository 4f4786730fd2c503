"""Packs the compact records of a model's inputs and outputs."""

import struct

from arenite import layout
from arenite_host.memory.plan import MemoryPlan
from arenite_host.prepare.steps import reads

_TYPE_NUMBERS = {name: number for number, (name, _) in enumerate(layout.TYPES)}
_LONGEST_NAME = 100  # characters; converters join the names of all the layers that they fuse


def pack_records(plan: MemoryPlan) -> bytes:
    pieces, program = plan.pieces, plan.pieces.program
    flags = [
        layout.FED if x not in pieces.filled else 0 if x in pieces.kept else layout.OVERWRITTEN
        for x in program.inputs
    ] + [0] * len(program.outputs)
    records, details = b"", b""
    for tensor, own_flags in zip((*program.inputs, *program.outputs), flags, strict=True):
        offset = 0 if own_flags & layout.FED else plan.offset(reads(tensor))
        details_at = len(flags) * layout.RECORD_BYTES + len(details)
        rank, name = len(tensor.shape), tensor.name[:_LONGEST_NAME].encode(errors="replace")
        records += struct.pack(
            layout.RECORD, offset, details_at, _TYPE_NUMBERS[tensor.dtype.name], rank, own_flags
        )
        details += struct.pack(f"<{rank}I", *tensor.shape)
        details += struct.pack(layout.DETAILS, tensor.scale, tensor.zero_point, len(name)) + name
    return records + details
