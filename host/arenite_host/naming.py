"""Module names that a board can import."""

import keyword
import re
import sys
import unicodedata
from pathlib import PurePath

from .errors import AreniteError

# MicroPython's own modules and start-up files, beyond the standard library. Each also answers to u<name>.
_BOARD_MODULES = """
    aioespnow apa106 arenite bluetooth boot btree cryptolib deflate dht ds18x20 esp esp32 espnow flashbdev framebuf
    inisetup lcd160cr lwip machine main micropython mip neopixel network ntptime onewire pyb requests stm tls vfs
    webrepl websocket
"""
_LONGEST = 48


def module_name(file_name: str, chosen: str | None = None) -> str:
    """The name that the user chose, which must be usable, or one made from the file's."""
    if chosen is not None:
        if (usable := _usable(chosen)) != chosen:
            raise AreniteError(f"a board could not import a model named {chosen!r}. Use --name {usable}.")
        return chosen
    return _usable(PurePath(file_name).stem)


def _usable(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = re.sub(r"\W+", "_", plain).strip("_")[:_LONGEST] or "model"
    if name[0].isdigit():
        name = f"model_{name}"[:_LONGEST]
    taken = {*_BOARD_MODULES.split(), *sys.stdlib_module_names}
    # FAT ignores case, and <name>_code belongs to the model <name>.
    lower = name.lower()
    shadows = lower in taken or lower.removeprefix("u") in taken or lower.endswith("_code")
    return f"{name[: _LONGEST - 6]}_model" if shadows or keyword.iskeyword(name) else name
