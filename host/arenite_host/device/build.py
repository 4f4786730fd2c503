"""Builds a port of MicroPython once, and relinks it with frozen modules."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import arenite_boards
import mpy_cross

from arenite_host.device.base import DeviceError
from arenite_host.device.cache import cached, lock, run_tool
from arenite_host.device.sources import micropython_source

EMULATED = Path(arenite_boards.__file__).parent / "emulated"
STOCK_MANIFEST = EMULATED / "manifest.py"
# Some chips need their weights on a word, and the rest read them faster. GCC starts each string on one unless
# it is saving space.
_ALIGN_FROZEN = "--eval=%/frozen_content.o: CFLAGS += -O2"


@dataclass(frozen=True)
class Build:
    """One configuration of a port."""

    name: str
    port: str
    product: str  # The file that make leaves in its build folder.
    variables: Mapping[str, str]
    inputs: Sequence[Path] = ()  # A change to any of these files means a new build.
    environment: Mapping[str, str] = field(default_factory=dict)

    def stock_image(self) -> Path:
        """The image with nothing of the user's in it."""
        source = micropython_source()
        digest = hashlib.sha256(f"{source} {self.variables}".encode())
        for path in (source / "py" / "mpconfig.h", STOCK_MANIFEST, *self.inputs):
            digest.update(path.read_bytes())
        name = f"build-{self.name}-{digest.hexdigest()[:12]}"
        return cached(name, lambda folder: self._make(folder, [], folder / self.product)) / self.product

    def freeze(self, frozen: Path, image: Path) -> Path:
        """Write an `image` that also holds `frozen`: a manifest, or a folder of .py and .mpy files."""
        if not frozen.exists():
            raise DeviceError(f"{frozen} does not exist. Give a manifest, or a folder of modules to freeze.")
        folder = self.stock_image().parent
        with tempfile.TemporaryDirectory() as scratch, lock(folder):
            # The user's path goes in a manifest, never on make's command line, where it would be code.
            manifest = Path(scratch, "manifest.py")
            manifest.write_text(f"{'freeze' if frozen.is_dir() else 'include'}({str(frozen.resolve())!r})\n")
            self._make(folder, [manifest], image)
        return image

    def _make(self, folder: Path, manifests: list[Path], image: Path) -> None:
        variables = {
            **self.variables,
            "PYTHON": sys.executable,
            "FROZEN_MANIFEST": " ".join(map(str, [STOCK_MANIFEST, *manifests])),
            # Make wants a README.md in micropython-lib, of which Debian's source has only a part.
            "MPY_LIB_DIR": "$(TOP)",
            "MICROPY_MANIFEST_MPY_LIB_DIR": "$(abspath $(TOP))/lib/micropython-lib",
        }
        # Or each new day would recompile whatever shows the version.
        environment = {**self.environment, "SOURCE_DATE_EPOCH": "0"}
        make_port(self.port, folder / "objects", variables, environment)
        shutil.copy(folder / "objects" / self.product, image)


def make_port(
    port: str,
    objects: Path,
    variables: Mapping[str, str],
    environment: Mapping[str, str] | None = None,
) -> None:
    # MicroPython goes by file times alone, so it would keep the modules of the last image.
    shutil.rmtree(objects / "frozen_mpy", ignore_errors=True)
    (objects / "frozen_content.c").unlink(missing_ok=True)
    run_tool(
        "make",
        f"-j{os.cpu_count()}",
        _ALIGN_FROZEN,
        *(f"{name}={value}" for name, value in {**variables, "BUILD": objects}.items()),
        cwd=micropython_source() / "ports" / port,
        env={
            **(environment or {}),
            "MICROPY_MPYCROSS": mpy_cross.mpy_cross,
            "PYTHONPATH": str(EMULATED.parent / "tools"),
            "MAKEFLAGS": "",
        },
    )
