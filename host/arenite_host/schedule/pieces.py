"""Cuts tensors into pieces that steps touch whole, and works out which steps must wait for which."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from arenite.layout import STAMP
from arenite_host.model import limits
from arenite_host.model.graph import Tensor
from arenite_host.prepare.program import Program
from arenite_host.prepare.steps import Region, reads

# An input this small is never overwritten, since it could not hold a stamp that says so.
_KEPT_INPUT_BYTES = 2 * len(STAMP)


@dataclass(frozen=True)
class Span:
    tensor: Tensor
    start: int
    size: int


class Pieces:
    """Steps are numbered layer after layer. Variables have pieces too, which take no room in the head."""

    def __init__(self, program: Program, whole_tensors: bool) -> None:
        self.program = program
        self.whole_tensors = whole_tensors
        self.steps = [step for layer in program.layers for step in layer.steps]
        counts = [len(layer.steps) for layer in program.layers]
        self.first_step = np.cumsum([0, *counts]).tolist()
        self.layer_of = np.repeat(np.arange(len(counts)), counts)

        self.filled = program.inputs[1:] if program.fed_row_bytes else program.inputs
        output_homes = {program.home(tensor)[0] for tensor in program.outputs}
        self.kept = tuple(x for x in self.filled if x.nbytes <= _KEPT_INPUT_BYTES or x in output_homes)
        self.overwritten = tuple(x for x in self.filled if x not in self.kept)
        at_start, at_end = map(reads, self.filled), map(reads, (*program.outputs, *self.kept))
        edges = list(at_start), list(at_end)
        self._cut([*edges[0], *edges[1], *(region for step in self.steps for region in step.regions)])
        self.at_start, self.at_end = (
            np.array([piece for region in regions for piece in self.of(region)], int) for regions in edges
        )
        touches = sum(len(self.of(region)) for step in self.steps for region in step.regions)
        limits.TOUCHES.check_so_far(touches, "the model")
        self._trace()

    def of(self, region: Region) -> range:
        home, offset = self.program.home(region.tensor)
        if home not in self._piece_at or not region.size:
            return range(0)
        start, end = (
            (0, home.nbytes)
            if self.whole_tensors
            else (offset + region.start, offset + region.start + region.size)
        )
        return range(self._piece_at[home][start], self._piece_at[home][end])

    def _cut(self, regions: list[Region]) -> None:
        cuts: dict[Tensor, set[int]] = defaultdict(set)
        for region in regions:
            home, offset = self.program.home(region.tensor)
            if home.data is None or home.variable:
                start = offset + region.start
                cuts[home].update((0, home.nbytes) if self.whole_tensors else (start, start + region.size))
        self.spans: list[Span] = []
        self._piece_at: dict[Tensor, dict[int, int]] = {}
        for tensor, places in cuts.items():
            ordered = sorted(places)
            self._piece_at[tensor] = {place: len(self.spans) + i for i, place in enumerate(ordered)}
            self.spans += [Span(tensor, start, end - start) for start, end in pairwise(ordered)]
        self.sizes = np.array([0 if span.tensor.variable else span.size for span in self.spans], int)
        # A piece follows its neighbour in memory if some kernel, or the user, sees both through one pointer.
        self.follows = np.zeros(len(self.spans) + 1, bool)
        for region in regions:
            pieces = self.of(region)
            if len(pieces) > 1:
                self.follows[pieces.start + 1 : pieces.stop] = True

    def _trace(self) -> None:
        """`touched[i]` is a piece that step `toucher[i]` uses; `waits[step]` lists (layer, its last step needed)."""
        layer_of = self.layer_of.tolist()
        writers: list[dict[int, int]] = [{} for _ in self.spans]
        users: list[dict[int, int]] = [{} for _ in self.spans]
        toucher, touched = [], []
        self.waits: list[list[tuple[int, int]]] = []
        for number, step in enumerate(self.steps):
            layer = layer_of[number]
            needed: dict[int, int] = {}
            for region in step.regions:
                for piece in self.of(region):
                    for other, earlier in (users if region.writes else writers)[piece].items():
                        if other != layer and earlier > needed.get(other, -1):
                            needed[other] = earlier
                    users[piece][layer] = number
                    if region.writes:
                        writers[piece][layer] = number
                    toucher.append(number)
                    touched.append(piece)
            self.waits.append(sorted(needed.items()))
        self.toucher, self.touched = np.array(toucher, int), np.array(touched, int)

    def lifetimes(self, times: np.ndarray, end: int) -> tuple[np.ndarray, np.ndarray]:
        """Each piece's first and last time, given each step's. Inputs start at -1. Unused pieces have none."""
        first, last = np.full(len(self.spans), end + 1), np.full(len(self.spans), -2)
        for pieces, when in ((self.touched, times[self.toucher]), (self.at_start, -1), (self.at_end, end)):
            np.minimum.at(first, pieces, when)
            np.maximum.at(last, pieces, when)
        return first, last
