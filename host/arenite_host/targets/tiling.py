"""How a target wants its products cut into tiles and its weights laid out."""

from dataclasses import dataclass

import numpy as np

from arenite.kernels.product import Tile


@dataclass(frozen=True)
class TileStyle:
    pixels: int  # at most
    channels: int  # at most
    unroll: int  # depth to a turn of the loop, at most
    operand: np.dtype  # what inputs become in the patch
    lanes: int = 1  # terms that one instruction adds; depth and channels are padded to a multiple
    needs_patch: bool = False  # even where inputs already lie side by side
    variant: int = 0  # for a target's own primitives


@dataclass(frozen=True)
class Tiling:
    """For the plain kernels, which keep each sum in a register. Sizes are (pixels, channels)."""

    tile: tuple[int, int] = (3, 2)
    float_tile: tuple[int, int] = (3, 2)
    vector_channels: int = 8  # of a tile with one pixel
    unroll_terms: int = 64  # multiply-adds in the body of a loop
    slide_pixels: int = 6  # of a depthwise tile
    slide_channels: int = 8  # of a depthwise tile with one pixel

    def style(self, inputs: np.dtype, weights: np.dtype, sums: np.dtype, pixels: int) -> TileStyle:
        """For a layer that has `pixels` outputs to compute side by side."""
        most, channels = self.float_tile if sums.kind == "f" else self.tile
        if pixels == 1:
            most, channels = 1, self.vector_channels
        if sums.itemsize > 4:
            channels = max(channels // 2, 1)
        return TileStyle(most, channels, max(self.unroll_terms // (most * channels), 1), inputs)

    def shortened(self, style: TileStyle, halvings: int) -> TileStyle:
        """With less code in its loop, for a target whose loops are long."""
        return style

    def fit(self, style: TileStyle, weights: np.ndarray) -> TileStyle:
        """The style for these very weights, by channel and term. The patch is laid out already."""
        return style

    def channel_order(self, channels: int, inputs: np.dtype, operand: np.dtype) -> np.ndarray:
        """The order in which `load_pixel` leaves a pixel's channels."""
        return np.arange(channels)

    def pack(self, weights: np.ndarray, tile: Tile, operand: np.dtype) -> np.ndarray:
        """One tile's weights, given by depth and then channel, in the order that `multiply_run` reads."""
        return weights
