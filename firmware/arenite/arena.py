"""One bytearray for all that models write.

0          head_bytes        tail_start            size
| head ->  | temp ->    free       <- tail         |

Everyone shares the head, which holds what plans place. Temp is handed out while loading and released as
a whole. The tail is the persistent section, in which each owner has parts of its own.
"""

import arenite

from .layout import ALIGNMENT, align_down, align_up


class Arena:
    def __init__(self, size: int) -> None:
        self.head_bytes = 0
        self._temp_end = 0  # 0 while no temp view is out
        self._tail_start = size
        self._claims: list = []  # owner, head bytes, tail bytes, and so on for each
        self.interpreters: list = []  # that share the head
        try:
            self.memory = memoryview(bytearray(size))
        except MemoryError:
            raise MemoryError(
                f"the heap has no free block of {size} bytes for the arena. Create it first thing after"
                " a reset, before the heap is fragmented, or compile with a lower --ram"
            )

    @property
    def free_bytes(self) -> int:
        return self._tail_start - max(self.head_bytes, self._temp_end)

    def reserve_head(self, nbytes: int, owner: str) -> memoryview:
        """The first `nbytes`, growing the head if it is smaller."""
        if nbytes > self.head_bytes:
            if self._temp_end:
                raise RuntimeError("the head cannot grow while temp views are out. Call release_temp() first")
            self.require(owner, nbytes - self.head_bytes)
            self.head_bytes = nbytes
        self._claims += owner, nbytes, 0
        return self.memory[:nbytes]

    def allocate_temp(self, nbytes: int, alignment: int = ALIGNMENT) -> memoryview:
        """Valid until `release_temp`."""
        used = max(self.head_bytes, self._temp_end)
        start = align_up(used, alignment)
        self.require("a temp view", start + nbytes - used)
        self._temp_end = start + nbytes
        return self.memory[start : start + nbytes]

    def release_temp(self) -> None:
        self._temp_end = 0

    def allocate_persistent(self, nbytes: int, owner: str, alignment: int = ALIGNMENT) -> memoryview:
        """From the tail, for as long as the arena lives."""
        start = self.require(owner, 0, nbytes, alignment)
        if nbytes:
            self._claims += owner, 0, self._tail_start - start
        self._tail_start = start
        return self.memory[start : start + nbytes]

    def require(self, owner: str, low_bytes: int, tail_bytes: int = 0, alignment: int = ALIGNMENT) -> int:
        """Raise unless both ends can grow by so much. Returns where the tail would then start."""
        tail_start = align_down(self._tail_start - tail_bytes, alignment) if tail_bytes else self._tail_start
        if low_bytes + self._tail_start - tail_start > self.free_bytes:
            needed, size = low_bytes + tail_bytes, len(self.memory)
            enough = align_up(size + max(needed - self.free_bytes, 1), alignment)
            raise arenite.ArenaFullError(
                f"{owner} needs {needed} bytes of the arena, which has {self.free_bytes} free."
                f" Make it Arena({enough}), not Arena({size})"
            )
        return tail_start

    def usage(self) -> dict:
        """Bytes by section, and under "owners" each one's part of the head and of the tail."""
        owners: dict = {}
        for at in range(0, len(self._claims), 3):
            owner, head, tail = self._claims[at : at + 3]
            own = owners.setdefault(owner, {"head": 0, "tail": 0})
            own["head"] = max(own["head"], head)
            own["tail"] += tail
        size = len(self.memory)
        temp = max(self._temp_end - self.head_bytes, 0)
        sections = {"head": self.head_bytes, "temp": temp, "tail": size - self._tail_start}
        return dict(sections, size=size, free=self.free_bytes, owners=owners)
