"""Pictures: decoded, turned upright, fitted to the input, and scaled."""

import warnings
from math import isqrt
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from arenite_host.model.graph import Tensor

from .scaling import (
    IMAGENET,
    REAL,
    STORED,
    InputError,
    Sample,
    Scaler,
    describe,
    parse_range,
    real_range,
    squeezed,
)

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".webp", ".gif", ".tif", ".tiff"}

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_COLOURS = {"L": "grey", "RGB": "RGB", "RGBA": "RGBA"}
_USUAL_RANGES = ("0..1", "-1..1", "0..255", "-128..127")
_RANGE_SLACK = 0.02  # a converter measures the range on samples, which may miss the ends
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def read_image(path: Path, scaler: Scaler) -> Sample:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of odd EXIF, and of sizes below those that Pillow refuses
            with Image.open(path, formats=("PNG", "JPEG", "BMP", "WEBP", "GIF", "TIFF")) as file:
                has_more = getattr(file, "is_animated", False)
                image = ImageOps.exif_transpose(file)
    except Image.DecompressionBombError:
        raise InputError("it has too many pixels to decode safely. Make it smaller.") from None
    except Exception:  # Pillow has no one exception for a damaged file
        raise InputError(
            "it is damaged, or is no PNG, JPEG, BMP, WebP, GIF or TIFF. Save it as PNG."
        ) from None
    if image.mode in ("F", "I"):
        raise InputError("its pixels are floats or wide integers, of no set range. Save it as PNG or .npy.")
    height, width, channels, planar = _layout(scaler.tensor, image)
    mode, changes = _MODES[channels], [", its first frame"] if has_more else []
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
    if image.has_transparency_data and mode != "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        changes.append(", on white where transparent")
    if image.size != (width, height):
        changes.append(", resized (bilinear)")
    pixels = np.atleast_3d(np.asarray(image.convert(mode).resize((width, height), Image.Resampling.BILINEAR)))
    how = f"{width}x{height} {_COLOURS[mode]}{''.join(changes)}; "
    return scale_pixels(pixels.transpose(2, 0, 1) if planar else pixels, scaler, how)


def _layout(tensor: Tensor, image: Image.Image) -> tuple[int, int, int, bool]:
    """The input's height, width and channels, and whether the channels come first."""
    match squeezed(tensor.shape):
        case (height, width, channels) if channels in _MODES:
            return height, width, channels, False
        case (channels, height, width) if channels in _MODES:
            return height, width, channels, True
        case (height, width):
            return height, width, 1, False
        case (size,):
            for channels in (1, 3):
                side = isqrt(size // channels)
                for height, width in ((image.height, image.width), (side, side)):
                    if height * width * channels == size:
                        return height, width, channels, False
    raise InputError(
        f"it is an image, and the input, {describe(tensor)}, has no image's shape. Give a .npy or CSV file."
    )


def scale_pixels(pixels: np.ndarray, scaler: Scaler, how: str = "") -> Sample:
    """`pixels` run from 0 to 255, in the tensor's order."""
    tensor = scaler.tensor
    scale = scaler.chosen or _scale_for(scaler)
    if scale == STORED and tensor.dtype == np.int8:
        return scaler.sample(pixels.astype(np.uint8).view(np.int8), f"{how}pixels' bytes cast to int8")
    if scale == STORED:
        return scaler.as_stored(pixels, f"{how}pixels as they are")
    if scale == IMAGENET:
        shape = squeezed(tensor.shape)
        if len(shape) != 3 or 3 not in (shape[0], shape[2]):
            raise InputError(
                f"--scale {IMAGENET} is for RGB, and the input is {describe(tensor)}. Give a range."
            )
        mean, deviation = (
            np.reshape(v, (3,) if shape[2] == 3 else (3, 1, 1)) for v in (_IMAGENET_MEAN, _IMAGENET_DEVIATION)
        )
        normalised = (pixels.reshape(shape) / 255 - mean) / deviation
        return scaler.store(normalised, f"{how}pixels normalised as for ImageNet")
    scale = "0..255" if scale == REAL else scale
    low, high = parse_range(scale) or (0, 255)
    how += f"pixels scaled to {scale}"
    if _spans(tensor, scale):
        # Going through real values would round ties, and give some pixels the same stored value.
        lowest = np.iinfo(tensor.dtype).min
        stored = "less 128" if lowest else "as they are"
        return scaler.as_stored(pixels.astype(float) + lowest, f"{how}, so stored {stored}")
    return scaler.store(low + pixels / 255 * (high - low), how)


def _spans(tensor: Tensor, scale: str) -> bool:
    """Whether a tensor's 256 values cover just that range."""
    ends = parse_range(scale)
    if ends is None or tensor.dtype.itemsize != 1 or not tensor.scale:
        return False
    return np.allclose(real_range(tensor), ends, rtol=0, atol=_RANGE_SLACK * (ends[1] - ends[0]))


def _scale_for(scaler: Scaler) -> str:
    tensor = scaler.tensor
    if tensor.dtype == np.uint8 and not tensor.scale:
        return STORED
    found = next((scale for scale in _USUAL_RANGES if _spans(scaler.inner, scale)), None)
    if found == "-1..1" and tensor.dtype == np.int8 and len(squeezed(tensor.shape)) == 2:
        # TFLM's own camera example casts, though its model is quantised like any other.
        return scaler.settle(
            "a grey int8 input that spans -1..1 is fed in two ways, and the model does not say which.",
            {"-1..1": "pixels less 128", STORED: "pixels' bytes cast to int8, as TFLM's examples do"},
        )
    return found or scaler.settle(
        f"the input, {describe(tensor)}, does not say how pixels were scaled in training.",
        {
            "0..1": "pixels / 255",
            "-1..1": "pixels / 127.5 - 1",
            "0..255": "pixels as they are",
            IMAGENET: "less its mean, over its deviation",
        },
    )
