"""Notices inputs and outputs that have been overwritten, so that they raise instead of giving garbage.

Inference reuses an input's bytes. It leaves a stamp at their end, which refilling removes: that works
even through a view that the program holds on to. Models that share a head also tell each other which of
its bytes they take.
"""

import struct

from .errors import StaleError
from .layout import FED, OVERWRITTEN, STAMP, read_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .arena import Arena


class Guard:
    """Tensors are numbered as their records are: inputs, then outputs."""

    def __init__(self, model: "Any", arena: "Arena") -> None:
        self._model = model
        self._peers = arena.guards
        self._spans: list = []  # (start, end, whether it is whole after a run)
        self._stamps: list = []  # (input, view of its last bytes)
        for index in range(model.INPUTS + model.OUTPUTS):
            offset, nbytes, flags = read_record(model.RECORDS, index)[:3]
            end = offset if flags & FED else offset + nbytes
            self._spans.append((offset, end, not flags))
            if flags & OVERWRITTEN:
                self._stamps.append((index, arena.memory[end - len(STAMP) : end]))
        self._lost = 0  # a bit for each tensor
        self._finished = False
        self.intact = False  # nothing has disturbed the run that began last
        self._peers.append(self)

    def begin(self) -> None:
        for index, stamp in self._stamps:
            if stamp == STAMP:
                raise self._stale(index)
        if self._lost:
            for index in range(self._model.INPUTS):
                if self._lost >> index & 1:
                    raise self._stale(index)
        if len(self._peers) > 1:
            self._take(0, self._model.HEAD_BYTES)
        self.intact = True

    def end(self) -> None:
        if len(self._peers) > 1:
            self._stamp_peers()
        for _, stamp in self._stamps:
            struct.pack_into("8s", stamp, 0, STAMP)
        self._lost = 0
        self._finished = True

    def abandon(self) -> None:
        """After a run that stopped half-way."""
        if self.intact:
            self.end()
        self.intact = False
        self._finished = True
        self._lost |= ((1 << self._model.OUTPUTS) - 1) << self._model.INPUTS

    def fetch(self, index: int) -> None:
        """The program has asked for a tensor's bytes: an input to write it, an output to read it."""
        start, end, _ = self._spans[index]
        if index < self._model.INPUTS:
            self._lost &= ~(1 << index)
            self.intact = False
            self._take(start, end)
            return
        if self._lost >> index & 1:
            raise self._stale(index)
        for refilled, stamp in self._stamps:
            if self._finished and stamp != STAMP and self._overlaps(refilled, start, end):
                raise self._stale(index)

    def _overlaps(self, index: int, start: int, end: int) -> bool:
        span = self._spans[index]
        return max(span[0], start) < min(span[1], end)

    def _take(self, start: int, end: int) -> None:
        for peer in self._peers:
            if peer is not self:
                peer.intact = False
                for index in range(len(peer._spans) if peer._finished else peer._model.INPUTS):
                    if peer._overlaps(index, start, end):
                        peer._lost |= 1 << index

    def _stamp_peers(self) -> None:
        """Then even an input that is fetched and not written is noticed."""
        for peer in self._peers:
            for index, stamp in peer._stamps:
                end = peer._spans[index][1]
                free = end <= self._model.HEAD_BYTES
                for own in range(len(self._spans)):
                    free = free and not (self._spans[own][2] and self._overlaps(own, end - len(STAMP), end))
                if free:
                    struct.pack_into("8s", stamp, 0, STAMP)

    def _stale(self, index: int) -> StaleError:
        name, inputs = self._model.__name__, self._model.INPUTS
        if index < inputs:
            return StaleError(
                f"{name}: input {index} has been overwritten. Fill all of input({index}).data before each invoke()"
            )
        return StaleError(
            f"{name}: output {index - inputs} has been overwritten or was not finished."
            " Read it before filling an input or running another model in its arena"
        )
