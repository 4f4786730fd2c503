"""Source code that the builds need, from Debian's source packages."""

import os
import platform
import shutil
import tempfile
from pathlib import Path

from arenite_host.device.base import DeviceError
from arenite_host.device.cache import cached, run_tool

# A stable release, so its versions stay put: MicroPython 1.25. Debian 12 has none new enough.
SUITE = "trixie"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def micropython_source() -> Path:
    """The checkout that MICROPY_DIR names, else Debian's source."""
    if setting := os.environ.get("MICROPY_DIR"):
        if not Path(setting, "py", "mpconfig.h").is_file():
            raise DeviceError(
                f"MICROPY_DIR is {setting}, which is no MicroPython checkout. Correct or unset it."
            )
        return Path(setting).resolve()
    return debian_source("micropython")


def debian_source(package: str, *patterns: str) -> Path:
    """The upstream files of a source package: all of them, or those that match the patterns."""

    def unpack(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            archive = _download(package, Path(scratch))
            options = ["--strip-components=1", "--no-same-owner", "--wildcards"]
            run_tool("tar", "-xf", archive, *options, *patterns, cwd=folder)

    return cached(f"source-{package}-{SUITE}", unpack)


def _download(package: str, scratch: Path) -> Path:
    """Apt works on lists of its own here, so this needs no root and leaves the machine's alone."""
    (scratch / "sources.list").write_text(f"deb-src [signed-by={KEYRING}] {_mirror()} {SUITE} main\n")
    (scratch / "lists" / "partial").mkdir(parents=True)
    apt = [
        "apt-get",
        f"-oDir::Etc::sourcelist={scratch}/sources.list",
        "-oDir::Etc::sourceparts=-",
        f"-oDir::State::lists={scratch}/lists",
        f"-oDir::Cache={scratch}",
    ]
    run_tool(*apt, "update", "--error-on=any")
    run_tool(*apt, "source", "--download-only", "--only-source", package, cwd=scratch)
    return next(scratch.glob("*.orig.tar.?z"))


def _mirror() -> str:
    """Where this machine gets Debian's packages."""
    if shutil.which("apt-get") and Path(KEYRING).exists():
        release = platform.freedesktop_os_release().get("VERSION_CODENAME")
        query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
        if mirrors := run_tool(*query, f"Release: {release}", "Component: main").split():
            return mirrors[0]
    raise DeviceError(
        "The sources for this build come from Debian, and apt here has no Debian mirror. "
        "Set MICROPY_DIR to a MicroPython checkout. The Xtensa board builds on Debian only."
    )
