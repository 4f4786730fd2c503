"""The Arenite compiler and the `arenite` command.

build = arenite_host.compile_model("kws.tflite", "cortex-m4")
assert arenite_host.verify(build).ok
build.write("build")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .compiler import Build, compile_model
    from .errors import AreniteError
    from .execution.measuring import bench
    from .execution.running import run
    from .execution.verifying import verify
    from .options import Options, Weights

__all__ = ["AreniteError", "Build", "Options", "Weights", "bench", "compile_model", "run", "verify"]

# Each is imported on first use, so that `arenite --help` loads neither numpy nor LLVM.
_MODULES = {
    "AreniteError": "errors",
    "Build": "compiler",
    "Options": "options",
    "Weights": "options",
    "bench": "execution.measuring",
    "compile_model": "compiler",
    "run": "execution.running",
    "verify": "execution.verifying",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
