"""Puts a build into a folder that may hold the user's own files, or an earlier build."""

from collections.abc import Mapping
from pathlib import Path

from arenite_host.errors import AreniteError
from arenite_host.output import write_files


def write_build(folder: Path, name: str, files: Mapping[str, bytes]) -> None:
    """Earlier output is known by the names in it, which a .mpy file holds as text."""
    weights = f"{name}.bin"
    marks = {f"{name}.mpy": ["WEIGHTS_CRC"], f"{name}_code.mpy": ["STEPS", "EVENTS", "BUILD"]}

    def holds(path: str, *words: str) -> bool:
        file = folder / path
        return file.is_file() and all(f"{word}\0".encode() in file.read_bytes() for word in words)

    def is_ours(path: str) -> bool:
        if path == weights:
            return holds(f"{name}.mpy", "WEIGHTS_CRC", weights)
        return holds(path, *marks.get(path, [path.removesuffix("mpy") + "py"]))

    def refuse(path: str, cause: str) -> AreniteError:
        return AreniteError(
            f"{folder / path} was not written by Arenite, and {cause}. Move it, or give another -o or --name."
        )

    try:
        for path in files:
            if (folder / path).is_file() and not is_ours(path):
                raise refuse(path, "would be replaced")
        modules = [path.removesuffix(".mpy") for path in files if path.endswith(".mpy")]
        for path in ("arenite.py", "arenite.mpy", *(f"{x}{end}" for x in modules for end in (".py", "/"))):
            if (folder / path).is_dir() if path.endswith("/") else (folder / path).is_file():
                raise refuse(path, "has the name of a module that is to go beside it")
        is_stale = weights not in files and is_ours(weights)
        write_files(folder, files)
        if is_stale:  # and no module would vouch for it next time
            (folder / weights).unlink(missing_ok=True)
    except OSError as error:
        raise AreniteError(f"cannot write to {folder}: {error.strerror}. Choose another place.") from None
