"""The runtime's files, as they go onto a board."""

import ast
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path

import arenite
from arenite_host.codegen.machine import compile_function
from arenite_host.targets import find_target
from arenite_host.targets.target import Target

from .mpy import compile_module, native_module

_PACKAGE = Path(arenite.__file__).parent

# The kernels that the runtime itself calls: how many writable buffers, constant buffers and ints `run` takes.
_OWN_KERNELS = {"edges": (2, 1, 3), "pixels": (3, 0, 1), "samples": (2, 0, 2)}


def runtime_files(
    target: Target, kernel_modules: Iterable[str] = (), images: bool = True
) -> dict[str, bytes]:
    """By path, less what cannot be used: `images` says whether some input has the shape of one.

    Only `portable` needs kernels as bytecode: the runtime's own, and those that a model names.
    """
    unused = ([] if images else ["image", "pixels"]) + (
        [] if target.constant_alignment > 1 else ["alignment"]
    )
    own_kernels = [name for name in _OWN_KERNELS if name not in unused]
    sources = [source for source in sorted(_PACKAGE.glob("*.py")) if source.stem not in unused]
    if not target.processor:
        kernels = _with_imports(["__init__", *own_kernels, *kernel_modules])
        sources += [_PACKAGE / "kernels" / f"{name}.py" for name in sorted(kernels)]
    names = [source.relative_to(_PACKAGE.parent) for source in sources]
    files = {name.with_suffix(".mpy").as_posix(): _compiled(name) for name in names}
    return files | {
        f"arenite/{name}_code.mpy": _native(name, target.name) for name in own_kernels if target.processor
    }


@cache
def _native(kernel: str, target_name: str) -> bytes:
    target = find_target(target_name)
    assert target.processor and target.mpy_architecture
    run = import_module(f"arenite.kernels.{kernel}").run
    code = compile_function(run, *_OWN_KERNELS[kernel], target.processor)
    return native_module(
        f"TARGET = {target.name!r}\n", f"arenite/{kernel}_code.py", target.mpy_architecture, code
    )


@cache
def _compiled(name: Path) -> bytes:
    source = (_PACKAGE.parent / name).read_text(encoding="utf-8")
    # mpy-cross drops the imports that only types need, once it can see that they never run.
    source = source.replace("TYPE_CHECKING = False\nif TYPE_CHECKING:", "\nif False:")
    return compile_module(source, name.as_posix(), lean=True)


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
