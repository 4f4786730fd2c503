"""I2S bytes into a sliding window of int16 samples, for `arenite.audio`."""

from .fixed_point import clamp
from .language import F32, I16, I32, U8, int32

# The words of `state`, after which comes the window. A sample is the four bytes that end at SAMPLE_END in
# each frame, and-ed with MASK and shifted right by SHIFT.
LENGTH, HOP, FRAME_BYTES, SAMPLE_END, SHIFT, MASK, FILLED, IN_FRAME, LAST_BYTES, STATE_WORDS = range(10)


def run(state: memoryview, buffer: memoryview, at: int, end: int) -> int:
    """Take in bytes `at` to `end` of the buffer. If `at` is negative, copy the window there and slide it on."""
    words = I32(state)
    if at >= 0:
        return _take(words, I16(words + STATE_WORDS), U8(buffer), at, end)
    _slide(words, I16(words + STATE_WORDS), U8(buffer), end)
    return 0


def _take(words: I32, window: I16, source: U8, at: int, end: int) -> int:
    """Returns where to go on once the window is full, or else -1."""
    length, frame_bytes, sample_end = words[LENGTH], words[FRAME_BYTES], words[SAMPLE_END]
    filled, in_frame, last_bytes = words[FILLED], words[IN_FRAME], words[LAST_BYTES]
    mask, shift = words[MASK], words[SHIFT]
    while at < end and filled < length:
        if in_frame == 0 and end - at >= frame_bytes:
            top = source + (at + sample_end)
            last_bytes = int32(top[-1] << 24) | top[-2] << 16
            if mask == -1:
                last_bytes |= top[-3] << 8 | top[-4]
            at += frame_bytes
        else:  # a frame that is split between chunks
            last_bytes = int32(source[at] << 24) | (last_bytes >> 8 & 0xFFFFFF)
            at += 1
            in_frame += 1
            is_whole = in_frame == sample_end
            if in_frame == frame_bytes:
                in_frame = 0
            if not is_whole:
                continue
        if filled >= 0:  # a hop longer than the window skips samples
            window[filled] = clamp((last_bytes & mask) >> shift, -32768, 32767)
        filled += 1
    words[FILLED], words[IN_FRAME], words[LAST_BYTES] = filled, in_frame, last_bytes
    return at if filled == length else -1


def _slide(words: I32, window: I16, out: U8, nbytes: int) -> None:
    length, hop = words[LENGTH], words[HOP]
    if nbytes == length:
        for i in range(length):
            out[i] = window[i] >> 8
    elif nbytes == 2 * length:
        for i in range(length):
            I16(out)[i] = window[i]
    else:
        for i in range(length):
            F32(out)[i] = window[i] * (1 / 32768)
    for i in range(length - hop):
        window[i] = window[i + hop]
    words[FILLED] = length - hop
