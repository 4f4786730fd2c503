"""Lays out the constants: all at once, or load after load through a window.

Every load ends at the top of the head, and reaches down over whatever the plan leaves idle at the time.
Large weights tend to come where activations are small, so the window seldom adds much to the arena.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from arenite.events import LOAD
from arenite.layout import ALIGNMENT, align_up
from arenite_host.model.graph import Tensor
from arenite_host.prepare.steps import Request, Step

from .plan import MemoryPlan


@dataclass
class Load:
    """Constants that are in memory together. Equal ones are there once."""

    data: bytearray = field(default_factory=bytearray)
    offsets: dict[Tensor, int] = field(default_factory=dict)
    _by_content: dict[bytes, int] = field(default_factory=dict)

    def add(self, tensors: Iterable[Tensor]) -> None:
        for tensor in self._new(tensors):
            assert tensor.data is not None
            content = tensor.data.tobytes()
            if content not in self._by_content:
                self._by_content[content] = len(self.data)
                self.data += content + bytes(-len(content) % ALIGNMENT)
            self.offsets[tensor] = self._by_content[content]

    def size_with(self, tensors: Iterable[Tensor]) -> int:
        """At most."""
        return len(self.data) + sum(align_up(tensor.nbytes, ALIGNMENT) for tensor in self._new(tensors))

    def _new(self, tensors: Iterable[Tensor]) -> list[Tensor]:
        return [tensor for tensor in tensors if tensor not in self.offsets]


@dataclass(frozen=True)
class Constants:
    steps: list[Step]  # the program, with any requests to load
    loads: dict[Step, Load]  # in which each step finds its constants
    data: bytes
    window_bytes: int = 0  # the largest load, or 0 when all are in memory
    extra_bytes: int = 0  # by which the window makes the head larger than the plan's


@dataclass
class _Stretch:
    """Steps that one load serves."""

    steps: list[Step] = field(default_factory=list)
    load: Load = field(default_factory=Load)
    floor: int = 0  # no byte of the head from here up is live during them

    def add(self, steps: list[Step], tensors: Iterable[Tensor], floor: int) -> None:
        self.steps += steps
        self.load.add(tensors)
        self.floor = max(self.floor, floor)

    @property
    def is_closed(self) -> bool:
        """What the window holds after a label depends on the way there."""
        return bool(self.steps) and self.steps[-1].is_control


def lay_out_constants(plan: MemoryPlan, window_bytes: int | None) -> Constants:
    """With a window, the file holds the loads in their order, so that it is read from start to end."""
    if not window_bytes:
        load = Load()
        load.add(dict.fromkeys(x for step in plan.steps for x in _constants_of(step, plan)))
        return Constants(plan.steps, dict.fromkeys(plan.steps, load), bytes(load.data))

    needed = list(_within_runs(plan, window_bytes))
    top = max(plan.head_bytes, ALIGNMENT, *(x.floor + len(x.load.data) for x in needed))
    stretches = _joined(needed, top)
    window = max(ALIGNMENT, *(len(x.load.data) for x in stretches))
    steps, loads, data = [], {}, bytearray()
    for stretch in stretches:
        load = stretch.load
        if load.data:
            steps.append(Step(outcome=Request(LOAD, len(load.data), len(data))))
            data += load.data
        load.offsets = {x: at + window - len(load.data) for x, at in load.offsets.items()}
        steps += stretch.steps
        loads.update(dict.fromkeys(stretch.steps, load))
    return Constants(steps, loads, bytes(data), window, top - plan.head_bytes)


def _constants_of(step: Step, plan: MemoryPlan) -> list[Tensor]:
    homes = dict.fromkeys(plan.pieces.program.home(region.tensor)[0] for region in step.regions)
    return [home for home in homes if home.data is not None and not home.variable]


def _within_runs(plan: MemoryPlan, window_bytes: int) -> Iterator[_Stretch]:
    """The layers of a run take turns, so they must share a load, or it would be read again for every row."""
    starts = {plan.pieces.first_step[first] for first, _ in plan.runs}
    stretch = _Stretch()
    for time, (step, floor) in enumerate(zip(plan.steps, _floors(plan), strict=True)):
        tensors, size = _constants_of(step, plan), len(stretch.load.data)
        overflows = size and stretch.load.size_with(tensors) > max(window_bytes, size)
        if time in starts or overflows or stretch.is_closed:
            yield stretch
            stretch = _Stretch()
        stretch.add([step], tensors, floor)
    yield stretch


def _joined(stretches: list[_Stretch], top: int) -> list[_Stretch]:
    """Each load costs a return to Python, so neighbours share one wherever it fits under `top`."""
    joined = stretches[:1]
    for stretch in stretches[1:]:
        last, tensors = joined[-1], stretch.load.offsets
        if last.is_closed or max(last.floor, stretch.floor) + last.load.size_with(tensors) > top:
            joined.append(stretch)
        else:
            last.add(stretch.steps, tensors, stretch.floor)
    return joined


def _floors(plan: MemoryPlan) -> list[int]:
    """For each step, where its highest live byte ends."""
    floors = np.zeros(len(plan.order) + 2, int)
    for buffer, offset in zip(plan.buffers, plan.buffer_offsets, strict=True):
        for piece in buffer.pieces:
            during = floors[piece.first : piece.last + 1]
            np.maximum(during, align_up(offset + piece.start + piece.size, ALIGNMENT), out=during)
    return floors[1:-1].tolist()
