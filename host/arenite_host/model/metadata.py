"""Changes one metadata entry of a `.tflite` file, and leaves all else as it is.

A flatbuffer's references point forwards, so a new root table can go in front of the old file and refer
to what is in it. That keeps what a graph does not hold, such as signatures, versions and appended files.
"""

import struct

import flatbuffers
from ai_edge_litert import schema_py_generated as fb

from arenite_host.model import limits
from arenite_host.model.options import DECODING_ERRORS
from arenite_host.model.source import IDENTIFIER
from arenite_host.model.validate import damaged
from arenite_host.model.writer import AlignedBuffer, pack_aligned

# The old file moves by a multiple of this, so that whatever was aligned stays so.
_SHIFT_UNIT = 64

# Places of fields in the schema's tables. In Model, all but the version are references.
_MODEL_FIELDS = len(vars(fb.ModelT()))
_MODEL_BUFFERS, _MODEL_METADATA = 4, 6
_BUFFER_OFFSET = 1
_OPERATOR_LARGE_OPTIONS_OFFSET = 9


def with_metadata(data: bytes, name: str, value: bytes | None) -> bytes:
    """A model that `read_model` accepts, with that entry set, or removed if `value` is None."""
    try:
        return _with_new_root(data, name, value)
    except DECODING_ERRORS:
        raise damaged("its list of buffers or its root table makes no sense") from None


def _with_new_root(data: bytes, name: str, value: bytes | None) -> bytes:
    root = fb.Model.GetRootAs(data)
    limits.BUFFERS.check(root.BuffersLength())
    builder = flatbuffers.Builder(len(data) + 4096)
    # The builder counts positions back from the end, and a vector's bytes follow its 4-byte length.
    old_start = pack_aligned(builder, data, _SHIFT_UNIT) - 4

    old_buffers = [root.Buffers(i) for i in range(root.BuffersLength())]
    old_entries = [root.Metadata(i) for i in range(root.MetadataLength())]
    buffers = [old_start - old._tab.Pos for old in old_buffers] or [AlignedBuffer(b"").Pack(builder)]
    entries = [old_start - old._tab.Pos for old in old_entries if old.Name() != name.encode()]
    if value is not None:
        entries.append(fb.MetadataT(name, len(buffers)).Pack(builder))
        buffers.append(AlignedBuffer(value).Pack(builder))

    fields = {
        field: old_start - root._tab.Indirect(position)
        for field in range(1, _MODEL_FIELDS)
        if (position := _position(root._tab, field))
    }
    fields[_MODEL_BUFFERS] = _vector_of_tables(builder, buffers)
    fields[_MODEL_METADATA] = _vector_of_tables(builder, entries)
    fb.ModelStart(builder)
    fb.ModelAddVersion(builder, root.Version())
    for field, target in fields.items():
        builder.PrependUOffsetTRelativeSlot(field, target, 0)
    builder.Finish(fb.ModelEnd(builder), IDENTIFIER)

    output = builder.Output()
    shift = len(output) - old_start
    for position in _file_offset_positions(root, old_buffers):
        (offset,) = struct.unpack_from("<Q", data, position)
        if offset > 1:
            struct.pack_into("<Q", output, shift + position, shift + offset)
    return bytes(output[: shift + len(data)])  # without padding, since an appended zip is read from the end


def _file_offset_positions(root: fb.Model, buffers: list[fb.Buffer]) -> list[int]:
    """Where the fields are that count from the start of the file, and so do not move with it."""
    positions = [_position(buffer._tab, _BUFFER_OFFSET) for buffer in buffers]
    for subgraph in map(root.Subgraphs, range(root.SubgraphsLength())):
        operators = map(subgraph.Operators, range(subgraph.OperatorsLength()))
        positions += [_position(operator._tab, _OPERATOR_LARGE_OPTIONS_OFFSET) for operator in operators]
    return [position for position in positions if position]


def _position(table: flatbuffers.table.Table, field: int) -> int:
    """Of a field in the file, or 0 if it is absent."""
    offset = table.Offset(4 + 2 * field)
    return offset and table.Pos + offset


def _vector_of_tables(builder: flatbuffers.Builder, tables: list[int]) -> int:
    builder.StartVector(4, len(tables), 4)
    for table in reversed(tables):
        builder.PrependUOffsetTRelative(table)
    return builder.EndVector()
