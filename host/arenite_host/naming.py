"""Module names that a board can import."""

import keyword
import re
import sys
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import PurePath

from .errors import AreniteError

# MicroPython's own modules and start-up files, beyond the standard library. Each also answers to u<name>.
_BOARD_MODULES = """
    aioespnow apa106 arenite arenite_harness arenite_painter arenite_pointer
    bluetooth boot btree cryptolib deflate dht ds18x20 esp esp32 espnow flashbdev framebuf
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


def module_names(
    file_names: Sequence[str], chosen: str | None = None, taken: Iterable[str] = ()
) -> list[str]:
    """For models that go onto one board, clear of one another and of the modules named in `taken`."""
    if chosen is not None and len(file_names) > 1:
        raise AreniteError("--name goes with one model. Rename the files, or give one model at a time.")
    names, used = [], {name.lower() for name in taken}
    for file_name in file_names:
        usual = module_name(file_name, chosen)
        others = (f"{usual[: _LONGEST - 9]}_model{number if number > 1 else ''}" for number in count(1))
        name = next(x for x in chain([usual], others) if not used & {x.lower(), f"{x.lower()}_code"})
        if chosen not in (None, name):
            raise AreniteError(f"the board already has a module or a file named {chosen}. Use --name {name}.")
        names.append(name)
        used.add(name.lower())
    return names


def renaming(file_name: str, name: str) -> str | None:
    """What to tell the user, if importing the name that they would expect gives something else."""
    stem = PurePath(file_name).stem
    expected = stem if name.startswith(f"{stem}_model") else module_name(file_name)
    return None if name == expected else f"The name {expected} is taken, so {file_name} is {name}."


def _usable(text: str) -> str:
    text = unicodedata.normalize("NFKD", text)
    plain = text.encode("ascii", "ignore").decode()
    name = re.sub(r"\W+", "_", plain).strip("_")[:_LONGEST] or "model"
    if not all(x.isascii() or unicodedata.combining(x) for x in text):  # more than accents was dropped
        name = f"{name[: _LONGEST - 15]}_{zlib.crc32(ascii(text).encode()):08x}"
    if name[0].isdigit():
        name = f"model_{name}"[:_LONGEST]
    taken = {*_BOARD_MODULES.split(), *sys.stdlib_module_names}
    # FAT ignores case, and <name>_code belongs to the model <name>.
    lower = name.lower()
    shadows = lower in taken or lower.removeprefix("u") in taken or lower.endswith("_code")
    return f"{name[: _LONGEST - 6]}_model" if shadows or keyword.iskeyword(name) else name
