"""The runtime's files, as they go onto a board."""

import ast
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import arenite

from .mpy import compile_module

_PACKAGE = Path(arenite.__file__).parent


def runtime_files(kernel_modules: Iterable[str] = ()) -> dict[str, bytes]:
    """By path. Kernels are needed only by `portable` models, which bring those that they use."""
    sources = sorted(_PACKAGE.glob("*.py"))
    if kernels := _with_imports(kernel_modules):
        sources += [_PACKAGE / "kernels" / f"{name}.py" for name in sorted({"__init__", *kernels})]
    names = [source.relative_to(_PACKAGE.parent) for source in sources]
    return {name.with_suffix(".mpy").as_posix(): _compiled(name) for name in names}


@cache
def _compiled(name: Path) -> bytes:
    return compile_module((_PACKAGE.parent / name).read_text(encoding="utf-8"), name.as_posix())


def _with_imports(kernel_modules: Iterable[str]) -> set[str]:
    found, pending = set(), list(kernel_modules)
    while pending:
        name = pending.pop()
        if name not in found:
            found.add(name)
            tree = ast.parse((_PACKAGE / "kernels" / f"{name}.py").read_text(encoding="utf-8"))
            for node in tree.body:
                if isinstance(node, ast.ImportFrom) and node.level == 1:
                    pending += [node.module] if node.module else [alias.name for alias in node.names]
    return found
