"""What a board has, found without writing to it."""

from dataclasses import dataclass

from arenite.layout import FORMAT
from arenite_host.device import DeviceError
from arenite_host.device.connection import Connection
from arenite_host.device.identity import Identity, identify

from . import on_board

# In the library: files on their way in, and the list of all that deploying has written. That list only grows,
# so that a cut cannot spoil it, and its name carries its version.
OWN_FOLDER = ".arenite"
LEDGER = "files-1.txt"
RUNTIME_ENTRY = "arenite/__init__.mpy"

_BUILT_IN = "try: help('modules')\nexcept NameError: pass"


@dataclass(frozen=True)
class Survey:
    identity: Identity
    heap_bytes: int  # free
    block_bytes: int  # the most in one piece
    executable_bytes: int | None  # on an ESP32, the most machine code in one piece
    library: str  # where modules go; "" is the root
    disk_bytes: int  # free
    disk_block_bytes: int
    owned: frozenset[str]  # paths in the library that earlier deploys wrote
    taken: frozenset[str]  # module names that are not Arenite's to use, in lower case

    @property
    def has_own_runtime(self) -> bool:
        """Frozen in, or put there by the user."""
        return "arenite" in self.taken


def survey(line: Connection) -> Survey:
    identity = identify(line)
    [(heap, block, executable)] = line.call(on_board.heap)
    [(folder, disk_block, free_blocks)] = line.call(on_board.library)
    library = folder.rstrip("/")
    owned = {text.strip() for text in line.call(on_board.lines_of, f"{library}/{OWN_FOLDER}/{LEDGER}")}

    taken = {word.partition("/")[0] for word in line.run(_BUILT_IN).partition("Plus any")[0].split()}
    # A runtime that mip has put over a deployed one is the one that gets imported.
    is_mips = line.call(on_board.checksums, library, ["arenite/__init__.py"])
    ours = owned | ({"arenite"} if RUNTIME_ENTRY in owned and not is_mips else set())
    for in_library, name in line.call(on_board.importable, folder):
        stem, _, suffix = name.lower().partition(".")
        if (name not in ours) if in_library else suffix != "bin":
            taken.add(stem)

    found = Survey(
        identity=identity,
        heap_bytes=heap,
        block_bytes=block,
        executable_bytes=executable,
        library=library,
        disk_bytes=disk_block * free_blocks,
        disk_block_bytes=max(disk_block, 512),
        owned=frozenset(owned),
        taken=frozenset(name.lower() for name in taken),
    )
    if found.has_own_runtime and line.call(on_board.runtime_format) != [FORMAT]:
        raise DeviceError(
            f"The board already has a module named arenite, which does not read models of format {FORMAT}."
            " Delete or rename it. If it is frozen in, flash stock firmware or run `arenite firmware` again."
        )
    return found
