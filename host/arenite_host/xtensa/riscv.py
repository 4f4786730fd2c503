"""Reads LLVM's RISC-V assembly into functions, in a form that is simple to translate."""

import re
from dataclasses import dataclass, field
from typing import Any

from arenite_host.codegen.translate import KernelError

# A name, then registers and labels as text and numbers as ints. `8(sp)` is 8 and "sp".
Line = tuple[Any, ...]

LABEL = ":"

# As instructions that have a rule anyway. Numbers stand for the alias's operands.
_ALIASES: dict[str, tuple] = {
    "not": ("xnor", 0, 1, "zero"),
    "snez": ("sltu", 0, "zero", 1),
    "sltz": ("slt", 0, 1, "zero"),
    "sgtz": ("slt", 0, "zero", 1),
    "beqz": ("beq", 0, "zero", 1),
    "bnez": ("bne", 0, "zero", 1),
    "bltz": ("blt", 0, "zero", 1),
    "bgez": ("bge", 0, "zero", 1),
    "blez": ("bge", "zero", 0, 1),
    "bgtz": ("blt", "zero", 0, 1),
}


@dataclass
class Function:
    name: str
    lines: list[Line] = field(default_factory=list)

    def stack_depths(self) -> dict[int, int]:
        """How far the stack pointer has gone down at each line. LLVM may put the prologue off."""
        places = {line[1]: i for i, line in enumerate(self.lines) if line[0] == LABEL}
        depths: dict[int, int] = {}
        waiting = [(0, 0)]
        while waiting:
            i, depth = waiting.pop()
            if i in depths or i == len(self.lines):
                continue
            depths[i], line = depth, self.lines[i]
            if line[:3] == ("addi", "sp", "sp"):
                depth -= line[3]
            elif line[1:2] == ("sp",) and line[0] != "sw":
                raise KernelError(f"{self.name} needs kilobytes of stack")
            if line[-1] in places:
                waiting.append((places[line[-1]], depth))
            if line[0] not in ("j", "ret", "tail"):
                waiting.append((i + 1, depth))
        return depths


def parse(assembly: str) -> list[Function]:
    functions: list[Function] = []
    for text in assembly.splitlines():
        words = re.findall(r"[^\s,()]+", text.partition("#")[0])
        if not words:
            continue
        if words[0].startswith(".L") and words[0].endswith(":"):
            functions[-1].lines.append((LABEL, words[0][:-1]))
        elif words[0].endswith(":"):
            functions.append(Function(words[0][:-1]))
        elif not words[0].startswith("."):
            _append(functions[-1].lines, _line(*words))
    for function in functions:
        function.lines = _without_saves(function.lines)
    return functions


def _line(name: str, *words: str) -> Line:
    operands: list = [int(word) if word.lstrip("-").isdigit() else word for word in words]
    if name == "lui":
        return "li", operands[0], operands[1] << 12
    if name in _ALIASES:
        return tuple(operands[part] if isinstance(part, int) else part for part in _ALIASES[name])
    return name, *operands


def _append(lines: list[Line], line: Line) -> None:
    """Two lines become one where Xtensa has an instruction for both."""
    if lines and len(line) == 4 and lines[-1][1:2] == line[1:2] == line[2:3]:
        match lines[-1], line:
            case ("li", to, high), ("addi", _, _, int(low)):
                lines[-1] = "li", to, high + low
                return
            case ("slli", to, source, up), ("srli", _, _, down) if down >= max(up, 16):
                lines[-1] = "extract", to, source, down - up, 32 - down
                return
    lines.append(line)


def _without_saves(lines: list[Line]) -> list[Line]:
    """The register windows keep the caller's registers, so a prologue need not."""
    saves = set()
    for i, line in enumerate(lines):
        if line[:3] == ("addi", "sp", "sp") and line[3] < 0:
            unsaved = {"ra", "s0", "s1"}
            for store in lines[i + 1 : i + 4]:
                if store[0] != "sw" or store[1] not in unsaved or store[3] != "sp":
                    break
                unsaved.remove(store[1])
                saves |= {store, ("lw", *store[1:])}
    return [line for line in lines if line not in saves]
