"""What compiled models need of a board, against what it has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from arenite_host.options import Options

from .boards import Board

if TYPE_CHECKING:
    from arenite_host.compiler import Build

# The heap that the runtime takes: its objects alone when frozen, and its bytecode too when imported.
_FROZEN_RUNTIME_BYTES = 7_000  # with a guard and real values
_IMPORTED_RUNTIME_BYTES = 16_000
_GAP_BYTES = 8_000  # that importing leaves between the objects that stay, too small for an arena or weights
_MODEL_BYTES = 1_500
_EVENT_BYTES = 100


@dataclass(frozen=True)
class Sizes:
    heap: int
    block: int  # of the heap, in one piece
    flash: int  # of the filesystem, or for frozen modules


@dataclass(frozen=True)
class Fit:
    """For each way onto a board, what is too small, in words. A way with no shortage fits."""

    frozen: list[str]
    deployed: list[str]  # with the weights on the heap
    streamed: list[str]  # deployed, with the weights read through a window


def fit(build: "Build", board: Board) -> Fit:
    """`build` is for the board's target. Wherever it keeps its weights, all three ways are judged."""
    room = Sizes(board.heap_bytes, board.block_bytes, board.disk_bytes)
    return Fit(
        frozen=shortages(frozen_needs([build]), replace(room, flash=board.frozen_bytes)),
        deployed=shortages(deployed_needs([build], streamed=False), room),
        streamed=shortages(deployed_needs([build], streamed=True), room),
    )


def shortages(needs: Sizes, room: Sizes) -> list[str]:
    kinds = [
        ("heap", needs.heap, room.heap),
        ("heap in one block", needs.block, room.block),
        ("flash", needs.flash, room.flash),
    ]
    return [f"{need:,} bytes of {kind}, and has {has:,}" for kind, need, has in kinds if need > has]


def frozen_needs(builds: Sequence["Build"]) -> Sizes:
    arena = max(build.arena_bytes for build in builds)
    return Sizes(arena + _FROZEN_RUNTIME_BYTES, arena, _file_bytes(builds))


def deployed_needs(builds: Sequence["Build"], streamed: bool) -> Sizes:
    """Of one model at a time."""
    heap = block = 0
    for build in builds:
        window = build.constants.window_bytes or Options.window_bytes
        arena = build.arena_bytes - build.constants.extra_bytes + (window if streamed else 0)
        weights = 0 if streamed else len(build.constants.data)
        code = len(build.modules.machine_code) + len(build.driver.table)
        heap = max(heap, arena + weights + code + loading_bytes([build]))
        block = max(block, arena, weights, build.code_bytes)
    return Sizes(heap, block, _file_bytes(builds))


def loading_bytes(builds: Sequence["Build"]) -> int:
    """The heap that imported models take in small objects: all but their code, tables, arenas and weights."""
    total = _IMPORTED_RUNTIME_BYTES + _GAP_BYTES
    total += sum(_MODEL_BYTES + _EVENT_BYTES * len(build.driver.events) for build in builds)
    portable = [build for build in builds if not build.target.processor]
    kernels = {path: len(data) for x in portable for path, data in x.files.items() if "/kernels/" in path}
    return total + 2 * (sum(kernels.values()) + sum(build.code_bytes for build in portable))


def _file_bytes(builds: Sequence["Build"]) -> int:
    return sum({path: len(content) for build in builds for path, content in build.files.items()}.values())
