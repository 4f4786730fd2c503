"""Checks a finished plan by playing it through, with each byte of the head marked by what it holds.

It knows nothing of pieces, lifetimes or runs: only the steps, and the addresses that kernels will get.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from arenite.events import LOAD
from arenite_host.prepare.program import Program
from arenite_host.prepare.steps import Region, Request, Step, reads, writes

from .check import PlacementError

_WEIGHTS = -1  # the mark of what is streamed in


def check_plan(
    program: Program, steps: Sequence[Step], offset: Callable[[Region], int], head_bytes: int
) -> None:
    """Raise unless every step, and the user at the end, finds in each region what was last written to it."""
    head = np.zeros(head_bytes, np.int32)
    marks: dict[tuple[object, int], int] = {}

    def locate(region: Region) -> tuple[np.ndarray, int]:
        home, start = program.home(region.tensor)
        if home.variable or home.data is not None or not region.size:
            return head[:0], 0
        at, within = offset(region), start + region.start
        if at < 0 or at + region.size > head_bytes or (at - within) % 4:
            raise PlacementError(f"{region.tensor.name!r} is misaligned or outside the head, at {at}")
        # A tensor's byte has one place, so its distance from that place names it.
        return head[at : at + region.size], marks.setdefault((home, at - within), len(marks) + 1)

    def play(regions: Sequence[Region], when: str) -> None:
        located = [(region, *locate(region)) for region in regions]
        for before_writing in (True, False):
            for region, place, mark in located:
                if (region.reads or not before_writing) and (place != mark).any():
                    raise PlacementError(f"{region.tensor.name!r} does not hold its own bytes {when}")
            for region, place, mark in located:
                if region.writes and before_writing:
                    place[:] = mark

    play([writes(tensor) for tensor in program.inputs[bool(program.fed_row_bytes) :]], "at the start")
    loaded = head[:0]
    for number in _each_loop_twice(steps):
        step = steps[number]
        if isinstance(step.outcome, Request) and step.outcome.kind == LOAD:
            loaded = head[head_bytes - step.outcome.size :]
            loaded[:] = _WEIGHTS
        play(step.regions, f"at step {number}")
        homes = (program.home(region.tensor)[0] for region in step.regions)
        if (loaded != _WEIGHTS).any() and any(x.data is not None and not x.variable for x in homes):
            raise PlacementError(f"streamed weights are overwritten at step {number}")
    play([reads(tensor) for tensor in program.outputs], "at the end")


def _each_loop_twice(steps: Sequence[Step]) -> Iterator[int]:
    numbers = {step: number for number, step in enumerate(steps)}
    repeated = set()
    at = 0
    while at < len(steps):
        yield at
        target = steps[at].outcome
        if isinstance(target, Step) and numbers[target] < at and at not in repeated:
            repeated.add(at)
            at = numbers[target]
        else:
            at += 1
