"""MicroPython's unix port."""

import functools
import os
import platform
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arenite_host.device.base import (
    DEFAULT_TIMEOUT_S,
    DeviceError,
    require_folder,
    script_failure,
    script_timeout,
)
from arenite_host.device.build import Build
from arenite_host.device.cache import cached, run_tool
from arenite_host.device.identity import OLDEST_VERSION

DEFAULT_HEAP_BYTES = 256 << 20

# Debian's source lacks the libraries behind the features that are turned off.
UNIX_BUILD = Build(
    name="unix",
    port="unix",
    product="micropython",
    variables={
        **dict.fromkeys(["MICROPY_PY_SSL", "MICROPY_SSL_MBEDTLS", "MICROPY_PY_BTREE", "MICROPY_PY_FFI"], "0"),
        "MPY_CROSS_FLAGS": "-march=x64" if platform.machine() == "x86_64" else "",
    },
)


@functools.cache
def find_micropython() -> Path:
    """The unix port on PATH if it is new enough, else conda-forge's, else one built from source."""
    if (on_path := shutil.which("micropython")) and _is_new_enough(on_path):
        return Path(on_path).absolute()
    if shutil.which("micromamba"):
        with suppress(DeviceError):  # conda-forge does not have it for every platform.
            return cached("conda-micropython", _install_from_conda) / "env" / "bin" / "micropython"
    return UNIX_BUILD.stock_image()


def _is_new_enough(program: str) -> bool:
    check = f"import sys; sys.exit(sys.implementation.version < {OLDEST_VERSION})"
    return subprocess.run([program, "-c", check], capture_output=True).returncode == 0


def _install_from_conda(folder: Path) -> None:
    package = "micropython>={}.{}".format(*OLDEST_VERSION)
    run_tool("micromamba", "create", "-y", "-p", folder / "env", "-c", "conda-forge", package)


@dataclass(frozen=True)
class UnixPort:
    """Runs each script in a new process, with `folder` as its disk."""

    program: Path
    folder: Path
    heap_bytes: int = DEFAULT_HEAP_BYTES

    def put(self, directory: Path) -> None:
        shutil.copytree(require_folder(directory), self.folder, dirs_exist_ok=True)

    def execute(self, script: str, timeout: float = DEFAULT_TIMEOUT_S) -> str:
        try:
            result = subprocess.run(
                [self.program, "-X", f"heapsize={self.heap_bytes}"],
                input=script,
                cwd=self.folder,
                env={**os.environ, "MICROPYPATH": ".frozen:lib"},  # As on a board, and none of the user's.
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise script_timeout(timeout) from None
        output = result.stdout + result.stderr
        if result.returncode < 0:
            raise script_failure(f"MicroPython crashed: {signal.strsignal(-result.returncode)}.", output)
        if result.returncode:
            raise script_failure("The script failed on the unix port.", output)
        return result.stdout
