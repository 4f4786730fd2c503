"""One bytearray for all that models write.

0          head_bytes        tail_start            size
| head ->  | temp ->    free       <- tail         |

Everyone shares the head, which holds what plans place. Temp is handed out while loading and released as
a whole. The tail is the persistent section, in which each owner has parts of its own.
"""

import arenite

from .layout import ALIGNMENT, align_down, align_up


class Arena:
    staged_bytes = 0  # of the head, over which the program has laid buffers of its own
    _temp_end = 0  # 0 while no temp view is out

    def __init__(self, size: int) -> None:
        self.head_bytes = 0
        self._tail_start = size
        self._claims: dict = {}  # by owner: (head bytes, tail bytes)
        self.interpreters: tuple = ()  # that share the head
        try:
            self.memory = memoryview(bytearray(size))
        except MemoryError:
            raise MemoryError(
                f"the heap has no free block of {size} bytes for the arena. Create it first thing after"
                " a reset, or compile with a lower --ram"
            )

    @property
    def free_bytes(self) -> int:
        return self._tail_start - max(self.head_bytes, self._temp_end)

    def claim(self, owner: str, head_bytes: int, tail_bytes: int = 0, alignment: int = ALIGNMENT) -> int:
        """Grow the head to at least `head_bytes` and the tail by `tail_bytes`, or neither. Returns the tail's start."""
        head = max(head_bytes, self.head_bytes)
        if self._temp_end and head > self.head_bytes:
            raise RuntimeError("the head cannot grow while temp views are out. Call release_temp() first")
        start = align_down(self._tail_start - tail_bytes, alignment) if tail_bytes else self._tail_start
        if start < max(head, self._temp_end) or tail_bytes < 0 or head_bytes < 0:
            raise self._refusal(owner, head - self.head_bytes + tail_bytes, alignment)
        before = self._claims.get(owner, (0, 0))
        self._claims[owner] = max(before[0], head_bytes), before[1] + self._tail_start - start
        self.head_bytes = head
        self._tail_start = start
        return start

    def reserve_head(self, nbytes: int, owner: str) -> memoryview:
        """The first `nbytes`, for the program's own use until it next turns to a model."""
        self.claim(owner, nbytes)
        self.staged_bytes = max(nbytes, self.staged_bytes)
        self.overwrite(0, nbytes)
        return self.memory[:nbytes]

    def overwrite(self, start: int, end: int, writer: object = None) -> None:
        """Tell the models that what they have in those bytes of the head is lost."""
        for i in range(len(self.interpreters)):  # which needs a smaller frame than an iterator
            if self.interpreters[i] is not writer:
                self.interpreters[i].watch().lose(start, end)

    def allocate_temp(self, nbytes: int, alignment: int = ALIGNMENT) -> memoryview:
        """Valid until `release_temp`."""
        used = max(self.head_bytes, self._temp_end)
        start = align_up(used, alignment)
        if not 0 <= nbytes <= self._tail_start - start:
            raise self._refusal("a temp view", start + nbytes - used, alignment)
        self._temp_end = start + nbytes
        return self.memory[start : start + nbytes]

    def release_temp(self) -> None:
        self._temp_end = 0

    def allocate_persistent(self, nbytes: int, owner: str, alignment: int = ALIGNMENT) -> memoryview:
        """From the tail, for as long as the arena lives."""
        start = self.claim(owner, 0, nbytes, alignment)
        return self.memory[start : start + nbytes]

    def _refusal(self, owner: str, needed: int, alignment: int) -> Exception:
        size = len(self.memory)
        return arenite.ArenaFullError(
            f"{owner} needs {needed} bytes of the arena, which has {self.free_bytes} free."
            f" Make it Arena({align_up(size + max(needed - self.free_bytes, 1), alignment)}), not Arena({size})"
        )

    def usage(self) -> dict:
        """Bytes by section, and under "owners" each one's part of the head and of the tail."""
        return {
            "size": len(self.memory),
            "head": self.head_bytes,
            "temp": max(self._temp_end - self.head_bytes, 0),
            "tail": len(self.memory) - self._tail_start,
            "free": self.free_bytes,
            "owners": {owner: {"head": own[0], "tail": own[1]} for owner, own in self._claims.items()},
        }
