"""Makes `.mpy` files with mpy-cross, and puts machine code into them."""

import subprocess
import tempfile
from pathlib import Path

import mpy_cross

_VIPER_KIND = 2

# The last thing in a module's file is its last function.
_EMPTY_VIPER = "@micropython.viper\ndef run():\n    pass\n"


def compile_module(source: str, name: str, architecture: str | None = None, lean: bool = False) -> bytes:
    """`name` is the path under which the module is imported, and frozen: "arenite/arena.py".

    A `lean` module has no line numbers for tracebacks, and no asserts.
    """
    with tempfile.TemporaryDirectory(prefix="arenite-") as folder:
        text, compiled = Path(folder, "module.py"), Path(folder, "module.mpy")
        text.write_text(source, encoding="utf-8")
        options = [f"-march={architecture}"] if architecture else []
        options += ["-O3"] * lean
        # Its own heap is 2 MB, and a model's weights are in the source.
        options += ["-X", f"heapsize={(2 << 20) + 3 * len(source)}"]
        command = [mpy_cross.mpy_cross, *options, "-s", name, "-o", compiled, text]
        subprocess.run(command, check=True, stderr=subprocess.PIPE, encoding="utf-8", errors="replace")
        return compiled.read_bytes()


def native_module(source: str, name: str, architecture: str, code: bytes) -> bytes:
    """The module, with `code` as the body of one more function, `run`.

    A viper function is the one native kind that every port with an emitter loads and can freeze.
    """
    template = compile_module(source + _EMPTY_VIPER, name, architecture)
    # It ends with the body's length and kind, the body, and one byte of flags.
    length = next(n for n in range(1, len(template)) if template[: -n - 1].endswith(_body_header(n)))
    before = template[: -length - 1 - len(_body_header(length))]
    return before + _body_header(len(code)) + code + b"\0"


def _body_header(length: int) -> bytes:
    value = length << 3 | _VIPER_KIND
    groups = [value >> shift & 0x7F for shift in range(0, value.bit_length(), 7)]
    # The byte before it counts the module's functions: one.
    return bytes([1, *(0x80 | group for group in groups[:0:-1]), groups[0]])
