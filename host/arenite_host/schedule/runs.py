"""Chooses runs of layers that compute their rows on demand, by dynamic programming over the peak."""

from functools import cache
from math import isqrt

import numpy as np

from .pieces import Pieces

# Steps simulated in the search, about. Bounding work, not time, makes builds repeat.
_SEARCH_WORK = 1_500_000
_LONGEST_RUN = 64


class Runs:
    """A run is layers `first` to `end`, without `end`. The weights of one must fit `most_weight_bytes`."""

    def __init__(self, pieces: Pieces, most_weight_bytes: int | None) -> None:
        self.pieces = pieces
        layers = pieces.program.layers
        self.count = len(layers)
        self.born, self.dies = pieces.lifetimes(pieces.layer_of, self.count)
        change = np.zeros(self.count + 3, int)
        used = self.dies >= self.born
        np.add.at(change, self.born[used] + 1, pieces.sizes[used])
        np.add.at(change, self.dies[used] + 1, -pieces.sizes[used])
        self.live_before = np.cumsum(change)[: self.count + 1].tolist()
        # The first later layer that waits for each one.
        self.next_user = [self.count] * self.count
        for step, waits in enumerate(pieces.waits):
            for layer, _ in waits:
                self.next_user[layer] = min(self.next_user[layer], pieces.layer_of[step])
        self.earliest_start = self._earliest_starts(most_weight_bytes)
        self.peak = cache(self._peak)

    def _earliest_starts(self, most_weight_bytes: int | None) -> list[int]:
        """For each layer, where a run that ends with it can begin."""
        pieces, layers = self.pieces, self.pieces.program.layers
        longest = min(isqrt(2 * _SEARCH_WORK // max(len(pieces.steps), 1)), _LONGEST_RUN)
        longest = 1 if pieces.whole_tensors else max(longest, 2)
        weights = [
            sum(
                t.nbytes
                for t in {r.tensor for step in layer.steps for r in step.regions}
                if t.data is not None
            )
            for layer in layers
        ]
        starts, start = [], 0
        for i, layer in enumerate(layers):
            start = max(start, i + 1 - longest)
            if layer.steps[0].is_control or (i and layers[i - 1].steps[0].is_control):
                start = i
            while most_weight_bytes and start < i and sum(weights[start : i + 1]) > most_weight_bytes:
                start += 1
            starts.append(start)
        return starts

    def order(self, first: int, end: int) -> list[int]:
        """Each step comes as late as it can: just before the first that needs it."""
        first_step, waits = self.pieces.first_step, self.pieces.waits
        upcoming = first_step.copy()
        order: list[int] = []

        def run_through(layer: int, last: int) -> None:
            while upcoming[layer] <= last:
                step = upcoming[layer]
                for other, needed in waits[step]:
                    if other >= first and upcoming[other] <= needed:
                        run_through(other, needed)
                order.append(step)
                upcoming[layer] = step + 1

        # Layers that nothing here waits for advance side by side, so that rows they share can die.
        demands = sorted(
            ((step - first_step[layer] + 1) / (first_step[layer + 1] - first_step[layer]), layer, step)
            for layer in range(first, end)
            if self.next_user[layer] >= end
            for step in range(first_step[layer], first_step[layer + 1])
        )
        for _, layer, step in demands:
            run_through(layer, step)
        for layer in reversed(range(first, end)):
            run_through(layer, first_step[layer + 1] - 1)
        return order

    def _peak(self, first: int, end: int) -> int:
        pieces = self.pieces
        low, high = pieces.first_step[first], pieces.first_step[end]
        time_of = np.empty(high - low, int)
        time_of[np.array(self.order(first, end)) - low] = np.arange(high - low)
        own = slice(*np.searchsorted(pieces.toucher, (low, high)))
        used, which = np.unique(pieces.touched[own], return_inverse=True)
        times = time_of[pieces.toucher[own] - low]
        starts, stops = np.full(len(used), high - low), np.zeros(len(used), int)
        np.minimum.at(starts, which, times)
        np.maximum.at(stops, which, times + 1)
        sizes = pieces.sizes[used]
        gained = np.bincount(starts, sizes * (self.born[used] >= first), high - low + 1)
        freed = np.bincount(stops, sizes * (self.dies[used] < end), high - low + 1)
        return self.live_before[first] + int(np.cumsum(gained - freed).max())

    def least_peak(self) -> int:
        floor = max(self.live_before[0], self.live_before[-1])
        best = [floor]
        for end in range(1, self.count + 1):
            least = max(best[end - 1], self.peak(end - 1, end))
            for first in reversed(range(self.earliest_start[end - 1], end - 1)):
                if max(best[first], self.live_before[first], self.live_before[end]) < least:
                    least = min(least, max(best[first], self.peak(first, end)))
            best.append(least)
        return best[-1]

    def within(self, limit: int) -> list[tuple[int, int]]:
        """The most runs that stay within `limit`, which is at least the least peak.

        Layers that run together take turns in the cache through which a chip reads its flash.
        """
        best: dict[int, list[tuple[int, int]]] = {0: []}
        for end in range(1, self.count + 1):
            if self.live_before[end] <= limit:
                firsts = [first for first in range(self.earliest_start[end - 1], end) if first in best]
                for first in sorted(firsts, key=lambda first: (-len(best[first]), -first)):
                    if self.peak(first, end) <= limit:
                        best[end] = [*best[first], (first, end)]
                        break
        return best[self.count]
