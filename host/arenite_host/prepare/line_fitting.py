"""Finds a line that gives exactly what TFLM's int8 ADD or SUB gives, with its five roundings."""

from itertools import product

import numpy as np

_A, _B = (x.ravel() for x in np.meshgrid(np.arange(-128, 128), np.arange(-128, 128), indexing="ij"))
_TIGHTEST = 128  # pairs of inputs, on each side of the line, by which candidates are ranked
_NUDGES = np.array(list(product(range(-4, 5), repeat=2)))


def fit_line(results: np.ndarray, slopes: tuple[float, float], limits: tuple) -> tuple | None:
    """Factors for the kernel `linear`, given the results by a and b before they are clamped to the limits."""
    drop = int(31 - np.log2(abs(results).max() + 2))
    results = results.ravel().clip(*limits)
    # Each pair of inputs allows the offset a range, open at the end at which its result is clamped.
    sides = np.flatnonzero(results > limits[0]), np.flatnonzero(results < limits[1])
    if drop < 8 or not all(map(len, sides)):
        return None
    floors = results << drop

    def least_offsets(weights: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        return floors[pairs] - weights[..., :1] * _A[pairs] - weights[..., 1:] * _B[pairs]

    def room(weights: np.ndarray, below: np.ndarray, above: np.ndarray) -> np.ndarray:
        return least_offsets(weights, above).min(-1) + (1 << drop) - least_offsets(weights, below).max(-1)

    ideal = np.array(slopes) * 2**drop
    tightest = [
        pairs[np.argsort(sign * least_offsets(ideal, pairs))[:_TIGHTEST]]
        for sign, pairs in zip((-1, 1), sides, strict=True)
    ]
    candidates = ideal.round().astype(int) + _NUDGES
    best = candidates[room(candidates, *tightest).argmax()]
    if room(best, *sides) <= 0:
        return None
    return *best.tolist(), int(least_offsets(best, sides[0]).max()), drop, *limits
