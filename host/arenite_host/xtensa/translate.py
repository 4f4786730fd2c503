"""From LLVM's RV32E assembly to a windowed Xtensa program, line by line."""

from collections.abc import Mapping
from typing import NamedTuple

from arenite_host.codegen.link import ENTRY
from arenite_host.codegen.translate import KernelError

from . import floats, integers
from .emitter import INCOMING, LINK, STACK, Emitter
from .encoding import Instruction, narrowed
from .layout import Item, Label
from .markers import IN_PLACE, Markers
from .riscv import LABEL, Function, Line, parse

_STORES = {"sb", "sh", "sw", "fsw"}
_ACCESSES = _STORES | {"lb", "lbu", "lh", "lhu", "lw", "flw"}
_ARGUMENT_REGISTERS = 6
_LINK_SLOT = "link"


class Signature(NamedTuple):
    """In words."""

    arguments: int
    results: int


def translate(assembly: str, signatures: Mapping[str, Signature]) -> list[Item]:
    # MicroPython calls the first byte, and literals must lie before the code that reads them.
    items: list[Item] = [("j", ENTRY)]
    routines: dict[str, list[Instruction]] = {}
    for function in parse(assembly):
        out = _translate_function(function, signatures[function.name])
        for value, label in out.literals.items():
            items += [Label(label, aligned=True), value]
        items += [Label(function.name, aligned=True), *out.items]
        routines |= out.routines
    for name, body in routines.items():
        items += [Label(name, aligned=True), *(narrowed(*instruction) for instruction in body)]
    return items


def _translate_function(function: Function, signature: Signature) -> Emitter:
    # The prologue and the arguments on the stack depend on what the body adds to the frame.
    draft = _Translation(function, signature, None).run()
    return _Translation(function, signature, draft).run() if draft.slots or draft.routines else draft


class _Translation:
    """The stack pointer moves only at ENTRY. LLVM's frame lies at the bottom of the Xtensa one."""

    def __init__(self, function: Function, signature: Signature, draft: Emitter | None) -> None:
        self.function = function
        self.signature = signature
        self.depths = function.stack_depths()
        self.own_bytes = max(self.depths.values())
        makes_calls = any(line[0] in ("call", "tail") for line in function.lines)
        self.out = Emitter(function.name, makes_calls, self.own_bytes)
        self.floats = floats.FloatRegisters(function.lines)
        self.markers = Markers()
        if draft:
            if draft.routines:
                draft.slot(_LINK_SLOT)  # CALL0 overwrites the return address
            self.out.slots, self.out.used_bytes = draft.slots, draft.used_bytes

    def run(self) -> Emitter:
        out = self.out
        out("entry", STACK, out.frame_bytes)
        self.keep_link("s32i")
        for i in range(min(self.signature.arguments, _ARGUMENT_REGISTERS)):
            out.move(out.first_argument + i, INCOMING + i)
        for i in sorted(self.depths):
            line = self.function.lines[i]
            try:
                self.line(self.in_frame(line, self.depths[i]))
            except (LookupError, TypeError, ValueError, StopIteration) as error:
                raise KernelError(f"Xtensa has no translation of `{' '.join(map(str, line))}`") from error
            is_write = len(line) > 1 and line[0] not in _STORES and not line[0].startswith("b")
            out.end_line(line[1] if is_write else None)
        return out

    def in_frame(self, line: Line, depth: int) -> Line:
        if line[0] not in _ACCESSES or line[3] != "sp" or line[2] < depth:
            return line
        return *line[:2], line[2] - depth + self.out.frame_bytes, "sp"  # an argument, in the caller's frame

    def line(self, line: Line) -> None:
        name, *operands = line
        if name == LABEL:
            self.out.label(*operands)
        elif name in ("call", "tail", "ret"):
            self.transfer(name, *operands)
        elif name == IN_PLACE or (name in _ACCESSES and operands[2] == "zero"):
            self.markers.translate(self.out, *line)
        elif name in floats.RULES:
            self.floats.translate(self.out, *line)
        elif line[:2] != ("addi", "sp"):
            integers.RULES[name](self.out, *operands)

    def transfer(self, name: str, callee: str = "") -> None:
        out = self.out
        if callee:
            out("call8", callee)
            out.forget()
        if name != "call":
            for i in range(self.signature.results):
                out.move(INCOMING + i, out.first_argument + i)
            self.keep_link("l32i")
            out("retw.n")

    def keep_link(self, access: str) -> None:
        if _LINK_SLOT in self.out.slots:
            self.out.access(access, LINK, STACK, self.out.slots[_LINK_SLOT])
