"""Chooses the cheapest finish that gives TFLM's result for every sum that an integer layer can reach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from arenite.kernels import finish as kernels
from arenite.kernels.finish import Finish
from arenite.kernels.fixed_point import clamp, rescale
from arenite.kernels.language import int32

from .checks import require
from .scales import quantize_multiplier
from .steps import Varying

_INT32 = range(-(2**31), 2**31)

# The first that fits. Layers that agree on it can share their code.
_DROPS = (16, *range(17, 23), *range(15, 1, -1))

_SCALE_FACTORS = 4  # of `scale_quickly`: lift, multiplier, offset and tie


@dataclass(frozen=True)
class Sums:
    """For each channel, what its sum starts from, and the least and the most that its terms add to that."""

    starts: list[int]
    least: list[int]
    most: list[int]


@dataclass(frozen=True)
class Rescaling:
    """From sums to outputs. `wide` is TFLM's arithmetic for 64-bit sums, which rounds once and never wraps."""

    scales: np.ndarray  # by channel
    zero_point: int
    limits: tuple
    wide: bool = False

    def finish(self, sums: Sums) -> tuple[np.ndarray, Finish, np.dtype]:
        """The records, their finish and the type of the sums."""
        channels = self._channels(sums)
        starts = np.array([int32(start) for start in sums.starts])
        apply, factors = _wide_finish(channels) if self.wide else _narrow_finish(channels)
        start, dtype = kernels.int_bias, "int32"
        if apply is kernels.scale_widely:
            starts *= 0  # they are in its offset
            if min(sums.least) not in _INT32 or max(sums.most) not in _INT32:
                start, dtype = kernels.wide_bias, "int64"
        return *with_factors(start, starts, apply, factors), np.dtype(dtype)

    def uniform_finish(self, least: int, most: int) -> Finish:
        """For one scale, and sums that lie between these. All its factors are compiled in."""
        return self.finish(Sums([0], [least], [most]))[1]

    def output_ranges(self, sums: Sums) -> list[tuple[int, int]]:
        """Each channel's lowest and highest output. Not for wide sums."""
        return [channel.output_range() for channel in self._channels(sums)]

    def _channels(self, sums: Sums) -> list["_Channel"]:
        return [
            _Channel(
                *quantize_multiplier(scale), self.zero_point, self.limits, start, start + low, start + high
            )
            for scale, start, low, high in zip(self.scales, sums.starts, sums.least, sums.most, strict=True)
        ]


def with_factors(
    start: Callable, biases: np.ndarray, apply: Callable, factors: Sequence | np.ndarray
) -> tuple[np.ndarray, Finish]:
    """Records and their finish, given each channel's factors. Those that all share are compiled in."""
    table = np.array(factors, np.int64)
    varies = (table != table[0]).any(axis=0)
    records = np.column_stack([biases, table[:, varies]]).astype(np.int32)
    shared = tuple(None if differs else int(value) for differs, value in zip(varies, table[0], strict=True))
    return records, Finish(start, apply, records.shape[1], shared)


def with_varying_scale(finish: Finish) -> Finish:
    """So that layers which differ in nothing but their one scale share their code."""
    if finish.apply is not kernels.scale_quickly:
        return finish
    scale = (factor and Varying(factor) for factor in finish.factors[:_SCALE_FACTORS])
    return finish._replace(factors=(*scale, *finish.factors[_SCALE_FACTORS:]))


@dataclass(frozen=True)
class _Channel:
    multiplier: int
    shift: int
    zero_point: int
    limits: tuple
    start: int
    lowest_sum: int
    highest_sum: int

    def has_room(self, bits: int) -> bool:
        return self.lowest_sum << bits in _INT32 and self.highest_sum << bits in _INT32

    @property
    def exact_factors(self) -> tuple:
        return self.multiplier, self.shift, self.zero_point, *self.limits

    @property
    def short_multiplier(self) -> int:
        return min((self.multiplier + (1 << 15)) >> 16, 0x7FFF)

    @property
    def wide_factors(self) -> tuple:
        drop = 15 - self.shift
        require(drop > 0, "its scales are out of range")
        offset = self.start * self.short_multiplier + (1 << (drop - 1))
        return self.short_multiplier, int32(offset), int32(offset >> 32), drop, self.zero_point, *self.limits

    def output_range(self) -> tuple[int, int]:
        ends = self.lowest_sum, self.highest_sum
        if not self.has_room(max(self.shift, 0)):
            if self.shift > 0:
                return self.limits
            ends = _INT32[0], _INT32[-1]  # the sum may wrap
        scaled = [rescale(end, self.multiplier, self.shift) + self.zero_point for end in ends]
        if not all(end in _INT32 for end in scaled):  # and so may adding the zero point
            return self.limits
        return clamp(scaled[0], *self.limits), clamp(scaled[1], *self.limits)

    def constant_output(self) -> int | None:
        """Dead channels come with huge biases and tiny scales, which would hold up the whole layer."""
        low, high = self.output_range()
        return low if low == high else None

    def quick_factors(self, drop: int, constant: int | None) -> tuple | None:
        """For `scale_quickly`, if the channel's sums leave it room."""
        if max(abs(self.zero_point), abs(constant or 0)) << drop >= 1 << 30:
            return None
        if constant is not None:
            return 0, 0, constant << drop, 0, drop, *self.limits
        lift = drop + self.shift + 1
        if lift < 2 or not self.has_room(lift):
            return None
        offset = (self.zero_point << drop) + (1 << (drop - 1))
        tie = 0
        if self.shift < 0:  # TFLM rounds twice
            offset += 1 << (lift - 2)
            tie = 0 if self.limits[0] >= self.zero_point else 1 << (lift - 1)
        return lift, self.multiplier, offset, tie, drop, *self.limits

    def down_factors(self) -> tuple | None:
        """For `scale_down`, if its offset cannot overflow."""
        if self.shift >= 0 or not self.multiplier:
            return None
        offset = (2 * self.zero_point + 1) << (-self.shift - 1)
        largest = max(-self.lowest_sum, self.highest_sum) if self.has_room(0) else 1 << 31
        if (largest * self.multiplier >> 31) + 2 + abs(offset) not in _INT32:
            return None
        return int32(2 * self.multiplier), offset, -self.shift, *self.limits


def _narrow_finish(channels: list[_Channel]) -> tuple[Callable, list]:
    constants = [channel.constant_output() for channel in channels]
    for drop in _DROPS:
        factors = [c.quick_factors(drop, value) for c, value in zip(channels, constants, strict=True)]
        if all(factors):
            return kernels.scale_quickly, factors
    factors = [channel.down_factors() for channel in channels]
    if all(factors):
        return kernels.scale_down, factors
    return kernels.scale_exactly, [channel.exact_factors for channel in channels]


def _wide_finish(channels: list[_Channel]) -> tuple[Callable, list]:
    """The short multiplier can move 16 bits within its word, so channels mostly agree on what to drop."""
    common = min((-1 - channel.shift for channel in channels if channel.multiplier), default=1)
    if common < 1 or not all(channel.has_room(0) and channel.zero_point == 0 for channel in channels):
        return kernels.scale_widely, [channel.wide_factors for channel in channels]
    factors = []
    for channel in channels:
        drop = max(common, -17 - channel.shift)
        multiplier = channel.short_multiplier << (drop + 17 + channel.shift)
        factors.append((0, multiplier, 1 << (drop - 1), 0, drop, *channel.limits))
    return kernels.scale_quickly, factors
