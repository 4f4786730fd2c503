"""The LittleFS image that an emulated board starts with."""

from pathlib import Path

from littlefs import LittleFS, LittleFSError

from arenite_host.device.base import DeviceError, require_folder

BLOCK_BYTES = 4096


def disk_image(files: Path | None, disk_bytes: int) -> bytes:
    """A disk of `disk_bytes`, rounded down to whole blocks, that holds the contents of the folder `files`."""
    disk = LittleFS(block_size=BLOCK_BYTES, block_count=disk_bytes // BLOCK_BYTES)
    if files:
        try:
            _copy_tree(require_folder(files), disk)
        except LittleFSError as error:
            raise DeviceError(
                f"{files} does not fit on a disk of {disk_bytes} bytes ({error.name}). Use a larger disk."
            ) from None
    return bytes(disk.context.buffer)


def _copy_tree(folder: Path, disk: LittleFS) -> None:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_dir():
            disk.mkdir(name)
        else:
            with disk.open(name, "wb") as file:
                file.write(path.read_bytes())
