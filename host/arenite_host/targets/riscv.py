"""RV32IMC, as in the ESP32-C3 and C6. A multiply-add is two instructions, so tiles save loads alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from arenite.kernels import fixed_point, product
from arenite.kernels.language import Pointer, opaque, pinned, unrolled
from arenite.kernels.product import Tile
from arenite_host.codegen.machine import Processor

from . import no_fpu
from .instruction_sets import RV32IMC
from .target import Target
from .tiling import TileStyle

_DEEP = 64  # terms


def multiply_run(sums: list, x: Pointer, weights: Pointer, tile: Tile, count: int) -> list:
    """The shorter side of the tile is held in registers while the longer one passes by."""
    if tile.pixels <= tile.channels:
        return product.multiply_run(sums, x, weights, tile, count)
    sums = list(sums)
    for k in unrolled(count):
        held = [weights[k * tile.channels + c] for c in unrolled(tile.channels)]
        for p in unrolled(tile.pixels):
            value = x[p * tile.pitch + k]
            for c, weight in enumerate(held):
                sums[c * tile.pixels + p] = pinned(sums[c * tile.pixels + p] + value * weight)
    return sums


def high_word(a: int, b: int) -> int:
    """LLVM misses MULH when it knows a factor's sign."""
    return fixed_point.high_word(a, opaque(b))


@dataclass(frozen=True)
class RiscvTiling(no_fpu.NoFpuTiling):
    def style(self, inputs: np.dtype, weights: np.dtype, sums: np.dtype, pixels: int) -> TileStyle:
        """Twenty sums fill the registers. Sixteen are as quick, unless they leave a remainder."""
        shape = (5, 4) if pixels % 4 and pixels % 5 == 0 else self.tile
        return no_fpu.NoFpuTiling.style(replace(self, tile=shape), inputs, weights, sums, pixels)

    def fit(self, style: TileStyle, weights: np.ndarray) -> TileStyle:
        """Code goes where the work is: to deep sums, and not to shallow ones in narrow rows."""
        if weights.shape[1] >= _DEEP and style.operand.kind != "f":
            return replace(style, unroll=2 * style.unroll)
        return replace(style, unroll=1) if style.pixels in (2, 3) else style


_PRIMITIVES: dict[Callable, Callable] = {
    **no_fpu.PRIMITIVES,
    product.multiply_run: multiply_run,
    fixed_point.high_word: high_word,
}

TARGETS = (
    Target(
        "esp32c3",
        Processor("riscv32-unknown-elf", "generic-rv32", "+m,+c,-relax", "ilp32", primitives=_PRIMITIVES),
        "rv32imc",
        RiscvTiling(tile=(4, 4), vector_channels=16, unroll_terms=32, slide_pixels=5),
        RV32IMC,
    ),
)
