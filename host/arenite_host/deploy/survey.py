"""What a board has, found without writing to it."""

from collections.abc import Iterable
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

_FROZEN = "the firmware"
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
    own_runtime: str | None  # where `import arenite` finds one that deploying did not bring

    @property
    def runtime_remedy(self) -> str:
        if self.own_runtime == _FROZEN:
            return "Run `arenite firmware` again with this model among the others, or flash stock firmware."
        return (
            f"Delete or rename it, as with `mpremote rm -r :{self.own_runtime}`,"
            " so that deploying brings one that matches."
        )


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
    runtimes = {".frozen": _FROZEN} if "arenite" in taken else {}
    search_path = line.call(on_board.search_path)
    for place, name in line.call(on_board.importable, search_path):
        stem, _, suffix = name.lower().partition(".")
        if (name not in ours) if place == folder else suffix != "bin":
            taken.add(stem)
            if stem == "arenite" and suffix in ("", "py", "mpy"):
                runtimes.setdefault(place, f"{place.rstrip('/')}/{name}")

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
        own_runtime=next((runtimes[place] for place in search_path if place in runtimes), None),
    )
    if found.own_runtime and line.call(on_board.runtime_format) != [FORMAT]:
        raise DeviceError(
            f"The board already has a module named arenite, in {found.own_runtime}, which does not read models"
            f" of format {FORMAT}. {found.runtime_remedy}"
        )
    return found


def require_runtime(line: Connection, board: Survey, model: str, files: Iterable[str]) -> None:
    """The board's own runtime must stand in for all of the one among a model's `files`."""
    modules = [
        path.removesuffix(".mpy").replace("/", ".")
        for path in files
        if path.startswith("arenite/") and not path.endswith(("_code.mpy", "__init__.mpy"))
    ]
    line.reset()
    if lacking := line.call(on_board.unusable, modules):
        raise DeviceError(
            f"The board imports its own copy of the runtime, from {board.own_runtime}. That was compiled for"
            f" another chip or another model, and has no working {', '.join(lacking)} for {model}."
            f" {board.runtime_remedy}"
        )
