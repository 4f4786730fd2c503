"""From what the user names to the bytes of a `.tflite` flatbuffer."""

import mmap
import re
from pathlib import Path

from arenite_host.errors import ModelError
from arenite_host.model import limits

IDENTIFIER = b"TFL3"

_C_SUFFIXES = {".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".ino"}
_C_COMMENT = re.compile(rb"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_C_INITIALISER = re.compile(rb"\{([^{}]*+)\}")
_C_ITEM = re.compile(rb"[^,\s]+")

_CONVERT = "Convert it to .tflite with tf.lite.TFLiteConverter."
_KERAS = f"it is a Keras model. {_CONVERT}"
_ONNX = "it is an ONNX model. Convert it to .tflite with onnx2tf, or from PyTorch with litert-torch."
_PYTORCH = "it is a PyTorch model. Convert it to .tflite with litert-torch."
_FOREIGN_SUFFIXES = {
    ".h5": _KERAS,
    ".keras": _KERAS,
    ".onnx": _ONNX,
    ".pb": f"it is a TensorFlow graph. {_CONVERT}",
    ".pt": _PYTORCH,
    ".pth": _PYTORCH,
}
_LFS_POINTER = b"version https://git-lfs"
_FOREIGN_STARTS = {
    rb"\x89HDF": _KERAS,
    rb"PK\x03\x04.{26}(metadata|config)\.json": _KERAS,
    rb"PK\x03\x04": "it is a zip archive. Unpack it, and give the .tflite file inside.",
    rb"\x1f\x8b": "it is a gzip archive. Unpack it, and give the .tflite file inside.",
    rb"\x08[\x01-\x1f][\x12\x3a]": _ONNX,  # a protobuf: the IR version, then the producer or the graph
    rb"(?i)\s*<(!doctype|html)": "it is a web page. Download the raw file instead.",
}


def model_name(source: Path | bytes) -> str:
    return (source.name or str(source)) if isinstance(source, Path) else "model"


def model_bytes(
    source: Path | bytes, name: str | None = None, offset: int = 0, length: int | None = None
) -> memoryview:
    """The flatbuffer in a `.tflite` file, which is mapped in place, in a C array or in bytes.

    `offset` and `length` pick the model out of something larger, such as a flash image.
    """
    suffix = source.suffix.lower() if isinstance(source, Path) else ""
    try:
        data = _map_file(source) if isinstance(source, Path) else memoryview(source)
        data = _window(data, offset, length)
        if data[4:8] == IDENTIFIER:
            return data
        if suffix in _C_SUFFIXES and data[: len(_LFS_POINTER)] != _LFS_POINTER:
            return _from_c_array(data)
        raise ModelError(_what_it_is(bytes(data[:256]), suffix))
    except ModelError as error:
        raise ModelError(f"{name or model_name(source)}: {error}") from None


def _map_file(path: Path) -> memoryview:
    try:
        if (path / "saved_model.pb").exists():
            raise ModelError(f"it is a SavedModel folder. {_CONVERT}")
        if path.exists() and not path.is_file():
            raise ModelError("it is a folder or a device, not a file. Give the path of a .tflite file.")
        with path.open("rb") as file:
            if path.stat().st_size == 0:  # which cannot be mapped
                return memoryview(b"")
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def _window(data: memoryview, offset: int, length: int | None) -> memoryview:
    end = len(data) if length is None else offset + length
    if not 0 <= offset <= end <= len(data):
        raise ModelError(
            f"bytes {offset:,} to {end:,} lie outside its {len(data):,} bytes. Check the offset and length."
        )
    limits.FILE_BYTES.check(end - offset)
    return data[offset:end]


def _from_c_array(source: memoryview) -> memoryview:
    limits.C_SOURCE_BYTES.check(len(source))
    for initialiser in _C_INITIALISER.finditer(_C_COMMENT.sub(b" ", source)):
        try:
            data = bytes(_c_byte(item[0]) for item in _C_ITEM.finditer(initialiser[1]))
        except ValueError:
            continue  # some other array, such as the labels
        if data[4:8] == IDENTIFIER:
            return memoryview(data)
    raise ModelError(
        "it holds no complete array with the bytes of a .tflite model. "
        "Give the source file that defines the array, not a header that only declares it."
    )


def _c_byte(literal: bytes) -> int:
    value = int(literal.rstrip(b"uU"), 0)
    return value + 256 if -128 <= value < 0 else value  # an array of signed char


def _what_it_is(start: bytes, suffix: str) -> str:
    if not start:
        return "it is empty. Copy or download it again."
    if start.startswith(_LFS_POINTER):
        return "it is a Git LFS pointer, not the model itself. Fetch the model with `git lfs pull`."
    if suffix in _FOREIGN_SUFFIXES:
        return _FOREIGN_SUFFIXES[suffix]
    for pattern, verdict in _FOREIGN_STARTS.items():
        if re.match(pattern, start, re.DOTALL):
            return verdict
    return "it lacks the TFL3 mark of a .tflite model. Give a .tflite file, or a C array of one."
