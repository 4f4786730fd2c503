"""The modules to freeze, and the manifest that names them."""

import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from arenite_host.emit.mpy import compile_module
from arenite_host.errors import AreniteError

MANIFEST = "manifest.py"
HEADING = "# Written by `arenite firmware`. Give its full path to MicroPython's make as FROZEN_MANIFEST.\n"
_MODULES = "modules"


def manifest_files(boards_own: Path, modules: dict[str, bytes]) -> dict[str, bytes]:
    """A folder's worth, which can be moved. It names each module, so that none of an earlier run slips in."""
    stock = [line for line in boards_own.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    listed = "".join(f"    {path!a},\n" for path in sorted(modules))
    text = HEADING + "\n".join([*stock, f'freeze_mpy("{_MODULES}", [\n{listed}])\n'])
    return {MANIFEST: text.encode(), **{f"{_MODULES}/{path}": data for path, data in modules.items()}}


def program_modules(main: Path | None, others: Sequence[Path], architecture: str | None) -> dict[str, bytes]:
    """The user's program, by path. A folder among `others` is a package."""
    modules: dict[str, bytes] = {}
    for name, source in [*([("main.py", main)] if main else []), *_sources(others)]:
        path = f"{name.removesuffix('.py')}.mpy"
        if path in modules or top_name(path) == "arenite":
            raise AreniteError(f"{source} would be a second {top_name(path)} in the firmware. Rename it.")
        try:
            modules[path] = compile_module(source.read_text(encoding="utf-8-sig"), name, architecture)
        except OSError as error:
            raise AreniteError(f"cannot read {source}: {error.strerror}. Check its path.") from None
        except UnicodeDecodeError:
            raise AreniteError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
        except subprocess.CalledProcessError as error:
            cause = [*re.findall(r'", (line \d+)', error.stderr), *error.stderr.splitlines()[-1:]]
            raise AreniteError(
                f"{source} is not valid MicroPython ({', '.join(cause)}). Correct it."
            ) from None
    return modules


def top_name(path: str) -> str:
    return path.partition("/")[0].removesuffix(".mpy")


def _sources(paths: Sequence[Path]) -> Iterable[tuple[str, Path]]:
    for path in paths:
        if path.is_dir():
            found = [
                (f"{path.resolve().name}/{x.relative_to(path).as_posix()}", x)
                for x in sorted(path.rglob("*.py"))
            ]
        else:
            found = [(path.name, path)] if path.suffix == ".py" else []
        if not found:
            raise AreniteError(
                f"{path} is neither a .py file nor a folder of them. Give one of those to --freeze."
            )
        for name, source in found:
            # MicroPython writes these names into C as they are.
            if not (name.isascii() and all(map(str.isidentifier, name.removesuffix(".py").split("/")))):
                raise AreniteError(
                    f"a board could not import {source}. Name it with letters, digits and _ only."
                )
        yield from found
