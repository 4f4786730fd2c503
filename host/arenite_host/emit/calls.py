"""Writes a step as Python: a call with a blank for each number that may differ from step to step."""

import math
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from arenite.kernels import rows
from arenite_host.memory.constants import Load
from arenite_host.memory.plan import MemoryPlan
from arenite_host.prepare.steps import Region, RowList, Step, Varying
from arenite_host.prepare.types import pointer_type

OUTSIDE = -1


@dataclass
class Call:
    template: str = ""  # for str.format: {0} and up are numbers, {rows[0]} and up are lists of rows
    numbers: list[int] = field(default_factory=list)
    row_offsets: list[list[int]] = field(default_factory=list)


class CallWriter:
    """Only numbers and the names of kernels go into the text, never anything from the model's file."""

    def __init__(self, plan: MemoryPlan) -> None:
        self.plan = plan
        self.modules: set[str] = {"language"}
        self._written: dict[int, tuple[tuple, str]] = {}

    def write(self, step: Step, load: Load) -> Call:
        self._call, self._load = Call(), load
        self._call.template = f"{self._name(step.kernel)}({self._items(step.arguments)})"
        return self._call

    def _items(self, values: tuple) -> str:
        return ", ".join(map(self._text, values))

    def _text(self, value: Any) -> str:
        match value:
            case Region():
                space, offset = self._place(value)
                return self._pointer(value, f"{space} + {self._blank(offset)}")
            case RowList():
                return self._rows(value)
            case Varying():
                return self._blank(int(value.value))
            case tuple():
                return self._tuple(value)
            case None | bool():
                return repr(value)
            case FunctionType() | type():
                return self._name(value)
        number = value.item() if hasattr(value, "item") else value
        if not isinstance(number, int | float) or math.isnan(number):
            raise TypeError(f"{value!r} cannot be a kernel's argument")
        return repr(number).replace("inf", "1e999")

    def _tuple(self, values: tuple) -> str:
        # A layer's steps share their large constant arguments.
        if id(values) in self._written:
            return self._written[id(values)][1]
        items = self._items(values)
        text = (
            f"({items}{',' * (len(values) == 1)})"
            if type(values) is tuple
            else f"{self._name(type(values))}({items})"
        )
        if "{" not in text:
            self._written[id(values)] = values, text
        return text

    def _name(self, definition: Any) -> str:
        package, _, module = definition.__module__.rpartition(".")
        if package != "arenite.kernels":
            raise TypeError(f"{definition.__name__} is not among the kernels")
        self.modules.add(module)
        return f"{module}.{definition.__name__}"

    def _blank(self, number: int) -> str:
        self._call.numbers.append(number)
        return f"{{{len(self._call.numbers) - 1}}}"

    def _pointer(self, region: Region, address: str) -> str:
        return f"{self._name(pointer_type(region.tensor.dtype))}({address})"

    def _place(self, region: Region) -> tuple[str, int]:
        home, start = self.plan.pieces.program.home(region.tensor)
        if home in self._load.offsets:
            return "_weights", self._load.offsets[home] + start + region.start
        return "_state" if home.variable else "_head", self.plan.offset(region)

    def _rows(self, listed: RowList) -> str:
        places = [row and self._place(row) for row in listed.rows]
        space = next((place[0] for place in places if place), "_head")
        base = f"{self._name(pointer_type(listed.tensor.dtype))}({space})"
        offsets = f"{{rows[{len(self._call.row_offsets)}]}}"
        self._call.row_offsets.append([place[1] if place else OUTSIDE for place in places])
        return f"{self._name(rows.Rows)}({base}, {offsets}, {self._text(listed.border)})"
