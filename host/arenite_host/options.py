"""What a user can ask of a build."""

from dataclasses import dataclass
from enum import StrEnum


class Weights(StrEnum):
    MODULE = "module"  # inside the model's module: in flash when frozen, else on the heap
    FILE = "file"  # in a file of their own, mapped or copied whole
    STREAM = "stream"  # in a file of their own, read piece by piece through a window


@dataclass(frozen=True)
class Options:
    ram: int | None = None  # an arena budget in bytes; without one, the smallest plan that costs little speed
    rows: bool = True  # False plans whole tensors, as TFLM does
    feed_rows: bool = False  # the first input arrives row by row and is never whole in RAM
    int8_edges: bool = False  # take and give the integers inside a model's float edges
    shapes: tuple[tuple[str, tuple[int, ...]], ...] = ()  # of inputs whose dims the file leaves open, by name
    weights: Weights = Weights.MODULE
    window_bytes: int = 4096  # for streamed weights; it grows to the largest piece that cannot be split
