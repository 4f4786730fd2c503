"""Modules with which a board measures its stack: paint below the stack pointer, run, and see what is left."""

from arenite_host.emit.mpy import compile_module, native_module

POINTER, PAINTER = "arenite_pointer", "arenite_painter"

# The probe's own frames lie in this much below the stack pointer, so it is not painted.
MARGIN_BYTES = 192

_PAINTING = """
@micropython.viper
def paint(bottom: ptr32, size: int):
    for i in range(size >> 2):
        bottom[i] = 0x1A5C3E97
@micropython.viper
def untouched(bottom: ptr32, size: int) -> int:
    i = 0
    while i < size >> 2 and bottom[i] == 0x1A5C3E97:
        i += 1
    return i << 2
"""

# Python cannot ask for the stack pointer. Each of these returns its caller's, plus 1: the small int of half of it.
_STACK_POINTER = {
    "x64": "488d442409 c3",  # lea rax, [rsp + 9]; ret
    "arm": "6846 0130 7047",  # mov r0, sp; adds r0, #1; bx lr
    "rv3": "13051100 67800000",  # addi a0, sp, 1; ret
    "xte": "364100 22c121 1df0",  # entry a1, 32; addi a2, a1, 33; retw.n
}


def probe_files(architecture: str) -> dict[str, bytes]:
    code = bytes.fromhex(_STACK_POINTER[architecture[:3]])
    return {
        f"{POINTER}.mpy": native_module("", f"{POINTER}.py", architecture, code),
        f"{PAINTER}.mpy": compile_module(_PAINTING, f"{PAINTER}.py", architecture),
    }
