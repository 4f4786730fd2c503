"""Lays out the constants: all at once, or load after load through a window."""

from dataclasses import dataclass, field

from arenite.events import LOAD
from arenite.layout import ALIGNMENT
from arenite_host.model.graph import Tensor
from arenite_host.prepare.program import Program
from arenite_host.prepare.steps import Request, Step


@dataclass
class Load:
    """Constants that are in memory together. Equal ones are there once."""

    data: bytearray = field(default_factory=bytearray)
    offsets: dict[Tensor, int] = field(default_factory=dict)
    _by_content: dict[bytes, int] = field(default_factory=dict)

    def add(self, tensor: Tensor) -> None:
        if tensor not in self.offsets:
            assert tensor.data is not None
            content = tensor.data.tobytes()
            if content not in self._by_content:
                self._by_content[content] = len(self.data)
                self.data += content + bytes(-len(content) % ALIGNMENT)
            self.offsets[tensor] = self._by_content[content]


@dataclass(frozen=True)
class Constants:
    steps: list[Step]  # the program, with any requests to load
    loads: dict[Step, Load]  # in which each step finds its constants
    data: bytes
    window_bytes: int  # 0 when all are in memory


def lay_out_constants(steps: list[Step], program: Program, window_bytes: int | None) -> Constants:
    """With a window, each load serves as many steps as it can, and the file holds the loads in their order."""
    groups: list[tuple[Load, list[Step]]] = [(Load(), [])]
    for step in steps:
        homes = dict.fromkeys(program.home(region.tensor)[0] for region in step.regions)
        needed = [home for home in homes if home.data is not None and not home.variable]
        load = groups[-1][0]
        more = sum(tensor.nbytes + ALIGNMENT - 1 for tensor in needed if tensor not in load.offsets)
        if window_bytes and more and load.data and len(load.data) + more > window_bytes:
            groups.append((Load(), []))
        load, served = groups[-1]
        for tensor in needed:
            load.add(tensor)
        served.append(step)
        # What the window holds after a label depends on the way there.
        if window_bytes and step.is_control:
            groups.append((Load(), []))

    loads = {step: load for load, served in groups for step in served}
    if not window_bytes:
        return Constants(steps, loads, bytes(groups[0][0].data), 0)
    with_loads, data = [], bytearray()
    for load, served in groups:
        if load.data:
            with_loads.append(Step(outcome=Request(LOAD, len(load.data), len(data))))
            data += load.data
        with_loads += served
    return Constants(with_loads, loads, bytes(data), max(ALIGNMENT, *(len(load.data) for load, _ in groups)))
