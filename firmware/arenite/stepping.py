"""Runs that pass through Python on their way: for events, for loops, or to give other tasks their turns."""

import time

from .errors import DataError, StaleError
from .events import FAULT, FEED, LOAD
from .guard import Guard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

    from .interpreter import Interpreter

_ALL_STEPS = 0x3FFFFFFF

_clock: "Any" = time


class Stepper(Guard):
    def __init__(self, net: "Interpreter", has_run: bool) -> None:
        super().__init__(net, has_run)
        self._events = net.model.code.EVENTS
        self._rows = {
            event[2]: net.arena.memory[event[2] : event[2] + event[3]]
            for event in self._events
            if event[0] == FEED
        }

    def invoke(self, read_row: "Callable | None") -> None:
        self.begin(self)
        try:
            self._run_through(read_row)
        except BaseException:
            self.abandon(self)
            raise
        self.end()

    def _run_through(self, read_row: "Callable | None") -> None:
        at = self.net.advance(0, _ALL_STEPS)
        while at:
            at = self.net.advance(at, _ALL_STEPS, read_row)

    def stopped(self, at: int) -> None:
        """Raise for a run that began without a guard, and met bad data or a stale input."""
        if self._events[-at - 1][0] == FAULT:
            self.run = self
            self.abandon(self)
        self.handle(at, None)

    def handle(self, at: int, read_row: "Callable | None") -> int:
        event = self._events[-at - 1]
        if event[0] == LOAD:
            self.net.weights.load(event[2], event[3])
        elif event[0] == FEED and read_row:
            self._check_row(read_row(self._rows[event[2]]), event[3])
        else:
            raise self._error(event)
        return event[1]

    def _check_row(self, got: "int | None", size: int) -> None:
        if got is not None and got != size:
            raise ValueError(f"a row takes {size} bytes, and {got} were read. Is the input too short?")

    def _error(self, event: tuple) -> Exception:
        name = self.net.model.__name__
        if event[0] == FEED:
            return ValueError(f"{name} was compiled with --feed-rows. Call feed(), not invoke()")
        return DataError(f"{name}: {event[2]}") if event[0] == FAULT else self.stale(event[2])

    def slices(self, slice_us: int, read_row: "Callable | None") -> "Generator":
        net, run = self.net, object()
        self.begin(run)
        self.suspect()  # this generator may be dropped without ever being closed
        try:
            started_us = _clock.ticks_us()
            at = net.advance(0, 1)
            while at:
                if _clock.ticks_diff(_clock.ticks_us(), started_us) >= slice_us:
                    # Until the run goes on, its half-updated state counts as reset.
                    mark = net.state[0] if net.state else 0
                    net.reset()
                    yield
                    if self.run is not run:
                        raise StaleError(
                            f"{net.model.__name__}: the arena was used while this run was paused. Leave its"
                            " inputs and the other models in its arena alone until the run ends"
                        )
                    if mark:
                        net.state[0] = mark
                    started_us = _clock.ticks_us()
                at = net.advance(at, 1, read_row)
        except BaseException:
            self.abandon(run)
            raise
        self.end()

    async def between_tasks(self, slice_us: int, read_row: "Callable | None") -> None:
        import asyncio

        run = self.slices(slice_us, read_row)
        try:
            for _ in run:
                await asyncio.sleep(0)
        finally:
            run.close()
