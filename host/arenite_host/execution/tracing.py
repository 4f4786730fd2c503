"""Reads inner tensors out of a finished build, row by row, as its steps make them."""

import io
import struct
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from arenite_host.compiler import Build
from arenite_host.model.graph import Tensor
from arenite_host.prepare.steps import Step

from .session import Session

_UNWRITTEN = -1


@dataclass(frozen=True, order=True)
class Watch:
    """After the step at `place`, `size` bytes at `offset` in the arena are those from `start` of a tensor."""

    place: int
    tensor: int  # its number in `Tracer.tensors`
    offset: int
    size: int
    start: int


class Tracer:
    """`tensors` are those of the wanted ones that the build writes, in steps that run exactly once."""

    def __init__(self, build: Build, wanted: Iterable[Tensor]) -> None:
        home_of = build.plan.pieces.program.home
        conditional = _conditional(build.constants.steps)
        writes = defaultdict(list)  # by home: (step, start in the home, region)
        for step in build.constants.steps:
            for region in step.regions if step.kernel else ():
                if region.writes:
                    home, start = home_of(region.tensor)
                    writes[home].append((step, start + region.start, region))
        self.tensors: list[Tensor] = []
        self._watches: list[list[Watch]] = []
        for tensor in wanted:
            home, base = home_of(tensor)
            own = writes[home]
            if home.variable or any(step in conditional for step, *_ in own):
                continue
            # A byte is final after its last write.
            last = np.full(home.nbytes, _UNWRITTEN, np.int32)
            for number, (_, start, region) in enumerate(own):
                last[start : start + region.size] = number
            watches = []
            for start, end, number in _stretches(last[base : base + tensor.nbytes]):
                step, region_start, region = own[number]
                offset = build.plan.offset(region) + base + start - region_start
                watches.append(
                    Watch(build.driver.places[step], len(self.tensors), offset, end - start, start)
                )
            if watches:
                self.tensors.append(tensor)
                self._watches.append(sorted(watches))
        self._in_order = sorted(watch for watches in self._watches for watch in watches)

    @property
    def file(self) -> bytes:
        """`watches`, as the harness reads it."""
        return b"".join(struct.pack("<4i", w.place, w.tensor, w.offset, w.size) for w in self._in_order)

    def trace(
        self, session: Session, count: int, whole: Collection[Tensor]
    ) -> list[dict[Tensor, bytes | int]]:
        """For each invocation: the watched bytes of the tensors in `whole`, and a checksum of each other's."""
        numbers = {number for number, tensor in enumerate(self.tensors) if tensor in whole}
        sent = io.BytesIO(session.call("trace", f"{count}, {len(self.tensors)}, {numbers}"))
        traces = []
        for _ in range(count):
            data = {number: bytearray() for number in numbers}
            for watch in self._in_order:
                if watch.tensor in numbers:
                    data[watch.tensor] += sent.read(watch.size)
            checksums = np.frombuffer(sent.read(4 * len(self.tensors)), "<u4").tolist()
            traces.append(
                {x: bytes(data[i]) if i in numbers else checksums[i] for i, x in enumerate(self.tensors)}
            )
        return traces

    def watched_bytes(self, tensor: Tensor, value: np.ndarray) -> bytes:
        """Those of a tensor's value that a trace covers, in its order."""
        data = value.tobytes()
        return b"".join(data[w.start : w.start + w.size] for w in self._watches[self.tensors.index(tensor)])

    def checksum(self, tensor: Tensor, value: np.ndarray) -> int:
        return zlib.crc32(self.watched_bytes(tensor, value))


def _conditional(steps: Sequence[Step]) -> set[Step]:
    """Those between a jump and its label, which run many times or not at all."""
    numbers = {step: number for number, step in enumerate(steps)}
    found: set[Step] = set()
    for number, step in enumerate(steps):
        if isinstance(step.outcome, Step):
            first, last = sorted((number, numbers[step.outcome]))
            found.update(steps[first : last + 1])
    return found


def _stretches(values: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """(start, end, value) of each stretch of equal values that has been written."""
    for start, end in pairwise([0, *(np.flatnonzero(np.diff(values)) + 1).tolist(), len(values)]):
        if start < end and values[start] != _UNWRITTEN:
            yield start, end, int(values[start])
