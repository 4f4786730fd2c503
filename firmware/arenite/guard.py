"""Sees a run through Python, and notices inputs and outputs that have been overwritten, so that they raise.

Compiled code looks after its own inputs' stamps. A model gets a guard only where that is not enough: when
it shares an arena, or when a run can stop half-way.
"""

from .errors import DataError, StaleError
from .events import FAULT, FEED, LOAD
from .layout import STAMP
from .records import FED, OVERWRITTEN, read_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .interpreter import Interpreter


class _Slices:
    def __getitem__(self, part: slice) -> slice:
        return part


_ALL = _Slices()[:]  # made once, since each `view[:] = ...` allocates its slice


class Guard:
    """Tensors are numbered as their records are: inputs, then outputs."""

    def __init__(self, net: "Interpreter") -> None:
        model, memory = net.model, net.arena.memory
        self.net = net
        self.run: object = None  # names the run that has begun and has not ended
        self._read_row: Any = None
        self._events = model.code.EVENTS
        self._rows = {e[2]: memory[e[2] : e[2] + e[3]] for e in self._events if e[0] == FEED}
        self._inputs = model.INPUTS
        self._is_fed = model.ROW_BYTES > 0
        self._is_shared = False  # with another model, or with the program's own buffers
        self._spans: list = []  # (start, end)
        self._stamps: dict = {}  # by input that a run overwrites: its last bytes
        self._samples: dict = {}  # by output: its first bytes, and those as the run left them
        self._lost = bytearray(model.INPUTS + model.OUTPUTS)  # a byte for each tensor
        self._none = bytes(self._lost)
        for index in range(len(self._lost)):
            start, nbytes, _, _, _, flags, _ = read_record(model.RECORDS, index)
            view = memory[start : start if flags & FED else start + nbytes]
            self._spans.append((start, start + len(view)))
            if flags & OVERWRITTEN:
                self._stamps[index] = view[-len(STAMP) :]
            elif index >= model.INPUTS:
                self._samples[index] = view[:32], bytearray(view[:32])

    # A run

    def invoke(self, read_row: "Callable | None") -> None:
        self.begin(self, read_row)
        try:
            self._run_through()
        except BaseException:
            self.abandon(self)
            raise
        self.end()

    def _run_through(self) -> None:
        at = 0
        while at := self.net.advance(at, 0x3FFFFFFF):
            pass

    def begin(self, run: object, read_row: "Callable | None") -> None:
        if (read_row is None) == self._is_fed:
            raise self._wrong_call()
        if self.run is not None:
            self.disturb()
        if self._lost != self._none:
            for index in range(self._inputs):
                if self._lost[index]:
                    raise self.stale(index)
        if self._is_shared:
            self.net.arena.overwrite(0, self.net.model.HEAD_BYTES, self.net)
        self._read_row = read_row
        self.run = run

    def handle(self, at: int) -> int:
        """Deal with an event, and return where to go on."""
        event = self._events[-at - 1]
        if event[0] == LOAD:
            self.net.weights.load(event[2], event[3])
        elif event[0] == FEED:
            self._feed(self._rows[event[2]], event[3], self.run)
        elif event[0] == FAULT:
            raise DataError(f"{self.net.model.__name__}: {event[2]}")
        else:
            self.run = None  # it has written nothing
            raise self.stale(event[2])
        return event[1]

    def _feed(self, row: memoryview, size: int, run: object) -> None:
        got = self._read_row(row)
        if got is not None and got != size:
            raise ValueError(f"a row takes {size} bytes, and {got} were read")
        self.require_undisturbed(run)

    def end(self) -> None:
        self.run = self._read_row = None
        self.net.has_run = True
        if self._lost != self._none:
            self._lost[_ALL] = self._none
        if self._is_shared:
            self._take_samples()

    def _take_samples(self) -> None:
        for index in self._samples:
            sample = self._samples[index]
            sample[1][_ALL] = sample[0]

    def stopped(self, at: int) -> None:
        """Raise for a run that began without a guard, and met bad data or a stale input."""
        self.run = self
        try:
            self.handle(at)
        finally:
            self.abandon(self)

    def abandon(self, run: object) -> None:
        """After a run stopped half-way, unless something else has used its bytes since."""
        if self.run is run:
            self.disturb()
            for index in self._stamps:
                self._restamp(index)

    def disturb(self) -> None:
        """End a run that is under way. All that it was writing is lost, and its half-updated state is reset."""
        if self.run is not None:
            self.run = self._read_row = None
            self.net.reset()
            for index in range(len(self._lost)):
                self._lost[index] = index >= self._inputs or index in self._stamps

    def forget_outputs(self) -> None:
        for index in range(self._inputs, len(self._lost)):
            self._lost[index] = 1

    def require_undisturbed(self, run: object) -> None:
        if self.run is not run:
            raise StaleError(
                f"{self.net.model.__name__}: its arena was used in the middle of its run."
                " Leave its inputs and all that shares its head alone until the run ends"
            )

    # Inputs and outputs

    def fetch(self, index: int) -> None:
        """The program has asked for a tensor's bytes: an input to write it, an output to read it."""
        if index >= self._inputs:
            self.require_whole(index)
            return
        if index == 0 and self._is_fed:
            raise self._wrong_call()
        if self.run is not None:
            self.disturb()
        span = self._spans[index]
        if self._lost[index]:
            self._recover(index, span[1])
        if self._is_shared:
            self.net.arena.overwrite(span[0], span[1], self.net)

    def _recover(self, index: int, end: int) -> None:
        """A stamp shows whether the input is then really filled. But its source may lie just there."""
        self.lose(self._spans[index][0], end)  # any output under it
        self._lost[index] = 0
        if index in self._stamps and self._is_spare(end - len(STAMP)):
            self._restamp(index)

    def _is_spare(self, start: int) -> bool:
        for i in range(len(self.net.arena.interpreters)):
            if self.net.arena.interpreters[i].watch()._has_output_in(start, start + len(STAMP)):
                return False
        return start >= self.net.arena.staged_bytes

    def _restamp(self, index: int) -> None:
        self._stamps[index][_ALL] = STAMP
        self._lost[index] = 0

    def _has_output_in(self, start: int, end: int) -> bool:
        for index in range(self._inputs, len(self._lost)):
            if not self._lost[index] and self._meets(index, start, end):
                return self.net.has_run
        return False

    def require_whole(self, index: int) -> None:
        if index in self._samples:
            # A view that the program held on to may have written there unannounced.
            sample = self._samples[index]
            spoilt = self._is_shared and sample[0] != sample[1] and self.net.has_run
        else:
            spoilt = self._stamps.get(index) == STAMP
        if spoilt or self._lost[index] or self.run is not None:
            raise self.stale(index)

    def lose(self, start: int, end: int) -> None:
        """Something else is about to write those bytes of the head."""
        if not self._is_shared:
            self._is_shared = True
            self._take_samples()
        if self.run is not None and start < min(end, self.net.model.HEAD_BYTES):
            self.disturb()
        for index in range(len(self._lost) if self.net.has_run else self._inputs):
            if not self._lost[index] and self._meets(index, start, end):
                self._lost[index] = 1

    def _meets(self, index: int, start: int, end: int) -> bool:
        span = self._spans[index]
        return start < span[1] and span[0] < end and start < end and span[0] < span[1]

    def stale(self, index: int) -> StaleError:
        name = self.net.model.__name__
        if index < self._inputs:
            return StaleError(
                f"{name}: input {index} has been overwritten. Fill all of input({index}).data before each invoke()"
            )
        return StaleError(
            f"{name}: output {index - self._inputs} has been overwritten or is not finished."
            " Read it after invoke(), before filling an input or running another model in its arena"
        )

    def _wrong_call(self) -> ValueError:
        return ValueError(
            f"{self.net.model.__name__} was compiled with{'' if self._is_fed else 'out'} --feed-rows."
            f" Call {'feed()' if self._is_fed else 'invoke()'}"
        )
