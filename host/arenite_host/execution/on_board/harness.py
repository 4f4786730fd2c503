"""Drives a model over the file `inputs`, and prints its results as lines of base64."""

import struct
import time
from binascii import b2a_base64, crc32

import arenite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_LINE_BYTES = 384
_WATCH_BYTES = 16


def send(data: "Any") -> None:
    for start in range(0, len(data), _LINE_BYTES):
        print(b2a_base64(data[start : start + _LINE_BYTES]).decode(), end="")


def fill(net: "Any", file: "Any") -> "Callable":
    """Fill the next inputs, and return the call that runs the model. A fed input comes last in the file."""
    for index in range(bool(net.model.ROW_BYTES), net.model.INPUTS):
        file.readinto(net.input(index).data)
    if not net.model.ROW_BYTES:
        return net.invoke
    read_row = file.readinto
    return lambda: net.feed(read_row)


def run(model: "Any", count: int, keep_state: bool) -> None:
    net = arenite.Interpreter(model)
    with open("inputs", "rb") as file:
        for _ in range(count):
            fill(net, file)()
            for index in range(model.OUTPUTS):
                send(net.output(index).data)
            if not keep_state:
                net.reset()


class Stepper(arenite.Interpreter):
    """Takes one step at a time, through `step(at)`, which returns the next place."""

    step: "Callable"

    def invoke(self) -> None:
        self.feed(None)

    def feed(self, read_row: "Callable | None") -> None:
        for _ in self.invoke_in_slices(read_row=read_row):
            pass

    def advance(self, at: int, count: int) -> int:
        return self.step(at)


_advance = arenite.Interpreter.advance


def trace(model: "Any", count: int, tensors: int, whole: set) -> None:
    """The file `watches` lists (place, tensor, offset, size) in the order of the steps.

    Bytes of the tensors in `whole` are sent. Of the rest a checksum is, since a serial line is slow.
    """
    net = Stepper(model)
    watch = b""

    def step(at: int) -> int:
        nonlocal watch
        following = _advance(net, at, 1)
        while watch and struct.unpack_from("<i", watch)[0] == at:
            _, tensor, offset, size = struct.unpack("<4i", watch)
            data = net.arena.memory[offset : offset + size]
            if tensor in whole:
                send(data)
            else:
                checksums[tensor] = crc32(data, checksums[tensor])
            watch = watches.read(_WATCH_BYTES)
        return following

    net.step = step
    with open("inputs", "rb") as file, open("watches", "rb") as watches:
        for _ in range(count):
            watches.seek(0)
            watch = watches.read(_WATCH_BYTES)
            checksums = [0] * tensors
            fill(net, file)()
            send(struct.pack(f"<{tensors}I", *checksums))


def time_invocations(model: "Any", count: int) -> None:
    """Sends the difference in `ticks_cpu`, less what reading that clock takes, and in `ticks_us`, for each."""
    clock: Any = time
    ticks = clock.ticks_cpu
    net = arenite.Interpreter(model)
    with open("inputs", "rb") as file:
        for _ in range(count):
            file.seek(0)
            invoke = fill(net, file)
            start = ticks()
            end = ticks()
            idle = clock.ticks_diff(end, start)
            start_us = clock.ticks_us()
            start = ticks()
            invoke()
            end = ticks()
            spent_us = clock.ticks_diff(clock.ticks_us(), start_us)
            send(struct.pack("<2i", clock.ticks_diff(end, start) - idle, spent_us))


def time_steps(model: "Any", clock_name: str) -> None:
    """Sends each step's place and ticks, less those of a call that takes no step."""
    clock: Any = time
    ticks = getattr(clock, clock_name)
    net = Stepper(model)

    def timed(at: int, count: int) -> tuple:
        start = ticks()
        following = _advance(net, at, count)
        return following, clock.ticks_diff(ticks(), start)

    def step(at: int) -> int:
        overhead = min(timed(0, 0)[1], timed(0, 0)[1])  # the first also warms MicroPython's caches
        following, spent = timed(at, 1)
        send(struct.pack("<2i", at, max(spent - overhead, 0)))
        return following

    net.step = step
    with open("inputs", "rb") as file:
        fill(net, file)()


def measure_stack(model: "Any", half_pointer: "Callable", painter: "Any", span: int, margin: int) -> None:
    """Sends how deep a run reaches into `span` bytes of stack. The `margin` is for the probe's own frames."""
    net = arenite.Interpreter(model)
    with open("inputs", "rb") as file:
        invoke = fill(net, file)
        bottom = 2 * half_pointer() - span
        painter.paint(bottom, span - margin)
        invoke()
        send(struct.pack("<i", span - painter.untouched(bottom, span - margin)))
