"""Turns LLVM's object file into one stretch of code that runs at any address."""

import io
import struct
from typing import Any

from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_x64

from .translate import KernelError

ENTRY = "entry"


def link(object_file: bytes) -> bytes:
    elf: Any = ELFFile(io.BytesIO(object_file))
    symbols = elf.get_section_by_name(".symtab")
    if symbols.get_symbol_by_name(ENTRY)[0]["st_value"] > 1:  # Thumb sets the lowest bit
        raise KernelError("the code does not start with its entry")
    code = bytearray(elf.get_section_by_name(".text").data())
    table = elf.get_section_by_name(".rela.text") or elf.get_section_by_name(".rel.text")
    # Only x86-64 reads constants from beside its code, by their distance from the instruction.
    starts: dict[int, int] = {}
    for relocation in table.iter_relocations() if table else ():
        symbol = symbols.get_symbol(relocation["r_info_sym"])
        section, at = symbol["st_shndx"], relocation["r_offset"]
        is_distance = relocation["r_info_type"] == ENUM_RELOC_TYPE_x64["R_X86_64_PC32"]
        if elf["e_machine"] != "EM_X86_64" or not is_distance or section == "SHN_UNDEF":
            raise KernelError(f"the code needs the address of {symbol.name}, and a board has no linker")
        if section not in starts:
            code += bytes(-len(code) % 16)
            starts[section] = len(code)
            code += elf.get_section(section).data()
        struct.pack_into("<i", code, at, starts[section] + symbol["st_value"] + relocation["r_addend"] - at)
    return bytes(code)
