"""From the paths on a command line to invocations of a model."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arenite_host.compiler import Build
from arenite_host.errors import AreniteError
from arenite_host.execution.predictions import class_count, classifying_output
from arenite_host.model.graph import Tensor

from . import images
from .arrays import RAW_TYPES, from_numbers, read_npy, read_raw
from .audio import Audio, read_wav
from .scaling import Ask, InputError, Sample, Scaler, describe
from .tables import read_csv, read_labels

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
# In a folder, a .txt file is more often the labels or a note.
_FOLDER_SUFFIXES = {*images.SUFFIXES, *RAW_TYPES, *_TABLE_SUFFIXES, ".npy", ".wav"} - {".txt"}
# Formats that are not read, and must not pass for raw bytes, by what to save them as.
_OTHER_FORMATS = {
    "PNG or JPEG": (".heic", ".heif", ".avif", ".jxl", ".svg", ".dng", ".pdf"),
    "CSV, in UTF-8": (".xlsx", ".xls", ".ods", ".numbers", ".json", ".parquet"),
    "WAV": (".mp3", ".m4a", ".aac", ".flac", ".ogg", ".opus", ".aiff"),
    ".npy": (".npz", ".pkl", ".pt", ".mat", ".h5"),
}
MOST_TABLE_BYTES = 64 << 20


@dataclass(frozen=True)
class Invocation:
    name: str  # of the files, with #1, #2 and so on where one holds several samples
    values: list[np.ndarray]  # one for each input
    how: list[str]  # each was scaled


def load_inputs(
    build: Build,
    paths: Sequence[Path],
    scale: str | None = None,
    audio: Audio | None = None,
    ask: Ask | None = None,
    note: Callable[[str], None] = lambda line: None,
) -> list[Invocation]:
    """A model with several inputs takes a path for each in turn, and pairs their samples in order."""
    tensors = build.inputs
    if not tensors or len(paths) % len(tensors):
        named = (f"{name} {describe(x)}" for name, x in zip(build.input_names, tensors, strict=True))
        raise AreniteError(
            f"{build.model.name} has {len(tensors)} inputs ({', '.join(named)}), and was given"
            f" {len(paths)}. Give a file or a folder for each, in that order."
        )
    scalers = [Scaler(tensor, _quantised_form(build, tensor), scale, ask) for tensor in tensors]
    invocations = []
    for start in range(0, len(paths), len(tensors)):
        group = paths[start : start + len(tensors)]
        columns = [
            list(_samples(_files_in(path, note) if path.is_dir() else [path], scaler, audio or Audio()))
            for path, scaler in zip(group, scalers, strict=True)
        ]
        if len({len(column) for column in columns}) > 1:
            counts = ", ".join(
                f"{len(column)} in {path}" for path, column in zip(group, columns, strict=True)
            )
            raise AreniteError(
                f"the inputs have different numbers of samples: {counts}. Give as many for each."
            )
        for row in zip(*columns, strict=True):
            name = " + ".join(name for name, _ in row)
            invocations.append(Invocation(name, [x.value for _, x in row], [x.how for _, x in row]))
    return invocations


def load_labels(build: Build, path: Path) -> list[str]:
    index = classifying_output(build)
    if index is None:
        raise AreniteError(
            f"{build.model.name} has no output that is one list of scores. Leave out --labels."
        )
    with _reading(path):
        return read_labels(path, class_count(build, index))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Puts the file's name before whatever is wrong with it."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError("it is a folder or a device. Give a file.")
        if path.suffix.lower() in _TABLE_SUFFIXES and size > MOST_TABLE_BYTES:
            raise InputError(
                f"it is a table of over {MOST_TABLE_BYTES:,} bytes. Split it, or save it as .npy."
            )
        yield
    except OSError as error:
        raise AreniteError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except InputError as error:
        raise AreniteError(f"{path}: {error}") from None


def _quantised_form(build: Build, tensor: Tensor) -> Tensor:
    for operator in build.model.main.operators:
        if operator.kind == "QUANTIZE" and operator.inputs[0] is tensor and tensor.dtype.kind == "f":
            return operator.outputs[0]
    return tensor


def _samples(files: list[Path], scaler: Scaler, audio: Audio) -> Iterator[tuple[str, Sample]]:
    for file in files:
        with _reading(file):
            samples = list(_read(file, scaler, audio))
            if not samples:
                raise InputError("it holds no sample. Give a file that is not empty.")
        for number, sample in enumerate(samples, 1):
            yield f"{file}#{number}" if len(samples) > 1 else str(file), sample


def _read(path: Path, scaler: Scaler, audio: Audio) -> Iterable[Sample]:
    suffix = path.suffix.lower()
    if suffix in images.SUFFIXES:
        return [images.read_image(path, scaler)]
    if suffix in _TABLE_SUFFIXES:
        return from_numbers(read_csv(path, scaler.tensor), scaler)
    if suffix == ".wav":
        return read_wav(path, scaler, audio)
    for form, suffixes in _OTHER_FORMATS.items():
        if suffix in suffixes:
            raise InputError(f"{suffix} files are not read. Save it as {form}.")
    return read_npy(path, scaler) if suffix == ".npy" else read_raw(path, scaler)


def _files_in(folder: Path, note: Callable[[str], None]) -> list[Path]:
    """At any depth, with 2 before 10."""
    found = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and path.name.lower() not in ("labels.csv", "labels.tsv")
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    files = [path for path in found if path.suffix.lower() in _FOLDER_SUFFIXES]
    if skipped := sorted(path.name for path in {*found} - {*files}):
        more = f" and {len(skipped) - 5:,} more" if len(skipped) > 5 else ""
        note(f"Skipped in {folder}, as no kind of input that a folder gives: {', '.join(skipped[:5])}{more}.")
    if not files:
        raise AreniteError(f"{folder} has no input files. They end in {', '.join(sorted(_FOLDER_SUFFIXES))}.")
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))
