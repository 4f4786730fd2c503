"""Collects one function's Xtensa instructions. Keeps its registers, its frame and its literals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from arenite.layout import align_up

from .encoding import FORMS, Instruction, fits, narrowed
from .layout import Item, Label

LINK, STACK = 0, 1

# RV32E leaves two registers over. The first is preferred for addresses, the second for values.
SCRATCH = 8, 9

# A function finds its arguments from a2 on, and CALL8 passes them from a10 on and keeps a2 to a7.
INCOMING, OUTGOING = 2, 10
_ARGUMENTS = "a0", "a1", "a2", "a3", "a4", "a5"
_OTHERS = "s0", "s1", "t0", "t1", "t2", "ra"

# At the top of a frame. When windows overflow, which any interrupt can bring about, the hardware's
# handlers put the caller's a0 to a3 there, and below those this function's a4 to a7.
_SAVE_AREAS = 32

# By the name of a RISC-V instruction: what emits it, given the emitter and the operands.
Rules = dict[str, Callable[..., None]]


class Emitter:
    def __init__(self, name: str, makes_calls: bool, frame_bytes: int) -> None:
        self.name = name
        self.items: list[Item] = []
        self.routines: dict[str, list[Instruction]] = {}  # reached by CALL0, and shared between functions
        self.first_argument = OUTGOING if makes_calls else INCOMING
        self.registers = {"sp": STACK}
        self.registers |= zip(_ARGUMENTS, count(self.first_argument))
        self.registers |= zip(_OTHERS, count(INCOMING if makes_calls else OUTGOING))
        self.literals: dict[int, str] = {}
        self.slots: dict[str, int] = {}
        self.used_bytes = frame_bytes
        self._skips = count()
        # What scratch registers are known to hold: a register's value, or None for zero, plus a constant.
        self.known: dict[int, tuple[int | None, int]] = {}
        self.shift_setting: Instruction | None = None
        self._claimed: set[int] = set()

    def __call__(self, name: str, *operands: int | str) -> None:
        self.items.append(narrowed(name, *operands))  # type: ignore[arg-type]

    @property
    def frame_bytes(self) -> int:
        return align_up(self.used_bytes, 16) + _SAVE_AREAS

    def slot(self, name: str, size: int = 4) -> int:
        """An offset from the stack pointer, above what LLVM uses."""
        if name not in self.slots:
            self.slots[name] = self.used_bytes
            self.used_bytes += size
        return self.slots[name]

    def end_line(self, written: str | None) -> None:
        self._claimed.clear()
        if register := self.registers.get(written or ""):
            self.known = {scratch: value for scratch, value in self.known.items() if value[0] != register}
            if self.shift_setting and self.shift_setting[1] == register:
                self.shift_setting = None

    def forget(self) -> None:
        self.known.clear()
        self.shift_setting = None

    def label(self, name: str) -> None:
        self.items.append(Label(name))
        self.forget()

    def new_label(self) -> str:
        return f"{self.name} {next(self._skips)}"

    @contextmanager
    def unless(self, *branch: int | str) -> Iterator[None]:
        """Branch over what is emitted inside, which must leave the scratch registers' contents unknown."""
        label = self.new_label()
        self(*branch, label)  # type: ignore[arg-type]
        yield
        self.items.append(Label(label))

    def temporary(self, preferred: int = SCRATCH[1]) -> int:
        """A scratch register, until the end of the line."""
        register = next(r for r in (preferred, *SCRATCH) if r not in self._claimed)
        self._claimed.add(register)
        self.known.pop(register, None)
        return register

    def source(self, name: str) -> int:
        return self.holding(None, 0) if name == "zero" else self.registers[name]

    def holding(self, base: int | None, offset: int) -> int:
        """A scratch register with `base` + `offset` in it, not to be changed."""
        for register, value in self.known.items():
            if value == (base, offset):
                self._claimed.add(register)
                return register
        register = self.temporary(SCRATCH[base is None])
        self.load(register, offset) if base is None else self.add(register, base, offset)
        self.known[register] = base, offset
        return register

    def load(self, to: int, value: int) -> None:
        value = (value + 2**31) % 2**32 - 2**31
        if fits("movi", to, value):
            self("movi", to, value)
        else:
            self("l32r", to, self.literals.setdefault(value, f"{self.name} = {value}"))

    def move(self, to: int, source: int) -> None:
        if to != source:
            self("mov.n", to, source)

    def add(self, to: int, source: int, value: int) -> None:
        low = (value + 128) % 256 - 128
        if value != low:
            self("addmi", to, source, value - low)
            source = to
        self("addi", to, source, low) if low else self.move(to, source)

    def access(self, name: str, register: int, base: int, offset: int) -> None:
        """A load or a store. Xtensa's offsets are short, never negative, and in units of the size."""
        offsets = FORMS[name][1][-1].values
        if offset not in offsets:
            moved = (by for origin, by in self.known.values() if origin == base and offset - by in offsets)
            by = next(moved, offset // 256 * 256 + offset % offsets[1])
            base, offset = self.holding(base, by), offset - by
        self(name, register, base, offset)

    def set_shift(self, name: str, amount: int) -> None:
        if self.shift_setting != (name, amount) or amount in SCRATCH or name == "ssai":
            self(name, amount)
        self.shift_setting = name, amount
