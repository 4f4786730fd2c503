"""I2S bytes into a sliding window of int16 samples, for `arenite.audio`."""

from .fixed_point import clamp
from .language import F32, I16, I32, U8, int32

# The words of `state`, after which comes the window. A sample is the four bytes that end at `SAMPLE_END`
# in each frame, less their lowest `DROPPED_BITS`, shifted right by `SHIFT`.
STATE_WORDS = 9
LENGTH, HOP, FRAME_BYTES, SAMPLE_END, SHIFT, DROPPED_BITS, FILLED, IN_FRAME, LAST_BYTES = (
    0,
    1,
    2,
    3,
    4,
    5,
    6,
    7,
    8,
)


def run(state: memoryview, buffer: memoryview, at: int, end: int) -> int:
    """Take in bytes `at` to `end` of the buffer, or, if the window is full, copy it there and slide it on."""
    words = I32(state)
    if words[FILLED] < words[LENGTH]:
        return _take(words, I16(words + STATE_WORDS), U8(buffer), at, end)
    _slide(words, I16(words + STATE_WORDS), U8(buffer), end)
    return 0


def _take(words: I32, window: I16, source: U8, at: int, end: int) -> int:
    """The bytes may split a sample. Returns where to go on once the window is full, or else -1."""
    length, frame_bytes, sample_end = words[LENGTH], words[FRAME_BYTES], words[SAMPLE_END]
    filled, in_frame, last_bytes = words[FILLED], words[IN_FRAME], words[LAST_BYTES]
    while at < end and filled < length:
        last_bytes = int32(source[at] << 24) | (last_bytes >> 8 & 0xFFFFFF)
        at += 1
        in_frame += 1
        if in_frame == sample_end:
            if filled >= 0:  # a hop longer than the window skips samples
                dropped = words[DROPPED_BITS]
                window[filled] = clamp((last_bytes >> dropped << dropped) >> words[SHIFT], -32768, 32767)
            filled += 1
        if in_frame == frame_bytes:
            in_frame = 0
    words[FILLED], words[IN_FRAME], words[LAST_BYTES] = filled, in_frame, last_bytes
    return at if filled == length else -1


def _slide(words: I32, window: I16, out: U8, nbytes: int) -> None:
    length, hop = words[LENGTH], words[HOP]
    for i in range(length):
        if nbytes == length:
            out[i] = window[i] >> 8
        elif nbytes == 2 * length:
            I16(out)[i] = window[i]
        else:
            F32(out)[i] = window[i] * (1 / 32768)
    for i in range(length - hop):
        window[i] = window[i + hop]
    words[FILLED] = length - hop
