"""Builds a real board's firmware from the user's MicroPython checkout."""

import hashlib
import os
import shutil
from pathlib import Path

from arenite_host.catalog import Board
from arenite_host.device import DeviceError
from arenite_host.device.build import make_port
from arenite_host.device.cache import cache_root, lock
from arenite_host.device.sources import micropython_source

# For each port: its compiler, how to get that, and a file of each submodule that it needs.
_NEEDS = {
    "stm32": (
        "arm-none-eabi-gcc",
        "Install it: `apt-get install gcc-arm-none-eabi libnewlib-arm-none-eabi`, or Arm's GNU Toolchain.",
        ("lib/micropython-lib/README.md", "lib/stm32lib/README.md"),
    ),
    "esp32": (
        "idf.py",
        "Install the version of ESP-IDF that MicroPython's ports/esp32/README.md names, and source its export.sh.",
        ("lib/micropython-lib/README.md",),
    ),
}
_OTHERWISE = "--manifest-only writes the modules and the manifest for a build of your own."


def require_toolchain(board: Board) -> None:
    """Names all that is missing, at once."""
    compiler, how, submodules = _NEEDS[board.port]
    missing = [] if shutil.which(compiler) else [f"{compiler} is not on PATH. {how}"]
    if not shutil.which("make"):
        missing.append("make is not on PATH. Install it: `apt-get install make`.")
    fetch = f"`make -C ports/{board.port} BOARD={board.name} submodules`"
    if not os.environ.get("MICROPY_DIR"):
        missing.append(
            "MICROPY_DIR is not set. Clone https://github.com/micropython/micropython at a release from v1.24,"
            f" run {fetch} in it, and set MICROPY_DIR to it."
        )
    elif not all((micropython_source() / path).exists() for path in submodules):
        missing.append(f"MICROPY_DIR lacks its submodules. Run {fetch} in it.")
    if missing:
        raise DeviceError("\n".join([f"cannot build for {board.name}.", *missing, _OTHERWISE]))


def build_images(board: Board, manifest: Path) -> dict[str, bytes]:
    """The objects stay in the cache, so the next build only freezes and links."""
    digest = hashlib.sha256(os.fsencode(micropython_source())).hexdigest()[:12]
    folder = cache_root() / f"build-{board.name}-{digest}"
    folder.mkdir(parents=True, exist_ok=True)
    with lock(folder):
        # CMake remembers the manifest's path, so that must not change.
        including = folder / "manifest.py"
        including.write_text(f"include({str(manifest.resolve())!a})\n")
        variables = {"BOARD": board.name, "FROZEN_MANIFEST": str(including)}
        try:
            make_port(board.port, folder / "objects", variables)
        except DeviceError as error:
            if not any(words in str(error) for words in ("overflowed by", "too small for binary")):
                raise
            raise DeviceError(
                f"{error}\nThe firmware does not fit {board.name}'s {board.text_bytes:,} bytes of flash."
                " Freeze fewer or smaller models."
            ) from None
        return {name: (folder / "objects" / name).read_bytes() for name in board.flashing.images}
