"""Plain numbers: from .npy files, raw bytes and tables."""

from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np

from .images import scale_pixels
from .scaling import REAL, STORED, InputError, Sample, Scaler, describe, real_range, squeezed

RAW_TYPES = {".i8": "i1", ".u8": "u1", ".i16": "<i2", ".f32": "<f4", ".bin": None, ".raw": None}


def read_npy(path: Path, scaler: Scaler) -> Iterator[Sample]:
    """One sample, or several along its first axis."""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, SyntaxError, TokenError, TypeError):
        raise InputError("it is damaged, or holds Python objects. Save one array with numpy.save.") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"it holds {array.dtype}, not real numbers. Convert it with astype.")
    tensor = scaler.tensor
    own = array.shape if array.size == tensor.size else array.shape[1:]
    given, needed = squeezed(own), squeezed(tensor.shape)
    # Either may be flat, but two different shapes of one size would scramble the axes.
    if np.prod(own) != tensor.size or (given != needed and min(len(given), len(needed)) > 1):
        raise InputError(
            f"its shape is {list(array.shape)}, and the input is {describe(tensor)}. Reshape or transpose it."
        )
    return _from_typed(array, scaler)


def read_raw(path: Path, scaler: Scaler) -> Iterator[Sample]:
    """Of the type that the suffix names, or else the input's own."""
    tensor = scaler.tensor
    dtype = np.dtype(RAW_TYPES.get(path.suffix.lower()) or tensor.dtype)
    found, needed = path.stat().st_size, tensor.size * dtype.itemsize
    if found != needed:
        raise InputError(
            f"it has {found:,} bytes, and the input, {describe(tensor)}, takes {needed:,} as raw {dtype}."
            " Give that many, or an image, WAV, .npy or CSV file."
        )
    return _from_typed(np.fromfile(path, dtype), scaler)


def _from_typed(array: np.ndarray, scaler: Scaler) -> Iterator[Sample]:
    """Here the type says much of what the numbers mean."""
    tensor, scale = scaler.tensor, scaler.chosen
    values = np.asarray(array, array.dtype.newbyteorder("=")).reshape(-1, tensor.size)
    if values.dtype == tensor.dtype and scale in (None, STORED):
        return (scaler.sample(row, f"{tensor.dtype} values as they are") for row in values)
    if values.dtype.kind == "f" and scale is None:
        return (scaler.store(row, "real values") for row in values)
    is_image = len(squeezed(tensor.shape)) > 1 or tensor.dtype.itemsize == 1
    if values.dtype == np.uint8 and is_image and scale != REAL:
        return (scale_pixels(row, scaler, "bytes taken as pixels; ") for row in values)
    if values.dtype == np.int8 and scale not in (REAL, STORED):
        if scale is None:
            raise InputError(
                f"it holds int8, and the input is {describe(tensor)}. Give --scale {REAL} to take the numbers"
                " as they are, or a range such as --scale 0..255 if they are pixels less 128."
            )
        return (scale_pixels(row.astype(int) + 128, scaler, "128 added to make pixels; ") for row in values)
    return from_numbers(values, scaler)


def from_numbers(rows: np.ndarray, scaler: Scaler) -> Iterator[Sample]:
    """Each row is a sample."""
    scale = scaler.chosen or _scale_for(rows, scaler)
    if scale not in (REAL, STORED) and not ((rows >= 0) & (rows <= 255)).all():
        raise InputError(
            f"--scale {scale} is for pixels from 0 to 255, and it has others. Try --scale {REAL}."
        )
    for row in rows:
        if scale == REAL:
            yield scaler.store(row, "real values")
        elif scale == STORED:
            yield scaler.as_stored(row, "stored values, as they are")
        else:
            yield scale_pixels(row, scaler, "numbers taken as pixels; ")


def _scale_for(rows: np.ndarray, scaler: Scaler) -> str:
    tensor = scaler.tensor
    if tensor.dtype.kind == "f" or not tensor.scale or (rows != np.round(rows)).any():
        return REAL
    low, high = real_range(tensor)
    if low - tensor.scale <= rows.min() and rows.max() <= high + tensor.scale:
        return REAL
    return scaler.settle(
        f"its numbers are whole, and some lie outside the input's range of {low:.4g}..{high:.4g}.",
        {
            STORED: "they are quantised already",
            REAL: "clip them",
            "0..1": "they are pixels, to divide by 255",
        },
    )
