"""The loop over steps: a table of numbers, and Python that reads it, in the kernels' own subset.

Steps whose calls read alike share a function. An entry of the table is that function's number, then the
numbers that differ between those steps; the rest are written into the function.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate, takewhile

import numpy as np

from arenite.events import FAULT, FEED, STALE
from arenite.kernels import control
from arenite_host.memory.constants import Constants, Load
from arenite_host.memory.plan import MemoryPlan
from arenite_host.prepare.steps import Fault, Request, Step, Varying, reads

from .calls import Call, CallWriter

# `run` takes the head and the state, the weights and the table, and where to start and how many steps to take.
SIGNATURE = {"writable": 2, "constant": 2, "ints": 2}

_SPACES = "_head, _state, _weights"
_ALWAYS = Call("True")
_NARROW = 0xFFFF  # which is also how a narrow table says OUTSIDE


@dataclass(frozen=True)
class Driver:
    source: str
    table: bytes
    events: tuple[tuple, ...]
    resumes: bool  # a run comes back to Python before its end
    places: dict[Step, int]  # in the table
    kernel_modules: set[str]


@dataclass
class _Group:
    """Steps that share a function."""

    template: str
    leaves: bool  # for the place in its second entry, when its call returns true
    skips: bool  # forwards, which needs no return to Python
    calls: list[Call] = field(default_factory=list)

    def lay_out(self, wide: bool) -> None:
        """Entries hold a number's distance from its lowest, in two halves if one is too narrow."""
        self.size = 1 + self.leaves
        self.fields: list[tuple[int, int, int]] = []  # (which number, its lowest, entries)
        numbers = []
        for i, column in enumerate(zip(*(call.numbers for call in self.calls), strict=True)):
            lowest, spread = min(column), max(column) - min(column)
            entries = 0 if spread == 0 else 1 if wide or spread <= _NARROW else 2
            parts = [f"entry[{self.size}]", f"(entry[{self.size + 1}] << 16)"][:entries]
            numbers.append(f"({' + '.join([*parts, str(lowest)])})" if parts else str(lowest))
            self.fields.append((i, lowest, entries))
            self.size += entries
        rows = []
        for offsets in self.calls[0].row_offsets:
            rows.append(f"entry + {self.size}")
            self.size += len(offsets)
        self.call = self.template.format(*numbers, rows=rows)

    def entries(self, call: Call) -> list[int]:
        values = []
        for i, lowest, entries in self.fields:
            distance = call.numbers[i] - lowest
            values += [distance & 0xFFFF, distance >> 16] if entries == 2 else [distance][:entries]
        return values + [offset for offsets in call.row_offsets for offset in offsets]


def write_driver(plan: MemoryPlan, constants: Constants) -> Driver:
    writer = CallWriter(plan)
    start = Step()
    checks, stamps = _stamp_steps(plan)
    steps = [*checks, *constants.steps, *stamps]
    # Place 0 means the end, so no loop may go back there.
    labels = takewhile(lambda step: not (step.kernel or step.outcome), steps)
    if {step.outcome for step in steps if isinstance(step.outcome, Step)}.intersection(labels):
        steps.insert(0, Step(outcome=steps[0]))
    steps = [start, *steps, Step(outcome=start)]
    numbered = {step: number for number, step in enumerate(steps)}
    groups: dict[tuple, _Group] = {}
    calls: dict[Step, tuple[_Group, Call]] = {}
    for step in steps:
        if step.kernel or step.outcome:
            call = writer.write(step, constants.loads.get(step, Load())) if step.kernel else _ALWAYS
            skips = isinstance(step.outcome, Step) and numbered[step.outcome] > numbered[step]
            key = call.template, step.outcome is not None, skips, tuple(map(len, call.row_offsets))
            group = groups.setdefault(key, _Group(*key[:3]))
            group.calls.append(call)
            calls[step] = group, call

    highest_row = max((max(row) for _, call in calls.values() for row in call.row_offsets), default=0)
    for wide in (False, True):
        for group in groups.values():
            group.lay_out(wide)
        sizes = [calls[step][0].size if step in calls else 0 for step in steps]
        if highest_row < _NARROW and sum(sizes) < 0x8000:
            break
    places = dict(zip(steps, accumulate(sizes, initial=0), strict=False))

    numbers = {id(group): number for number, group in enumerate(groups.values())}
    events: dict[tuple, int] = defaultdict(lambda: -1 - len(events))
    table = []
    for step, (group, call) in calls.items():
        table.append(numbers[id(group)])
        match step.outcome:
            case Step() as target:
                table.append(places[target])
            case Fault(message):
                table.append(events[FAULT, 0, message])
            case Request(kind, size, source):
                source = plan.offset(step.keeps[0]) if kind == FEED else source
                table.append(events[kind, places[step] + group.size, source, size])
        table += group.entries(call)
    source_text = _source(list(groups.values()), writer.modules, wide)
    packed = np.array(table).astype("<i4" if wide else "<u2").tobytes()
    loops = any(isinstance(s.outcome, Step) and numbered[s.outcome] < numbered[s] for s in steps[:-1])
    resumes = loops or any(kind not in (FAULT, STALE) for kind, *_ in events)
    return Driver(source_text, packed, tuple(events), resumes, places, writer.modules)


def _stamp_steps(plan: MemoryPlan) -> tuple[list[Step], list[Step]]:
    """Those that refuse an input that has not been refilled, and those that mark it. The plan leaves them room."""
    inputs = plan.pieces.program.inputs
    ends = [(inputs.index(x), (reads(x), Varying(x.nbytes))) for x in plan.pieces.overwritten]
    checks = [Step(control.is_stamped, end, Request(STALE, 0, index)) for index, end in ends]
    return checks, [Step(control.stamp, end) for _, end in ends]


def _source(groups: list[_Group], modules: set[str], wide: bool) -> str:
    lines = [
        f"from arenite.kernels import {', '.join(sorted(modules))}",
        "from arenite.kernels.language import shared",
    ]
    for number, group in enumerate(groups):
        if group.template != _ALWAYS.template:
            returns, keyword = ("bool", "return ") if group.leaves else ("None", "")
            lines += [
                "@shared",
                f"def step_{number}({_SPACES}, entry) -> {returns}:",
                f"    {keyword}{group.call}",
            ]
    unsigned, signed = ("I32", "I32") if wide else ("U16", "I16")

    def dispatch(low: int, high: int, indent: str) -> list[str]:
        if high - low > 1:
            middle = (low + high) // 2
            below, above = dispatch(low, middle, indent + "    "), dispatch(middle, high, indent + "    ")
            return [f"{indent}if kind < {middle}:", *below, f"{indent}else:", *above]
        group, call = groups[low], f"step_{low}({_SPACES}, entry)"
        place = f"language.{signed}(entry)[1]"
        leave = f"at = {place}; continue" if group.skips else f"return {place}"
        if group.template == _ALWAYS.template:
            return [indent + leave]
        action = [f"if {call}:", f"    {leave}"] if group.leaves else [call]
        return [indent + line for line in (*action, f"at += {group.size}")]

    lines += [
        f"def run({_SPACES}, table, at, count):",
        f"    {_SPACES} = {', '.join(f'language.U8({space})' for space in _SPACES.split(', '))}",
        "    for _ in range(count):",
        f"        entry = language.{unsigned}(table) + at",
        "        kind = entry[0]",
        *dispatch(0, len(groups), "        "),
        "    return at",
    ]
    return "\n".join(lines) + "\n"
