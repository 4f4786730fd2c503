"""Notices inputs and outputs that have been overwritten, so that they raise instead of giving garbage.

Compiled code looks after its own inputs' stamps. A model gets a guard only where that is not enough: when
it shares an arena, when an output lies under its input, or when a run can stop half-way.
"""

import struct

from .errors import StaleError
from .events import STAMP
from .records import FED, OVERWRITTEN, read_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .interpreter import Interpreter


class Guard:
    """Tensors are numbered as their records are: inputs, then outputs."""

    def __init__(self, net: "Interpreter", has_run: bool) -> None:
        self.net = net
        self.run: object = None  # names the run that began last, until something disturbs it
        self._model = model = net.model
        self._sharers = net.arena.interpreters
        self._spans: list = []  # (start, end, whether it is whole after a run)
        self._stamps: list = []  # (input, view of its last bytes)
        for index in range(model.INPUTS + model.OUTPUTS):
            offset, nbytes, _, _, _, flags = read_record(model.RECORDS, index)
            end = offset if flags & FED else offset + nbytes
            self._spans.append((offset, end, not flags))
            if flags & OVERWRITTEN:
                self._stamps.append((index, net.arena.memory[end - len(STAMP) : end]))
        self._lost = 0  # a bit for each tensor
        self._has_run = has_run

    def begin(self, run: object) -> None:
        for stamped in self._stamps:
            if stamped[1] == STAMP:
                raise self.stale(stamped[0])
        if self._lost:
            self._require_inputs()
        if len(self._sharers) > 1:
            self._take(0, self._model.HEAD_BYTES)
        self.run = run

    def _require_inputs(self) -> None:
        for index in range(self._model.INPUTS):
            if self._lost >> index & 1:
                raise self.stale(index)

    def end(self) -> None:
        if len(self._sharers) > 1:
            self._stamp_others()
            self._stamp()  # again, since theirs may lie across it
        self._lost = 0
        self._has_run = True

    def suspect(self) -> None:
        """Count all that a run overwrites as lost, until it ends."""
        for index, _ in self._stamps:
            self._lost |= 1 << index
        self._lose_outputs()

    def abandon(self, run: object) -> None:
        """After a run stopped half-way, unless a later one has taken its place. Half-updated state is reset."""
        if self.run is run:
            self.end()
            self._stamp()
        elif self.run is not None:
            return
        self.run = None
        self._lose_outputs()
        self.net.reset()

    def fetch(self, index: int) -> None:
        """The program has asked for a tensor's bytes: an input to write it, an output to read it."""
        if index >= self._model.INPUTS:
            self.require_whole(index)
            return
        self._lost &= ~(1 << index)
        self.run = None
        if len(self._sharers) > 1:
            self._take(self._spans[index][0], self._spans[index][1])

    def require_whole(self, index: int) -> None:
        if self._lost >> index & 1:
            raise self.stale(index)
        start, end, _ = self._spans[index]
        for stamped, stamp in self._stamps:
            if index == stamped:
                spoilt = stamp == STAMP
            else:  # an output may lie under an input, which refilling has then written over
                spoilt = self._has_run and stamp != STAMP and self._overlaps(stamped, start, end)
            if spoilt:
                raise self.stale(index)

    def stale(self, index: int) -> StaleError:
        name, inputs = self._model.__name__, self._model.INPUTS
        if index < inputs:
            return StaleError(
                f"{name}: input {index} has been overwritten. Fill all of input({index}).data before each invoke()"
            )
        return StaleError(
            f"{name}: output {index - inputs} has been overwritten or was not finished."
            " Read it before filling an input or running another model in its arena"
        )

    def _lose_outputs(self) -> None:
        self._lost |= ((1 << self._model.OUTPUTS) - 1) << self._model.INPUTS

    def _overlaps(self, index: int, start: int, end: int) -> bool:
        span = self._spans[index]
        return max(span[0], start) < min(span[1], end)

    def _take(self, start: int, end: int) -> None:
        for net in self._sharers:
            if net is not self.net:
                net.guard.lose(start, end)

    def lose(self, start: int, end: int) -> None:
        """Something else is about to write those bytes of the head."""
        self.run = None
        for index in range(len(self._spans) if self._has_run else self._model.INPUTS):
            if self._overlaps(index, start, end):
                self._lost |= 1 << index

    def _stamp(self) -> None:
        for stamped in self._stamps:
            struct.pack_into("8s", stamped[1], 0, STAMP)

    def _stamp_others(self) -> None:
        """Then even an input that is fetched and not written is noticed."""
        for net in self._sharers:
            for index, stamp in net.guard._stamps:
                end = net.guard._spans[index][1]
                free = end <= self._model.HEAD_BYTES
                for own in range(len(self._spans)):
                    free = free and not (self._spans[own][2] and self._overlaps(own, end - len(STAMP), end))
                if free:
                    struct.pack_into("8s", stamp, 0, STAMP)
