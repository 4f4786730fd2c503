"""Runs that pause, to give other tasks and the watchdog their turns."""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

    from .interpreter import Interpreter

_clock: "Any" = time


def slices(net: "Interpreter", slice_us: int, read_row: "Callable | None") -> "Generator":
    guard, run = net.watch(), object()
    advance, ticks_us, ticks_diff = net.advance, _clock.ticks_us, _clock.ticks_diff
    guard.begin(run, read_row)
    try:
        at, started_us = 0, ticks_us()
        while at := advance(at, 1):
            if at > 0 and ticks_diff(ticks_us(), started_us) >= slice_us:
                yield
                guard.require_undisturbed(run)
                started_us = ticks_us()
    except BaseException:
        guard.abandon(run)
        raise
    guard.end()


async def between_tasks(run: "Generator") -> None:
    import asyncio

    try:
        for _ in run:
            await asyncio.sleep(0)
    finally:
        run.close()
