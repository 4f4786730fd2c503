"""One bytearray for all that models write.

0          head_bytes        tail_start            size
| head ->  | temp ->    free       <- tail         |

Everyone shares the head, which holds what plans place. Temp is handed out while loading and released as
a whole. The tail is the persistent section, in which each owner has parts of its own.
"""

from .errors import ArenaFullError
from .layout import ALIGNMENT, align_down, align_up


class Arena:
    def __init__(self, size: int) -> None:
        try:
            self.memory = memoryview(bytearray(size))
        except MemoryError:
            raise MemoryError(
                f"the heap has no free block of {size} bytes for the arena. Create it first thing after"
                " a reset, before the heap is fragmented, or compile with a lower --ram"
            )
        self.head_bytes = 0
        self._temp_end = 0  # 0 while no temp view is out
        self._tail_start = size
        self._claims: list = []  # (owner, head bytes, tail bytes)
        self.guards: list = []  # of the models that share the head

    @property
    def free_bytes(self) -> int:
        return self._tail_start - max(self.head_bytes, self._temp_end)

    def reserve_head(self, nbytes: int, owner: str) -> memoryview:
        """The first `nbytes`, growing the head if it is smaller."""
        if nbytes > self.head_bytes:
            if self._temp_end:
                raise RuntimeError("the head cannot grow while temp views are out. Call release_temp() first")
            self.require(nbytes - self.head_bytes, owner)
            self.head_bytes = nbytes
        self._claims.append((owner, nbytes, 0))
        return self.memory[:nbytes]

    def allocate_temp(self, nbytes: int, alignment: int = ALIGNMENT) -> memoryview:
        """Valid until `release_temp`."""
        used = max(self.head_bytes, self._temp_end)
        start = align_up(used, alignment)
        self.require(start + nbytes - used, "a temp view")
        self._temp_end = start + nbytes
        return self.memory[start : start + nbytes]

    def release_temp(self) -> None:
        self._temp_end = 0

    def allocate_persistent(self, nbytes: int, owner: str, alignment: int = ALIGNMENT) -> memoryview:
        """From the tail, for as long as the arena lives."""
        taken = self.tail_cost(nbytes, alignment)
        self.require(taken, owner)
        self._tail_start -= taken
        self._claims.append((owner, 0, taken))
        return self.memory[self._tail_start : self._tail_start + nbytes]

    def tail_cost(self, nbytes: int, alignment: int = ALIGNMENT) -> int:
        """What `allocate_persistent` would take, padding included."""
        return self._tail_start - align_down(self._tail_start - nbytes, alignment) if nbytes else 0

    def require(self, nbytes: int, owner: str) -> None:
        """Raise unless that many more bytes are free."""
        if nbytes > self.free_bytes:
            size = len(self.memory)
            raise ArenaFullError(
                f"{owner} needs {nbytes} bytes of the arena, which has {self.free_bytes} free."
                f" Make it Arena({align_up(size + nbytes - self.free_bytes, ALIGNMENT)}), not Arena({size})"
            )

    def usage(self) -> dict:
        """Bytes by section, and under "owners" each one's part of the head and of the tail."""
        owners: dict = {}
        for owner, head, tail in self._claims:
            own = owners.setdefault(owner, {"head": 0, "tail": 0})
            own["head"] = max(own["head"], head)
            own["tail"] += tail
        size = len(self.memory)
        temp = max(self._temp_end - self.head_bytes, 0)
        sections = {"head": self.head_bytes, "temp": temp, "tail": size - self._tail_start}
        return dict(sections, size=size, free=self.free_bytes, owners=owners)
