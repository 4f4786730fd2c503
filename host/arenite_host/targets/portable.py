"""Bytecode, for any port: the kernels run as they are written."""

from .target import Target
from .tiling import Tiling

# Large tiles, since each turn of a loop builds lists.
TARGETS = (
    Target("portable", tiling=Tiling(tile=(8, 8), float_tile=(8, 8), unroll_terms=1024, slide_pixels=16)),
)
