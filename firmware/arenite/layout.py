"""The format of a compiled model, which the host writes and the runtime reads: sizes, records and events."""

import struct

FORMAT = 1

# Of everything in the arena. No kernel needs more.
ALIGNMENT = 4

# A tensor's record: its offset in the head, where its details are, its type, its rank and its flags.
RECORD = "<IIBBH"
RECORD_BYTES = 12

# Its details: one uint32 for each dim; then scale, zero point and the length of its name; then the name.
DETAILS = "<fiH"
DETAILS_BYTES = 10

# Flags of an input.
OVERWRITTEN = 1  # by inference
FED = 2  # by rows, so that it is never whole in the arena

# Ends an input that inference has overwritten. Refilling the input removes it.
STAMP = b"\xa7\x3e\xd1\x5c\x09\xf4\x86\x6b"

# Events, for which compiled code hands over to Python. Each is (kind, where to resume, *its own fields).
FAULT = 0  # message
FEED = 1  # offset in the head, size
LOAD = 2  # offset in the weights' file, size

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


def align_up(n: int, alignment: int) -> int:
    return n + -n % alignment


def align_down(n: int, alignment: int) -> int:
    return n - n % alignment


def type_size(type_number: int) -> int:
    return struct.calcsize("<" + TYPES[type_number][1])


def read_record(records: bytes, index: int) -> tuple:
    """(offset, bytes, flags, type number, shape, where the details go on after the shape)."""
    offset, details, type_number, rank, flags = struct.unpack_from(RECORD, records, index * RECORD_BYTES)
    shape = struct.unpack_from("<" + "I" * rank, records, details)
    nbytes = type_size(type_number)
    for length in shape:
        nbytes *= length
    return offset, nbytes, flags, type_number, shape, details + 4 * rank
