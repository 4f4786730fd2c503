"""Floats become ints just before they meet int8 weights, so that the product needs no float arithmetic."""

from .finish import scale_to_float
from .language import F32, I16, I32, Const, bits_to_float, float32, float_to_bits, int32, shared, unrolled
from .rows import Rows, row

_ROUNDER = 12582912.0  # 1.5 * 2**23: adding it leaves the nearest int in a float's low bits
_LEAST_SPAN = 1e-30


@shared
def quantize_rows(
    out: I16, scale: F32, rows: Rows, count: int, size: Const, steps: Const, one_sided: Const
) -> None:
    """Cut the span of the values into `steps`: from zero to the largest magnitude, or else from end to end."""
    above, below = 0, 0  # as bits, which sort like the magnitudes
    run = 4 if size % 4 == 0 else 1
    for i in range(count):
        bits = I32(row(rows, i))
        for _ in range(size // run):
            for k in unrolled(run):
                above = max(above, bits[k])
                below = max(below, bits[k] ^ -0x80000000)
            bits += run
    span = bits_to_float(max(above, below)) if one_sided else bits_to_float(above) + bits_to_float(below)
    span = max(span, _LEAST_SPAN)
    scale[0] = span / steps
    inverse = steps / span
    for i in range(count):
        x = row(rows, i)
        for _ in range(size // run):
            for k in unrolled(run):
                out[k] = float_to_bits(x[k] * inverse + _ROUNDER)
            x += run
            out += run


def restore_float(total: int, scale_bits: int, bias_bits: int, low: float, high: float, scale: F32) -> float:
    """Finishes a sum of inputs that `quantize_rows` gave this scale."""
    return scale_to_float(float32(int32(total)) * scale[0], scale_bits, bias_bits, low, high)
