"""A window that slides over an image, and which input rows each band of its outputs needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arenite.kernels.rows import Sweep
from arenite_host.model import limits
from arenite_host.model.graph import Operator, Tensor

from .checks import require, require_shape
from .lowering import MOST_BANDS
from .steps import Region, RowList, constant, reads, writes

MOST_LINES = 3  # of a sequence in one tile. More would gain little speed, and keep more lines alive


@dataclass(frozen=True)
class Axis:
    size: int = 1
    outputs: int = 1
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0  # padding

    def taps(self, output: int) -> range:
        first = output * self.stride - self.before
        return range(first, first + self.kernel * self.dilation, self.dilation)

    @property
    def padded(self) -> bool:
        return self.before > 0 or self.taps(self.outputs - 1)[-1] >= self.size

    @property
    def overlaps(self) -> bool:
        """Neighbouring windows lie in one gapless stretch."""
        return self.kernel > 1 and self.dilation == 1 and self.stride <= self.kernel


@dataclass(frozen=True)
class Band:
    out: Region
    rows: RowList
    pixels: int


@dataclass(frozen=True)
class Window:
    """An input one pixel wide is a sequence: its bands hold several lines, where an image's hold one row."""

    batches: int
    y: Axis
    x: Axis

    @property
    def is_sequence(self) -> bool:
        return self.x == Axis()

    @property
    def side_by_side(self) -> int:
        """The outputs that a tile can choose its pixels from."""
        return self.y.outputs if self.is_sequence else self.x.outputs

    def sweep(self, repeats: int, pixels: int, merge_lines: bool = False) -> Sweep:
        if not self.is_sequence:
            return Sweep(repeats, pixels, self.x.stride, 0)
        return Sweep(repeats, pixels, 0, self.y.stride if merge_lines else self.y.kernel)

    def bands(
        self, x: Tensor, out: Tensor, pixels: int, zero: float | None, merge_lines: bool = False
    ) -> Iterator[Band]:
        """A sequence's bands are multiples of `pixels`; with `merge_lines`, they list a shared line once."""
        limits.REGIONS.check_so_far(self.batches * self.y.outputs * self.y.kernel, "one layer")
        in_row = x.size // (self.batches * self.y.size)
        out_row = out.size // (self.batches * self.y.outputs)
        height = pixels * -(-self.y.outputs // (pixels * MOST_BANDS)) if self.is_sequence else 1
        border = constant(np.full(in_row, zero, x.dtype)) if zero is not None and self.y.padded else None
        for batch in range(self.batches):
            for top in range(0, self.y.outputs, height):
                count = min(height, self.y.outputs - top)
                lines = [line for output in range(top, top + count) for line in self.y.taps(output)]
                rows = tuple(
                    reads(x, (batch * self.y.size + line) * in_row, in_row)
                    if 0 <= line < self.y.size
                    else None
                    for line in (sorted(set(lines)) if merge_lines else lines)
                )
                region = writes(out, (batch * self.y.outputs + top) * out_row, count * out_row)
                yield Band(region, RowList(x, rows, border), count * self.x.outputs)


def window_of(operator: Operator, x: Tensor, out: Tensor, kernel: tuple[int, int], channels: int) -> Window:
    """The operator's padding is SAME, VALID, or ((top, bottom), (left, right)) once a PAD is folded in."""
    require(len(x.shape) == 4 and x.size, "its input is not a batch of images")
    options = operator.options
    axes = []
    for i, name in enumerate("hw"):
        size, stride, dilation = (
            x.shape[1 + i],
            options[f"stride_{name}"],
            options.get(f"dilation_{name}_factor", 1),
        )
        require(min(kernel[i], stride, dilation) > 0, "a size, stride or dilation is not positive")
        reach = (kernel[i] - 1) * dilation + 1
        require(reach < 1 << 16, "its window is larger than 65,535")
        if options["padding"] == "SAME":
            outputs = -(-size // stride)
            before = max((outputs - 1) * stride + reach - size, 0) // 2
        else:
            before, after = (0, 0) if options["padding"] == "VALID" else options["padding"][i]
            outputs = (before + size + after - reach) // stride + 1
        require(outputs > 0, "its window is larger than its input")
        stride, dilation = stride if outputs > 1 else 1, dilation if kernel[i] > 1 else 1
        axes.append(Axis(size, outputs, kernel[i], stride, dilation, before))
    y, across = axes
    require_shape(out, (x.shape[0], y.outputs, across.outputs, channels))
    # A single row is the same bytes as a single column, and a column can be streamed.
    return Window(x.shape[0], across, y) if y == Axis() else Window(x.shape[0], y, across)


def split_evenly(total: int, most: int) -> list[tuple[int, int]]:
    """(repeats, size) of at most two sizes of tile that make up `total`. Each size costs code."""
    for size in range(most, max(most * 3 // 4, 1) - 1, -1):
        if total % size == 0:
            return [(total // size, size)]
    tiles = -(-total // most)
    size, larger = divmod(total, tiles)
    return [part for part in ((larger, size + 1), (tiles - larger, size)) if part[0]]
