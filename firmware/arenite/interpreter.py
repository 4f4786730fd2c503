"""Runs a compiled model in an arena. What few programs need is imported when it is used, to spare RAM.

MicroPython puts a frame of over 11 words on the heap, and finding room there can take longer than a small
model. So the functions that every inference passes through have few variables, here and in the guard.
"""

import arenite

from .arena import Arena
from .chip import TARGETS
from .layout import FORMAT
from .tensor import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine, Generator
    from typing import Any

    from .guard import Guard


class Interpreter:
    """`model` is a compiled model's module. `weights` is a source from `arenite.weights`, in place of its own."""

    weights: "Any" = None
    has_run = False

    def __init__(self, model: "Any", arena: "Arena | None" = None, weights: "Any" = None) -> None:
        _check(model)
        self.model = model
        self.guard: Guard | None = None
        self._run = model.code.run
        self._steps = memoryview(model.code.STEPS)
        self._tensors: dict = {}  # inputs under even numbers, outputs under odd ones
        self.arena = arena = Arena(model.ARENA_BYTES) if arena is None else arena
        if not isinstance(arena, Arena):
            raise TypeError("the arena must be an arenite.Arena(size)")
        if weights is None and model.WEIGHTS is not None:
            self._constants = memoryview(model.WEIGHTS)
        else:
            self.weights = weights or arenite.weights.beside(model)
            self._constants = self.weights.open(model, arena)
        if model.CONSTANT_ALIGNMENT > 1:
            self._steps = arenite.alignment.aligned(self._steps, model)
            self._constants = arenite.alignment.aligned(self._constants, model)
        # Last, so that a model that cannot be loaded leaves the arena as it was.
        state_bytes = model.ARENA_BYTES - model.HEAD_BYTES
        start = arena.claim(model.__name__, model.HEAD_BYTES, state_bytes)
        self._head = arena.memory
        self.state = self._head[start : start + state_bytes]
        if state_bytes:
            self.reset()
        arena.interpreters += (self,)
        if len(arena.interpreters) > 1 or arena.staged_bytes:
            arena.overwrite(0, 0)  # so that each has its guard
            self.watch().lose(0, model.HEAD_BYTES)
        if model.GUARDED:
            self.watch()

    def input(self, index: int = 0) -> Tensor:
        key = 2 * index
        return self._tensors[key] if key in self._tensors else self._tensor(key)

    def output(self, index: int = 0) -> Tensor:
        key = 2 * index + 1
        return self._tensors[key] if key in self._tensors else self._tensor(key)

    def _tensor(self, key: int) -> Tensor:
        index, is_output = key >> 1, key & 1
        count = self.model.OUTPUTS if is_output else self.model.INPUTS
        if not 0 <= index < count:
            raise IndexError(
                f"{self.model.__name__} has no {'out' if is_output else 'in'}put {index}. It has {count}"
            )
        tensor = self._tensors[key] = Tensor(self, index + is_output * self.model.INPUTS)
        return tensor

    def invoke(self) -> None:
        """Run the model on its inputs. Compiled code allocates nothing."""
        if self.guard:
            self.guard.invoke(None)
            return
        self.has_run = True
        if at := self._run(self._head, self.state, self._constants, self._steps, 0, 0x3FFFFFFF):
            self.watch().stopped(at)

    def feed(self, read_row: "Callable") -> None:
        """Run a model that was compiled with --feed-rows. `read_row(buffer)` fills in each row, from the top."""
        self.watch().invoke(read_row)

    def invoke_in_slices(self, slice_us: int = 5000, read_row: "Callable | None" = None) -> "Generator":
        """A generator that runs the model, and yields after each step that ends `slice_us` after the last yield."""
        self.watch().forget_outputs()  # or a missing `await` would go unnoticed
        return arenite.stepping.slices(self, slice_us, read_row)

    def invoke_async(self, slice_us: int = 5000, read_row: "Callable | None" = None) -> "Coroutine":
        """The same, letting asyncio's other tasks run between the slices."""
        return arenite.stepping.between_tasks(self.invoke_in_slices(slice_us, read_row))

    def advance(self, at: int, count: int) -> int:
        """Take up to `count` steps from place `at`, and return the next place. 0 is both the start and the end.

        Compiled code also comes back at each turn of a loop, so that Ctrl-C can stop it, and with a place
        below zero for an event. The host's tools override this to trace and time a sliced run.
        """
        if at < 0:
            return self.watch().handle(at)
        return self._run(self._head, self.state, self._constants, self._steps, at, count)

    def watch(self) -> "Guard":
        """The model's guard, from now on."""
        if self.guard is None:
            self.guard = arenite.guard.Guard(self)
        return self.guard

    def reset(self) -> None:
        """Put the state back to its start. The next run does so when it finds the first byte clear."""
        if self.guard is not None:
            self.guard.disturb()
        if self.state:
            self.state[0] = 0

    def save_state(self) -> bytes:
        """What the model keeps between invocations, for `restore_state` after a deep sleep."""
        return arenite.state.save(self)

    def restore_state(self, saved: bytes) -> None:
        arenite.state.restore(self, saved)


def _check(model: "Any") -> None:
    version = getattr(model, "FORMAT", None)
    if version is None:
        fault = "is not a compiled model. Pass the module that `arenite compile` wrote"
    elif version != FORMAT:
        fault = f"has format {version}, and this runtime reads {FORMAT}. Copy the runtime that was compiled with it"
    elif model.TARGET not in TARGETS:
        fault = f"is compiled for {model.TARGET}. Compile it with --target {TARGETS[0]}"
    elif model.code is None:
        fault = "has machine code that this firmware cannot load. Compile it with --target portable"
    elif model.code.BUILD != model.BUILD:
        fault = f"and {model.code.__name__} are from different builds. Copy both again"
    else:
        return
    raise arenite.ModelError(f"{getattr(model, '__name__', 'that')} {fault}")
