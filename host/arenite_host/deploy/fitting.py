"""Compiles models so that they fit a board's heap, which is tried by allocating as loading would."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from arenite_host.catalog.fit import loading_bytes
from arenite_host.compiler import Build, compile_model
from arenite_host.device import DeviceError
from arenite_host.device.connection import Connection
from arenite_host.errors import ModelError
from arenite_host.model.graph import Model
from arenite_host.options import Options, Weights

from . import on_board
from .romfs import Partition
from .survey import Survey

_SPARE_BYTES = 12_000  # that the user's program keeps, where streaming can free them
# A small window takes less itself. A large one lets more layers run together, by rows.
_OTHER_WINDOWS = (1024, 12_288)


@dataclass(frozen=True)
class Placed:
    build: Build
    in_rom: bool = False

    @property
    def weights(self) -> str:
        return "romfs" if self.in_rom else "stream" if self.build.constants.window_bytes else "heap"

    @property
    def held_bytes(self) -> int:
        return len(self.build.constants.data) if self.weights == "heap" else 0


class Fitter:
    def __init__(
        self, line: Connection, board: Survey, target: str, options: Options, progress: Callable[[str], None]
    ) -> None:
        self._line = line
        self._board = board
        self._target = target
        self._options = options
        self._progress = progress
        self._models: dict[str, Model] = {}
        self._compiled = cache(self._compile)

    def fit(
        self, models: dict[str, Model], rom: Partition, rom_sizes: list[int]
    ) -> tuple[list[Placed], bool]:
        """The builds, and whether one program can load them all. ROMFS already holds files of `rom_sizes`."""
        self._models = models
        alone: list[Placed] = []
        for name in models:
            in_rom = [len(x.build.constants.data) for x in alone if x.in_rom]
            alone.append(self._alone(name, rom, [*rom_sizes, *in_rom]))
        together = list(alone)
        while len(together) > 1 and not self._holds(together):
            largest = max(range(len(together)), key=lambda index: together[index].held_bytes)
            at_best = [replace(x, in_rom=True) for x in together]
            if (
                self._options.weights == Weights.FILE
                or not together[largest].held_bytes
                or not self._holds(at_best)
            ):
                return alone, False
            together[largest] = self._compiled(together[largest].build.name, Weights.STREAM)
        return together, True

    def heap_bytes(self, placed: Sequence[Placed]) -> int:
        small, blocks = self._allocations(placed)
        return small + max(sum(size for size in blocks if size > 0), -min(blocks))

    def _alone(self, name: str, rom: Partition, rom_sizes: list[int]) -> Placed:
        tried = []
        if self._options.weights != Weights.STREAM:
            whole = self._compiled(name, Weights.FILE)
            whole = replace(whole, in_rom=rom.holds([*rom_sizes, len(whole.build.constants.data)]))
            if self._holds([whole], _SPARE_BYTES):
                return whole
            tried.append(whole)
        if self._options.weights != Weights.FILE:
            try:
                tried.append(self._compiled(name, Weights.STREAM))
            except ModelError:  # the window may be what breaks --ram
                if not tried:
                    raise
        least = min(tried, key=lambda x: self.heap_bytes([x]))
        if self._holds([least]):
            return least
        # A slower plan may need less.
        others = self.heap_bytes([least]) - least.build.arena_bytes
        room = min(self._board.heap_bytes - others, self._board.block_bytes) - 512
        if 0 < room < least.build.arena_bytes:
            streams = least.weights == "stream"
            for window in _OTHER_WINDOWS if streams else _OTHER_WINDOWS[:1]:
                with suppress(ModelError):
                    weights = Weights.STREAM if streams else Weights.FILE
                    tight = replace(
                        least, build=self._compile(name, weights, ram=room, window_bytes=window).build
                    )
                    if self._holds([tight]):
                        return tight
        raise self._refusal(least)

    def _compile(self, name: str, weights: Weights, **changes: Any) -> Placed:
        self._progress(f"Compiling {self._models[name].name}")
        options = replace(self._options, weights=weights, **changes)
        return Placed(compile_model(self._models[name], self._target, name, options))

    def _allocations(self, placed: Sequence[Placed]) -> tuple[int, list[int]]:
        """As `on_board.holds` takes them. An ESP32 moves machine code out of the heap once it is read."""
        sign = -1 if "ESP32" in self._board.identity.machine else 1
        builds = [x.build for x in placed]
        blocks = [size for x in builds for size in (sign * len(x.modules.machine_code), len(x.driver.table))]
        blocks += [size for x in placed for size in (x.build.arena_bytes, x.held_bytes)]
        return loading_bytes(builds), blocks

    def _lacks_code_memory(self, placed: Sequence[Placed]) -> bool:
        room = self._board.executable_bytes
        return room is not None and sum(len(x.build.modules.machine_code) for x in placed) > room

    def _holds(self, placed: Sequence[Placed], spare_bytes: int = 0) -> bool:
        if self._lacks_code_memory(placed):
            return False
        small, blocks = self._allocations(placed)
        self._line.reset()
        return self._line.call(on_board.holds, small + spare_bytes, blocks) == [True]

    def _refusal(self, placed: Placed) -> DeviceError:
        build, board = placed.build, self._board
        needed = self.heap_bytes([placed])
        freeze = "freeze it with `arenite firmware`, which keeps code and weights in flash"
        if self._lacks_code_memory([placed]):
            return DeviceError(
                f"{build.model.name} has {build.code_bytes:,} bytes of machine code, and the board has room for"
                f" {board.executable_bytes:,}. Import less native code in boot.py, or {freeze}."
            )
        if needed <= board.heap_bytes and board.block_bytes < needed:
            largest = max(map(abs, self._allocations([placed])[1]))
            return DeviceError(
                f"The board's heap is fragmented. {build.model.name} needs {needed:,} bytes, in blocks of up to"
                f" {largest:,}. {board.heap_bytes:,} are free, but the largest block has {board.block_bytes:,}."
                " Have boot.py allocate less, and create the Interpreter before anything else."
            )
        parts = f"arena {build.arena_bytes:,}, code {build.code_bytes:,}"
        parts += f", weights {placed.held_bytes:,}" if placed.held_bytes else ""
        remedies = [
            *(["leave out --weights file"] if self._options.weights == Weights.FILE else []),
            *([] if self._options.feed_rows else ["try --feed-rows, which keeps the input out of the arena"]),
            freeze,
        ]
        return DeviceError(
            f"{build.model.name} needs about {needed:,} bytes of heap ({parts}), and the board has"
            f" {board.heap_bytes:,} free. Use a board with more RAM, or {', or '.join(remedies)}."
        )
