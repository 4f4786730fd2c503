"""Gives instructions, labels and literals their addresses, and makes the bytes."""

from collections.abc import Container
from dataclasses import dataclass

from arenite_host.codegen.translate import KernelError
from arenite_host.errors import AreniteError

from .encoding import Instruction, encode, fits, size


@dataclass(frozen=True)
class Label:
    name: str
    aligned: bool = False  # calls and literals reach only whole words


# An int is a literal: a word that L32R reads, which is the only way to read executable memory.
Item = Instruction | Label | int

_PAIRS = (
    ("beq", "bne"),
    ("blt", "bge"),
    ("bltu", "bgeu"),
    ("beqz", "bnez"),
    ("bltz", "bgez"),
    ("blti", "bgei"),
)
_OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS}

_JUMP_BYTES = size("j")


def lay_out(items: list[Item], allowed: Container[str]) -> bytes:
    """Code for any address that is a multiple of four, where MicroPython both loads and freezes it."""
    far: set[int] = set()
    while True:
        addresses, labels = _addresses(items, far)
        out_of_reach = {
            i
            for i, item in enumerate(items)
            if isinstance(item, tuple) and item[0] in _OPPOSITE and i not in far
            if not fits(*_resolved(item, addresses[i], labels))
        }
        if not out_of_reach:
            break
        far |= out_of_reach

    code = bytearray()
    for i, item in enumerate(items):
        code += bytes(addresses[i] - len(code))  # never run: a jump or a return comes before an aligned label
        if isinstance(item, int):
            code += item.to_bytes(4, "little", signed=True)
        elif isinstance(item, tuple):
            if item[0] not in allowed:
                raise KernelError(f"this chip has no {item[0]} instruction")
            if i in far:
                code += encode(_OPPOSITE[item[0]], *item[1:-1], size(item[0]) + _JUMP_BYTES - 4)
                item = "j", item[-1]
            code += encode(*_reached(item, len(code), labels))
    return bytes(code + bytes(-len(code) % 4))


def _addresses(items: list[Item], far: set[int]) -> tuple[list[int], dict[str, int]]:
    addresses, labels, address = [], {}, 0
    for i, item in enumerate(items):
        if isinstance(item, Label):
            address += -address % 4 if item.aligned else 0
            labels[item.name] = address
        addresses.append(address)
        if not isinstance(item, Label):
            address += 4 if isinstance(item, int) else size(item[0]) + _JUMP_BYTES * (i in far)
    return addresses, labels


def _resolved(instruction: Instruction, address: int, labels: dict[str, int]) -> Instruction:
    name, label = instruction[0], instruction[-1]
    if label not in labels:
        raise KernelError(f"the code needs the address of {label}, and a board has no linker")
    origin = (address + 3) & ~3 if name == "l32r" else (address & ~3 if "call" in name else address) + 4
    return *instruction[:-1], labels[label] - origin


def _reached(instruction: Instruction, address: int, labels: dict[str, int]) -> Instruction:
    if len(instruction) == 1 or not isinstance(instruction[-1], str):
        return instruction
    resolved = _resolved(instruction, address, labels)
    if not fits(*resolved):
        raise AreniteError(
            "the model needs more machine code than an ESP32 can hold. Split it, or use --target portable."
        )
    return resolved
