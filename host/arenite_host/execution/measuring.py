"""Measures a build where it runs: its time or instructions, and its heap and stack."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arenite_host.compiler import Build
from arenite_host.device.boards import UNIX_TARGETS
from arenite_host.device.connection import connect
from arenite_host.device.cycles import estimate_cycles
from arenite_host.device.identity import identify
from arenite_host.model.graph import Operator
from arenite_host.targets import find_target

from . import stack
from .expecting import seeded_noise
from .session import (
    TIMEOUT_S,
    Session,
    harness_call,
    heap_for,
    local_target,
    open_session,
    pack_inputs,
    staged,
)

_TICKS_PERIOD = 1 << 30
_EMULATED_INSTRUCTIONS_PER_US = 100
_TIMED_US = 500_000  # about, on a clock that is not exact
_MOST_TIMED_RUNS = 200

# Of stack that is painted. The least that a real board has free, and room for bytecode on the unix port.
_BOARD_STACK_BYTES = 4 << 10
_STACK_BYTES = 64 << 10

_HEAP = """
import gc
gc.collect()
before = gc.mem_alloc()
import arenite
model = __import__({name!r})
net = arenite.Interpreter(model)
for index in range(model.INPUTS):
    net.input(index)
for index in range(model.OUTPUTS):
    net.output(index)
gc.collect()
print(gc.mem_alloc() - before - model.ARENA_BYTES)
"""


@dataclass(frozen=True)
class LayerCost:
    operator: int | None  # its index in the file; None for the rest, such as feeding rows and loading weights
    kind: str | None
    subgraph: int
    instructions: int | None = None
    microseconds: int | None = None


@dataclass(frozen=True)
class Measurement:
    """Speed is that of one `invoke()`, called from Python. What a device cannot measure is None."""

    arena_bytes: int
    code_bytes: int
    flash_bytes: int
    heap_bytes: int  # beside the arena
    stack_bytes: int | None
    microseconds: int | None  # the median, on the unix port or a real board
    instructions: int | None  # on an emulated board
    cycles_estimate: int | None  # on the emulated cortex-m4
    layers: list[LayerCost] | None


def bench(
    build: Build,
    *,
    port: str | None = None,
    frozen: bool = False,
    layers: bool = False,
    cycles: bool = True,
    progress: Callable[[str], None] = lambda stage: None,
) -> Measurement:
    """With `frozen`, the runtime and the model are built into the firmware, and take far less heap."""
    emulated = not port and build.target.name not in UNIX_TARGETS
    counted = _is_emulator(port) if port else emulated
    files = {"inputs": pack_inputs(build, seeded_noise(build, 1))}
    architecture = (build.target if port or emulated else find_target(local_target())).mpy_architecture
    if architecture:
        files |= stack.probe_files(architecture)
    progress("Measuring")
    with open_session(build, files, port, frozen) as session:
        heap_bytes = int(session.execute(_HEAP.format(name=build.name)))
        speed = count_instructions(session) if counted else _microseconds(session)
        stack_bytes = (
            _stack_bytes(session, _BOARD_STACK_BYTES if port else _STACK_BYTES) if architecture else None
        )
        costs = _layer_costs(session, counted) if layers else None
    estimate = None
    if cycles and emulated and build.target.name == "cortex-m4":
        progress("Tracing, to estimate cycles")
        with staged(build, files, frozen) as folders:
            script = harness_call(build, "time_invocations", "1")
            idle, busy = estimate_cycles(script, heap_bytes=heap_for(build), timeout=TIMEOUT_S, **folders)
            estimate = busy.cycles - idle.cycles
    return Measurement(
        arena_bytes=build.arena_bytes,
        code_bytes=build.code_bytes,
        flash_bytes=build.flash_bytes,
        heap_bytes=heap_bytes,
        stack_bytes=stack_bytes,
        microseconds=None if counted else speed,
        instructions=speed if counted else None,
        cycles_estimate=estimate,
        layers=costs,
    )


def _is_emulator(port: str) -> bool:
    with connect(port) as line:
        return identify(line).is_emulated


def _pairs(session: Session, function: str, arguments: object) -> list[list[int]]:
    return np.frombuffer(session.call(function, repr(arguments)), "<i4").reshape(-1, 2).tolist()


def count_instructions(session: Session) -> int:
    """Of the second run, since MicroPython caches look-ups. The coarse clock says how often the count wrapped."""
    count, microseconds = _pairs(session, "time_invocations", 2)[-1]
    return (
        count + round((microseconds * _EMULATED_INSTRUCTIONS_PER_US - count) / _TICKS_PERIOD) * _TICKS_PERIOD
    )


def _microseconds(session: Session) -> int:
    times = [_pairs(session, "time_invocations", 1)[0][1]]
    if runs := min(_TIMED_US // max(times[0], 1), _MOST_TIMED_RUNS):
        times = [microseconds for _, microseconds in _pairs(session, "time_invocations", runs)]
    return round(float(np.median(times)))


def _stack_bytes(session: Session, span: int) -> int | None:
    probe = f"__import__({stack.POINTER!r}).run, __import__({stack.PAINTER!r})"
    sent = session.call("measure_stack", f"{probe}, {span}, {stack.MARGIN_BYTES}")
    depth = int.from_bytes(sent, "little")
    return depth if depth < span else None


def _layer_costs(session: Session, emulated: bool) -> list[LayerCost]:
    build = session.build
    operators = {step: layer.operator for layer in build.plan.pieces.program.layers for step in layer.steps}
    # A label shares its place with the step after it, which is the later of the two.
    steps, places = list(build.driver.places), list(build.driver.places.values())
    spent: Counter[Operator | None] = Counter()
    for place, ticks in _pairs(session, "time_steps", "ticks_cpu" if emulated else "ticks_us"):
        spent[operators.get(steps[bisect_right(places, place) - 1]) if place >= 0 else None] += ticks
    unit = "instructions" if emulated else "microseconds"
    return [
        LayerCost(
            operator.index if operator else None,
            operator.kind if operator else None,
            operator.subgraph if operator else 0,
            **{unit: spent[operator]},
        )
        for operator in (*dict.fromkeys(filter(None, operators.values())), None)
    ]
