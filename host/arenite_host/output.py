"""Writes results so that a failure leaves what was there before."""

import tempfile
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

from .errors import AreniteError


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Every file is written in full, beside its place, before the first is moved in."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".arenite-") as staging:
            for number, (name, content) in enumerate(files.items()):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                if (folder / name).is_dir():
                    raise IsADirectoryError(0, f"{name} is a folder")
                Path(staging, str(number)).write_bytes(content)
            for number, name in enumerate(files):
                Path(staging, str(number)).replace(folder / name)
    except OSError as error:
        raise AreniteError(f"cannot write to {folder}: {error.strerror}. Choose another place.") from None


def require_distinct(*paths: Path | None) -> None:
    """For a command's input, and then its outputs."""
    for first, second in combinations(filter(None, paths), 2):
        exist = first.exists() and second.exists()
        if first.samefile(second) if exist else first.absolute() == second.absolute():
            raise AreniteError(f"writing {second} would replace {first}. Give the output another name.")


def write_file(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():
        raise AreniteError(f"cannot write to {path}: it is a folder or a device. Give a file's name.")
    write_files(path.parent, {path.name: content})
