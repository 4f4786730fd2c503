"""An arena in which buffers share bytes when their lifetimes do not meet.

Time is counted in nodes, the steps of a program. A lifetime includes its first and its last node.
Plan with `allocate`, take the memory with `commit`, then `resolve` each allocation to its bytes.
"""

import arenite

from .layout import align_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .arena import Arena
    from .interpreter import Interpreter

try:
    from uctypes import addressof
except ImportError:  # CPython
    import ctypes

    def addressof(memory: memoryview) -> int:
        return ctypes.addressof((ctypes.c_char * 0).from_buffer(memory))


class Allocation:
    """Bytes `offset` to `offset + size` of an arena, in use from node `first` to node `last`."""

    # Once resolved: the arena's memory, and its own part of that.
    memory: "memoryview | None" = None
    view: memoryview

    def __init__(self, offset: int, size: int, first: int, last: int, name: str, plan: object) -> None:
        self.offset = offset
        self.size = size
        self.first = first
        self.last = last
        self.name = name
        self.plan = plan

    def meets(self, first: int, last: int) -> bool:
        return self.first <= last and first <= self.last


class LifetimeArena:
    """Owns a bytearray, or lays its buffers over the head of `arena`, which models overwrite as they run."""

    def __init__(self, alignment: int = 16, arena: "Arena | None" = None, name: str = "stages") -> None:
        if alignment < 1:
            raise ValueError(f"{name}: the alignment is {alignment}. Give 1 or more.")
        self.alignment = alignment
        self.name = name
        self._shared = arena
        self.required_size = 0
        self._memory: memoryview | None = None
        self.clear_plan()

    def allocate(self, alignment: int, size: int, first: int, last: int, name: str = "") -> Allocation:
        """Plan `size` bytes in the tightest gap that is free from node `first` to node `last`."""
        if alignment < 1 or self.alignment % alignment:
            raise ValueError(f"{self.name}: alignment {alignment} must divide the arena's, {self.alignment}.")
        if size < 0 or last < first:
            raise ValueError(f"{self.name}: cannot allocate {size} bytes from node {first} to node {last}.")
        if size == 0:
            return Allocation(0, 0, first, last, name, self._plan)
        allocation = Allocation(
            self._best_fit(alignment, size, first, last), size, first, last, name, self._plan
        )
        self._active.append(allocation)
        self.required_size = max(self.required_size, allocation.offset + size)
        return allocation

    def add_model(self, net: "Interpreter", first: int, node: int, last: int) -> None:
        """Keep allocations clear of a model's inputs from `first`, its run at `node`, and its outputs to `last`."""
        if net.arena is not self._shared or not first <= node <= last or self.required_size:
            raise ValueError(
                f"{self.name}: add the arena's own models, with their nodes in order, before allocating."
            )
        model, start = net.model, -addressof(net.arena.memory) % self.alignment
        parts = [(0, model.HEAD_BYTES, node, node)]
        for index in range(model.ROW_BYTES > 0, model.INPUTS + model.OUTPUTS):
            offset, size = arenite.records.read_record(model.RECORDS, index)[:2]
            parts.append((offset, size, first, node) if index < model.INPUTS else (offset, size, node, last))
        for offset, size, begins, ends in parts:
            self._active.append(Allocation(offset - start, size, begins, ends, model.__name__, None))

    def _best_fit(self, alignment: int, size: int, first: int, last: int) -> int:
        """The start of the smallest gap that fits, or else the top of all that is live."""
        best = best_gap = top = 0
        for start, length in sorted([(a.offset, a.size) for a in self._active if a.meets(first, last)]):
            gap = start - top
            if gap >= size and (not best_gap or gap < best_gap):
                best, best_gap = top, gap
            top = max(top, align_up(start + length, alignment))
        return best if best_gap else top

    def commit(self) -> bool:
        """Take the memory that the plan needs, keeping the contents. If it moved (True), resolve again."""
        old, size = self._memory, self.required_size
        moved = old is None
        if old is None or len(old) < size:
            whole = (
                memoryview(bytearray(size + self.alignment)) if self._shared is None else self._shared.memory
            )
            start = -addressof(whole) % self.alignment
            if self._shared is not None:
                self._shared.claim(self.name, start + size)  # The head grows in place.
                self._shared.staged_bytes = max(start + size, self._shared.staged_bytes)
                self._start = start
            elif old is not None:
                whole[start : start + len(old)] = old
                moved = True
            self._memory = whole[start : start + size]
        self._committed = True
        return moved

    def resolve(self, allocation: Allocation) -> memoryview:
        """The bytes of an allocation. They are valid until a commit moves them or the buffer is released.

        Over a shared head, resolve before each use: that is how the models learn what they lose.
        """
        if allocation.plan is not self._plan:
            raise ValueError(
                f"{self.name}: the allocation is from a cleared plan or another arena. Allocate again."
            )
        end = allocation.offset + allocation.size
        if self._memory is None or not self._committed or end > len(self._memory):
            raise RuntimeError(f"{self.name}: the plan has no memory yet. Call commit() first.")
        if self._shared is not None:
            self._shared.overwrite(self._start + allocation.offset, self._start + end)
        if allocation.memory is not self._memory:
            allocation.memory, allocation.view = self._memory, self._memory[allocation.offset : end]
        return allocation.view

    @property
    def buffer_size(self) -> int:
        """The bytes held now, where `required_size` is what the plan needs."""
        return 0 if self._memory is None else len(self._memory)

    def clear_plan(self) -> None:
        """Void every allocation, and keep the memory for the next plan."""
        self._plan = object()
        self._active: list[Allocation] = []
        self._committed = False
        self.required_size = 0

    def release_buffer(self) -> None:
        """Let the memory go, and keep the plan for the next commit. A shared head does not shrink."""
        self._memory = None

    # New allocations avoid the active ones only. One that is no longer active can still be resolved.

    def reset(self) -> None:
        """Make no allocation active, as at the start of a program."""
        self._active = []

    def purge_before(self, node: int) -> None:
        """Drop the allocations that end before `node`, which makes planning from there on faster."""
        self._active = [a for a in self._active if a.last >= node]

    def purge_after(self, node: int) -> None:
        """Drop the allocations that begin after `node`, to plan that part again."""
        self._active = [a for a in self._active if a.first <= node]

    def recompute_active(self, allocations: "Iterable[Allocation]", node: int) -> None:
        """Make active just those of `allocations` that are live at `node`."""
        self._active = [a for a in allocations if a.size and a.meets(node, node)]

    def dump(self, nodes: "Iterable[int]") -> str:
        """The arena's use, and the active allocations that are live at each of `nodes`."""
        lines = [f"{self.name}: {self.required_size} bytes required, {self.buffer_size} held"]
        for node in nodes:
            live = sorted([(a.offset, a.size, a.name) for a in self._active if a.meets(node, node)])
            used = sum(size for _, size, _ in live)
            lines.append(f"node {node}: {used} bytes live ({100 * used // max(self.required_size, 1)}%)")
            lines.extend(f"  {name}[{offset}:{offset + size}]" for offset, size, name in live)
        return "\n".join(lines)
