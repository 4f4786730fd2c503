"""Runs a compiled model in an arena."""

from . import chip
from .arena import Arena
from .errors import DataError, ModelError
from .guard import Guard
from .layout import FAULT, FEED, FORMAT, LOAD
from .tensor import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .weights import Source

_ALL_STEPS = 0x3FFFFFFF


class Interpreter:
    """`model` is a compiled model's module. `weights` is a source from `arenite.weights`, in place of its own."""

    def __init__(self, model: "Any", arena: "Arena | None" = None, weights: "Source | None" = None) -> None:
        _check(model)
        self.model = model
        self.arena = arena = arena or Arena(model.ARENA_BYTES)
        name = model.__name__
        state_bytes = model.ARENA_BYTES - model.HEAD_BYTES
        # All or nothing, so that a model that does not fit leaves the arena as it was.
        arena.require(max(model.HEAD_BYTES - arena.head_bytes, 0) + arena.tail_cost(state_bytes), name)
        code = model.code()
        if code.BUILD != model.BUILD:
            raise ModelError(f"{name} and {code.__name__} are from different builds. Copy both again")
        self._run = code.run
        self._events = code.EVENTS
        self._steps = _aligned(memoryview(code.STEPS), model)
        self._source = weights
        if weights is None and model.WEIGHTS is None:
            from .weights import beside

            self._source = beside(model)
        self._weights = _aligned(
            self._source.open(model, arena) if self._source else memoryview(model.WEIGHTS), model
        )
        self._head = arena.reserve_head(model.HEAD_BYTES, name)
        self._state = arena.allocate_persistent(state_bytes, name)
        self.guard = Guard(model, arena)
        self._tensors: list = [None] * (model.INPUTS + model.OUTPUTS)
        self._read_row: Callable | None = None
        if model.ROW_BYTES:
            places = {event[2] for event in self._events if event[0] == FEED}
            self._rows = {at: arena.memory[at : at + model.ROW_BYTES] for at in places}
        self.reset()

    def input(self, index: int = 0) -> Tensor:
        return self._tensor(index, 0, self.model.INPUTS)

    def output(self, index: int = 0) -> Tensor:
        return self._tensor(index, self.model.INPUTS, self.model.OUTPUTS)

    def _tensor(self, index: int, first: int, count: int) -> Tensor:
        if not 0 <= index < count:
            raise IndexError(f"{self.model.__name__} has {count} of those, so none is number {index}")
        if self._tensors[first + index] is None:
            self._tensors[first + index] = Tensor(self, first + index)
        return self._tensors[first + index]

    def invoke(self) -> None:
        """Run the model on its inputs. Compiled code allocates nothing."""
        guard = self.guard
        guard.begin()
        try:
            at = self._run(self._head, self._state, self._weights, self._steps, 0, _ALL_STEPS)
            while at:
                at = self.advance(at, _ALL_STEPS)
        except BaseException:
            guard.abandon()
            raise
        guard.end()

    def advance(self, at: int, count: int) -> int:
        """Take up to `count` steps from place `at`, and return the next place. 0 is both the start and the end.

        Compiled code also comes back at each jump, so that Ctrl-C can stop a loop, and with a place below
        zero for an event that Python must handle.
        """
        if at >= 0:
            return self._run(self._head, self._state, self._weights, self._steps, at, count)
        event = self._events[-at - 1]
        if event[0] == FAULT:
            raise DataError(f"{self.model.__name__}: {event[2]}")
        if event[0] == LOAD:
            self._source.load(event[2], event[3])  # type: ignore[union-attr]
        elif self._read_row is None:
            raise ValueError(
                f"{self.model.__name__} was compiled with --feed-rows. Call feed(), not invoke()"
            )
        else:
            got = self._read_row(self._rows[event[2]])
            if got is not None and got != event[3]:
                raise ValueError(
                    f"a row takes {event[3]} bytes, and {got} were read. Is the input too short?"
                )
        return event[1]

    def feed(self, read_row: "Callable") -> None:
        """Run a model that was compiled with --feed-rows. `read_row(buffer)` fills in each row, from the top."""
        if not self.model.ROW_BYTES:
            raise ValueError(
                f"{self.model.__name__} takes its input whole. Call invoke(), or compile with --feed-rows"
            )
        self._read_row = read_row
        try:
            self.invoke()
        finally:
            self._read_row = None

    def reset(self) -> None:
        """Put the state back to its start. The next run does so when it finds the first word clear."""
        if self._state:
            self._state[0] = self._state[1] = self._state[2] = self._state[3] = 0

    def save_state(self) -> bytes:
        """What the model keeps between invocations, for `restore_state` after a deep sleep."""
        from . import state

        return state.save(self.model, self._state)

    def restore_state(self, saved: bytes) -> None:
        from . import state

        state.restore(self.model, self._state, saved)


def _check(model: "Any") -> None:
    version = getattr(model, "FORMAT", None)
    if version is None:
        raise ModelError("that is not a compiled model. Pass the module that `arenite compile` wrote")
    if version != FORMAT:
        raise ModelError(
            f"{model.__name__} has format {version}, and this runtime reads {FORMAT}."
            " Copy the runtime that `arenite compile` wrote beside it"
        )
    targets = chip.targets()
    if model.TARGET not in targets:
        raise ModelError(
            f"{model.__name__} is compiled for {model.TARGET}. Compile it with --target {targets[0]}"
        )


def _aligned(constants: memoryview, model: "Any") -> memoryview:
    if model.CONSTANT_ALIGNMENT == 1:
        return constants
    from .alignment import aligned

    return aligned(constants, model)
