"""Runs a compiled model in an arena. What few programs need is imported when it is used, to spare RAM."""

import arenite

from .arena import Arena
from .chip import targets
from .layout import FORMAT
from .tensor import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine, Generator
    from typing import Any

    from .stepping import Stepper


class Interpreter:
    """`model` is a compiled model's module. `weights` is a source from `arenite.weights`, in place of its own."""

    def __init__(self, model: "Any", arena: "Arena | None" = None, weights: "Any" = None) -> None:
        _check(model)
        self.model = model
        self.guard: Stepper | None = None
        self._run = model.code.run
        self._steps = memoryview(model.code.STEPS)
        self._tensors: list = [None] * (model.INPUTS + model.OUTPUTS)
        if weights is None and model.WEIGHTS is None:
            from .weights import beside

            weights = beside(model)
        self.weights = weights
        self.arena = room = arena or Arena(model.ARENA_BYTES)
        name, state_bytes = model.__name__, model.ARENA_BYTES - model.HEAD_BYTES
        # All or nothing, so that a model that does not fit leaves the arena as it was.
        room.require(name, max(model.HEAD_BYTES - room.head_bytes, 0), state_bytes)
        self._constants = weights.open(model, room) if weights else memoryview(model.WEIGHTS)
        if model.CONSTANT_ALIGNMENT > 1:
            from .alignment import aligned

            self._steps, self._constants = aligned(self._steps, model), aligned(self._constants, model)
        self._head = room.reserve_head(model.HEAD_BYTES, name)
        self.state = room.allocate_persistent(state_bytes, name)
        self.reset()
        for other in room.interpreters:
            other.watch()
        room.interpreters.append(self)
        if arena or model.GUARDED:
            self.watch(False)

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
        # MicroPython puts a frame of over 11 words on the heap, which can take longer than a small model.
        if self.guard:
            self.guard.invoke(None)
        elif at := self._run(self._head, self.state, self._constants, self._steps, 0, 0x3FFFFFFF):
            self.watch().stopped(at)

    def feed(self, read_row: "Callable") -> None:
        """Run a model that was compiled with --feed-rows. `read_row(buffer)` fills in each row, from the top."""
        if not self.model.ROW_BYTES:
            raise ValueError(
                f"{self.model.__name__} takes its input whole. Call invoke(), or compile with --feed-rows"
            )
        self.watch().invoke(read_row)

    def invoke_in_slices(self, slice_us: int = 5000, read_row: "Callable | None" = None) -> "Generator":
        """A generator that runs the model, and yields after each step that ends `slice_us` after the last yield."""
        return self.watch().slices(slice_us, read_row)

    def invoke_async(self, slice_us: int = 5000, read_row: "Callable | None" = None) -> "Coroutine":
        """The same, letting asyncio's other tasks run between the slices."""
        return self.watch().between_tasks(slice_us, read_row)

    def advance(self, at: int, count: int, read_row: "Callable | None" = None) -> int:
        """Take up to `count` steps from place `at`, and return the next place. 0 is both the start and the end.

        Compiled code also comes back at each turn of a loop, so that Ctrl-C can stop it, and with a place
        below zero for an event.
        """
        if at < 0:
            return self.watch().handle(at, read_row)
        return self._take_steps(at, count)

    def _take_steps(self, at: int, count: int) -> int:
        return self._run(self._head, self.state, self._constants, self._steps, at, count)

    def watch(self, has_run: bool = True) -> "Stepper":
        """The model's guard, from now on."""
        if not self.guard:
            from .stepping import Stepper

            self.guard = Stepper(self, has_run)
        return self.guard

    def reset(self) -> None:
        """Put the state back to its start. The next run does so when it finds the first byte clear."""
        if self.state:
            self.state[0] = 0

    def save_state(self) -> bytes:
        """What the model keeps between invocations, for `restore_state` after a deep sleep."""
        from .state import save

        return save(self.model, self.state)

    def restore_state(self, saved: bytes) -> None:
        from .state import restore

        restore(self.model, self.state, saved)


def _check(model: "Any") -> None:
    version = getattr(model, "FORMAT", None)
    if version is None:
        fault = "is not a compiled model. Pass the module that `arenite compile` wrote"
    elif version != FORMAT:
        fault = f"has format {version}, and this runtime reads {FORMAT}. Copy the runtime that was compiled with it"
    elif model.TARGET not in targets():
        fault = f"is compiled for {model.TARGET}. Compile it with --target {targets()[0]}"
    elif model.code is None:
        fault = "has machine code that this firmware cannot load. Compile it with --target portable"
    elif model.code.BUILD != model.BUILD:
        fault = f"and {model.code.__name__} are from different builds. Copy both again"
    else:
        return
    raise arenite.ModelError(f"{getattr(model, '__name__', 'that')} {fault}")
