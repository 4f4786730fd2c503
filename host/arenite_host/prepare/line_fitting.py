"""Finds a line that gives exactly what TFLM's int8 ADD or SUB gives, with its five roundings."""

from itertools import product

import numpy as np

_A, _B = (x.ravel() for x in np.meshgrid(np.arange(-128, 128), np.arange(-128, 128), indexing="ij"))
_TIGHTEST = 128  # pairs of inputs, on each side of the line, by which candidates are ranked
_NUDGES = np.arange(-4, 5)


def fit_line(results: np.ndarray, slopes: tuple[float, float], limits: tuple) -> tuple | None:
    """Factors for the kernel `linear`, given the results by a and b before they are clamped to the limits."""
    drop = int(31 - np.log2(abs(results).max() + 2))
    results = results.ravel().clip(*limits)
    # Each pair of inputs allows the offset a range, open at the end at which its result is clamped.
    sides = np.flatnonzero(results > limits[0]), np.flatnonzero(results < limits[1])
    if drop < 8 or not all(map(len, sides)):
        return None
    floors = results << drop

    def least_offsets(sixteenths: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        return floors[pairs] - ((sixteenths[..., :1] * _A[pairs] + sixteenths[..., 1:] * _B[pairs]) >> 4)

    def room(sixteenths: np.ndarray, below: np.ndarray, above: np.ndarray) -> np.ndarray:
        return (
            least_offsets(sixteenths, above).min(-1) + (1 << drop) - least_offsets(sixteenths, below).max(-1)
        )

    ideal = np.array(slopes) * 2 ** (drop + 4)
    tightest = [
        pairs[np.argsort(sign * least_offsets(ideal.round().astype(int), pairs))[:_TIGHTEST]]
        for sign, pairs in zip((-1, 1), sides, strict=True)
    ]
    # Whole weights first: each fraction costs instructions.
    for grains in (16, 16), (16, 1), (1, 16), (1, 1):
        axes = [
            (round(own / grain) + _NUDGES * (1 if grain > 1 else 2)) * grain
            for own, grain in zip(ideal, grains, strict=True)
        ]
        candidates = np.array(list(product(*axes)))
        best = candidates[room(candidates, *tightest).argmax()]
        if room(best, *sides) > 0:
            weights, fractions = (tuple(part.tolist()) for part in np.divmod(best, 16))
            return weights, fractions, int(least_offsets(best, sides[0]).max()), drop, *limits
    return None
