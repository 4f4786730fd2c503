"""Compact tensor records, packed in constant bytes: the inputs', then the outputs'."""

import struct

# A record: the tensor's offset in the head and its bytes; where its details are; its type, rank and flags;
# and for an output that lies under an input, and so is whole only while that has its stamp, the stamp's offset.
RECORD = "<IIIBBHI"
RECORD_BYTES = 20

# Its details: scale, zero point and the length of its name; then a uint32 for each dim; then the name.
DETAILS = "<fiI"
DETAILS_BYTES = 12

# Flags of an input.
OVERWRITTEN = 1  # by inference
FED = 2  # by rows, so that it is never whole in the arena

# By type number: the name, and the `struct` code.
TYPES = (
    ("int8", "b"),
    ("uint8", "B"),
    ("int16", "h"),
    ("uint16", "H"),
    ("int32", "i"),
    ("uint32", "I"),
    ("int64", "q"),
    ("uint64", "Q"),
    ("float32", "f"),
    ("bool", "B"),
)


def type_size(type_number: int) -> int:
    return struct.calcsize("<" + TYPES[type_number][1])


def read_record(records: bytes, index: int) -> tuple:
    return struct.unpack_from(RECORD, records, index * RECORD_BYTES)


def describe(records: bytes, index: int) -> dict:
    """The full view of a tensor."""
    _, nbytes, at, type_number, rank, _, _ = read_record(records, index)
    scale, zero_point, name_bytes = struct.unpack_from(DETAILS, records, at)
    name_at = at + DETAILS_BYTES + 4 * rank
    return {
        "name": str(records[name_at : name_at + name_bytes], "utf-8"),
        "shape": struct.unpack_from(f"<{rank}I", records, at + DETAILS_BYTES),
        "size": nbytes // type_size(type_number),
        "dtype": TYPES[type_number][0],
        "type_number": type_number,
        "scale": scale,
        "zero_point": zero_point,
    }
