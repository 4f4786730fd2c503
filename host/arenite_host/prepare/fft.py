"""SignalRfft and SignalIrfft."""

from collections.abc import Iterator

import numpy as np

from arenite.kernels.fft import Transform, inverse_real_fft, real_fft
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require, require_shape, signature, unsupported_types
from .custom import whole_option
from .lowering import Lowering, Unsupported, prepares
from .steps import Step, call, constant, reads, writes

_TYPES = "int16 int32 float32"
_LONGEST = 65536  # so that a place in the output fits 16 bits


@prepares("SignalRfft", types=_TYPES)
def rfft(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out, length = _operands(operator)
    samples = x.shape[-1]
    require(samples <= length, "its input is longer than its fft_length")
    require_shape(out, (*x.shape[:-1], length + 2))
    plan = _plan(length // 2, x.dtype, inverse=False)
    for start, count in context.bands(x, samples):
        rows = count // samples
        spectra = writes(out, start // samples * (length + 2), rows * (length + 2))
        yield call(real_fft, spectra, reads(x, start, count), rows, samples, *plan)


@prepares("SignalIrfft", types=_TYPES)
def irfft(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out, length = _operands(operator)
    require_shape(x, (*x.shape[:-1], length + 2), "input")
    require_shape(out, (*x.shape[:-1], length))
    plan = _plan(length // 2, x.dtype, inverse=True)
    for start, count in context.bands(x, length + 2):
        rows = count // (length + 2)
        samples = writes(out, start // (length + 2) * length, rows * length)
        yield call(inverse_real_fft, samples, reads(x, start, count), rows, *plan)


def _operands(operator: Operator) -> tuple[Tensor, Tensor, int]:
    x, out = operands(operator, 1)
    if x.dtype != out.dtype or signature(x) not in _TYPES.split():
        raise unsupported_types(x, out)
    require(x.shape and x.size, "its input has no axis to run along")
    length = whole_option(operator, "fft_length", 4, _LONGEST)
    require(length % 2 == 0, "its fft_length is odd")
    return x, out, length


def _plan(points: int, dtype: np.dtype, inverse: bool) -> tuple:
    """The kernels' last arguments: places, twiddles and shape."""
    radices = _radices(points)
    sign = 1 if inverse else -1

    def roots(steps: np.ndarray) -> np.ndarray:
        return _on_circle(sign * 2 * np.pi * steps / points, dtype)

    # The point whose number has the digits of the radices one way round goes where they are reversed.
    places = np.arange(points).reshape(radices[::-1]).T.ravel()
    twiddles = [_on_circle(sign * np.pi * (np.arange(1, points // 2 + 1) / points + 0.5), dtype)]
    span = radices[0]
    for radix in radices[1:]:
        twiddles.append(roots(np.outer(np.arange(span), np.arange(1, radix)) * (points // (span * radix))))
        span *= radix
    third, *fifths = map(tuple, roots(np.array([points // 3, points // 5, points // 5 * 2])).tolist())
    shape = Transform(points, radices, inverse, third, tuple(fifths))
    table = np.concatenate([part.ravel() for part in twiddles])
    return constant((2 * places).astype(np.uint16)), constant(table), shape


def _radices(points: int) -> tuple[int, ...]:
    """In the order of TFLM's stages, on which the rounding depends."""
    radices: tuple[int, ...] = ()
    for radix in (4, 2, 3, 5):
        while points % radix == 0:
            radices, points = (radix, *radices), points // radix
    if points > 1:
        raise Unsupported("has an fft_length with a prime factor above 5. Use the next power of two.")
    return radices


def _on_circle(angles: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Cosines and sines, along a new last axis."""
    values = np.stack([np.cos(angles), np.sin(angles)], -1)
    if dtype.kind == "i":
        values = np.floor(0.5 + np.iinfo(dtype).max * values)
    return values.astype(dtype)
