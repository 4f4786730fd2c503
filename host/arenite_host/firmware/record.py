"""The file in which `arenite firmware` tells `arenite flash` what a folder holds."""

import json
from pathlib import Path

from arenite_host.errors import AreniteError

RECORD = "firmware.json"
_FORMAT = 1


def record_file(board: str, images: list[str]) -> dict[str, bytes]:
    return {RECORD: json.dumps({"format": _FORMAT, "board": board, "images": images}).encode()}


def read_record(folder: Path) -> tuple[str, list[str]] | None:
    """The board and its images."""
    if not (folder / RECORD).exists():
        return None
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["format"] == _FORMAT:
            return str(record["board"]), list(record["images"])
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise AreniteError(
        f"{folder / RECORD} is not from this version of Arenite. Delete it, or use another folder."
    )
