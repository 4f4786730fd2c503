"""Bilinear interpolation, a row at a time."""

from .language import I32, Pointer, int32, int64

FRACTION_BITS = 10  # of the weights for integers


def blend_row(
    out: Pointer, above: Pointer, below: Pointer, down: Pointer, columns: I32, across: Pointer, shape: tuple
) -> None:
    """`columns` holds where each output's left and right pixels start. `down[0]` and `across` weigh the latter."""
    width, channels, is_float = shape
    one = 1.0 if is_float else 1 << FRACTION_BITS
    lower, upper = down[0], one - down[0]
    for i in range(width):
        left, right = columns[2 * i], columns[2 * i + 1]
        corners = above + left, above + right, below + left, below + right
        near, far = one - across[i], across[i]
        weights = upper * near, upper * far, lower * near, lower * far
        for c in range(channels):
            total = sum([(int64(x[c]) if x.size == 2 else x[c]) * w for x, w in zip(corners, weights)])
            out[c] = total if is_float else _rounded(total)
        out += channels


def _rounded(total: int) -> int:
    """Halves round away from zero."""
    return int32((total + (1 << 2 * FRACTION_BITS - 1) - (total < 0)) >> 2 * FRACTION_BITS)
