"""The user's cache of sources and builds, and the tools that fill it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from arenite_host.device.base import DeviceError


def cache_root() -> Path:
    return Path(os.environ.get("ARENITE_CACHE") or user_cache_path("arenite")).absolute()


def lock(folder: Path) -> FileLock:
    """Held while a folder of the cache is written, so that processes may share the cache."""
    return FileLock(f"{folder}.lock")


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder `name`, which `fill` makes the first time. One that was cut off is made afresh."""
    folder = cache_root() / name
    complete = folder / ".complete"
    if not complete.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with lock(folder):
            if not complete.exists():
                print(f"Preparing {folder}, once only.", file=sys.stderr)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                complete.touch()
    return folder


def run_tool(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Run a program with `env` added to the environment, and return its output."""
    try:
        result = subprocess.run(
            command, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise DeviceError(f"{command[0]} is not installed. Install it and try again.") from None
    if result.returncode:
        raise DeviceError(f"{command[0]} failed:\n{result.stdout[-500:]}{result.stderr[-3000:]}".rstrip())
    return result.stdout
